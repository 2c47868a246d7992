#include <algorithm>

#include "engine/api/reconstruction.hpp"
#include "hst/reconstruct.hpp"
#include "io/jobs/file_job.hpp"
#include "io/ranks/messages.hpp"
#include "io/ranks/rank_devices.hpp"
#include "io/ranks/team.hpp"
#include "io/write/publish/shared_output.hpp"

namespace hst {
namespace {

// Orders that are out. It outlives them all, so no follower still writes when the output is closed.
class Orders {
 public:
  Orders(Transport& transport, const Observer& observer, Output* output = nullptr)
      : transport_(transport), observer_(observer), output_(output), gpus_(transport.place().ranks) {}
  Orders(const Orders&) = delete;
  Orders& operator=(const Orders&) = delete;

  ~Orders() {
    for (const int rank : busy_) Message("stop").send(transport_, rank);
    while (!busy_.empty()) {
      try {
        read_answers();
      } catch (const std::exception&) {
        // The error that ended the run is the one to report.
      }
      Message::pause();
    }
  }

  void give(int rank, const Message& order) {
    order.send(transport_, rank);
    busy_.push_back(rank);
  }

  // Throws a follower's failure.
  void read_answers() {
    while (std::optional<Message> answer = Message::receive(transport_)) {
      const std::string& kind = answer->kind();
      if (kind == "done" || kind == "failed") std::erase(busy_, answer->sender());
      if (kind == "failed") throw Error(answer->take_text());
      if (kind == "note") observer_.note(answer->take_text());
      if (kind == "gpu") gpus_.at(answer->sender()).push_back(answer->take_text());
      if (kind == "done") counts_ += answer->take_counts();
      if (kind != "written") continue;
      for (const Range slices : answer->take_ranges()) {
        output_->accept(slices);
        slices_written_ += slices.size();
      }
    }
  }

  void wait(const std::function<void()>& meanwhile = {}) {
    for (; !busy_.empty(); Message::pause()) {
      observer_.throw_if_stopped();
      read_answers();
      if (meanwhile) meanwhile();
    }
  }

  // Those that each rank has reported.
  const std::vector<std::vector<std::string>>& gpus() const { return gpus_; }
  const PassCounts& counts() const { return counts_; }
  Index slices_written() const { return slices_written_; }

 private:
  Transport& transport_;
  const Observer& observer_;
  Output* output_;
  std::vector<std::vector<std::string>> gpus_;
  std::vector<int> busy_;
  PassCounts counts_;
  Index slices_written_ = 0;
};

// Gives the other ranks their slices of the output, which is begun, and says how many those are.
Index order_work(Orders& orders, const FileJob& job, const std::vector<SliceSet>& shares, const Settings& settings) {
  const Index busy =
      std::count_if(shares.begin(), shares.end(), [](const SliceSet& share) { return share.count() > 0; });
  if (busy > 0 && busy < std::ssize(shares))
    job.observer.note(
        concat("the files of ", job.request.name, " have work for only ", busy, " of the ", shares.size(), " ranks"));
  if (busy < 2) return 0;
  const Invitation invitation = job.output.invite();
  Index dealt = 0;
  for (int rank = 1; rank < std::ssize(shares); ++rank) {
    if (shares[rank].count() == 0) continue;
    dealt += shares[rank].count();
    Message order("work");
    order.put(job.request.scan).put(job.request.name).put(invitation.record).put(invitation.token);
    orders.give(rank, order.put(shares[rank].runs()).put(settings));
  }
  return dealt;
}

Report lead(Transport& transport, Reconstruction& reconstruction, const FileJob& job) {
  const VolumeInfo& volume = reconstruction.volume();
  job.sink.begin(volume);
  std::vector<SliceSet> shares;
  for (const std::vector<Range>& runs : job.output.deal()) shares.emplace_back(runs);
  Orders orders(transport, job.observer, &job.output);
  // The volume's settings hold the axis and the range, so the followers search for neither.
  const Index dealt = order_work(orders, job, shares, volume.settings.value());

  const Index slices = volume.shape.planes;
  // `done` counts the followers' slices as if they were.
  const auto show_progress = [&](Index done) {
    job.observer.progress(std::min(done, slices) - std::max<Index>(dealt - orders.slices_written(), 0), slices);
  };
  PassCounts counts = reconstruction.make(job.sink, shares.front(), [&](Index done, Index /*total*/) {
    orders.read_answers();
    show_progress(done);
  });
  orders.wait([&] { show_progress(slices); });
  counts += orders.counts();
  Report report = reconstruction.finish(job.sink, counts);
  report.ranks = transport.place().ranks;
  return report;
}

}  // namespace

Leader::~Leader() {
  for (int rank = 1; rank < transport_.place().ranks; ++rank) Message("quit").send(transport_, rank);
}

void Leader::open_devices(const Settings& settings, bool reuse, const Observer& observer) {
  Orders orders(transport_, observer);
  const int ranks = transport_.place().ranks;
  for (int rank = 1; rank < ranks; ++rank)
    orders.give(rank, Message("greet").put(version()).put(call_).put(settings.device));
  const std::vector<std::string> own = gpus_to_deal(settings.device);
  orders.wait();
  std::vector<std::vector<std::string>> visible = orders.gpus();
  visible.front() = own;
  const std::vector<GpuShare> shares = deal_gpus(settings.device, visible);
  for (int rank = 1; rank < ranks; ++rank)
    orders.give(rank, Message("open").put(shares[rank].device).put(shares[rank].users).put(Index{reuse}).put(settings));
  devices_ = open_rank_devices(settings, shares.front(), transport_.place(), observer);
  if (reuse) devices_->reuse();
  orders.wait();
}

Report Leader::reconstruct(const std::string& scan, const Settings& settings, const Observer& observer) {
  return run_file_job({scan}, settings, observer, writers_for(settings), [&](const FileJob& job) {
    Reconstruction reconstruction(devices_.value().all(), devices_->begin_run(), job.source, job.settings,
                                  job.observer);
    if (!reconstruction.is_indivisible()) return lead(transport_, reconstruction, job);
    observer.note(settings.sweep ? "rank 0 makes a sweep alone"
                                 : "a tilted volume is solved whole, so rank 0 works alone");
    return reconstruction.complete(job.sink);
  });
}

}  // namespace hst
