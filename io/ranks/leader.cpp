#include <algorithm>

#include "engine/api/teamwork.hpp"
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
      : transport_(transport), observer_(observer), output_(output) {}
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
      if (kind == "done") counts_ += {answer->take_number(), answer->take_number()};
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

  const PipelineCounts& counts() const { return counts_; }
  Index slices_written() const { return slices_written_; }

 private:
  Transport& transport_;
  const Observer& observer_;
  Output* output_;
  std::vector<int> busy_;
  PipelineCounts counts_;
  Index slices_written_ = 0;
};

// Once the volume is begun, its settings hold the axis and the range, and the followers can start.
class DealingSink final : public Sink {
 public:
  DealingSink(const FileJob& job, Orders& orders) : job_(job), orders_(orders) {}

  void begin(const VolumeInfo& volume) override {
    job_.sink.begin(volume);
    slices_ = volume.shape.planes;
    const std::vector<std::vector<Range>> shares = job_.output.deal();
    share_ = shares.front();
    const Index busy = std::count_if(shares.begin(), shares.end(), [](const auto& share) { return !share.empty(); });
    if (busy > 0 && busy < std::ssize(shares))
      job_.observer.note(concat("the files of ", job_.request.name, " have work for only ", busy, " of the ",
                                shares.size(), " ranks"));
    if (busy < 2) return;
    const Invitation invitation = job_.output.invite();
    for (int rank = 1; rank < std::ssize(shares); ++rank) {
      if (shares[rank].empty()) continue;
      for (const Range slices : shares[rank]) dealt_ += slices.size();
      Message order("work");
      order.put(job_.request.scan).put(job_.request.name).put(invitation.record).put(invitation.token);
      orders_.give(rank, order.put(shares[rank]).put(volume.settings.value()));
    }
  }

  bool has(Range slices) const override { return !overlaps(share_, slices); }
  void write(Index slice, Range rows, std::span<const std::byte> samples) override {
    job_.sink.write(slice, rows, samples);
  }
  void commit(Range slices) override { job_.sink.commit(slices); }
  void finish() override { job_.sink.finish(); }

  // `done` counts the followers' slices as if they were.
  void show_progress(Index done) const {
    job_.observer.progress(std::min(done, slices_) - std::max<Index>(dealt_ - orders_.slices_written(), 0), slices_);
  }

 private:
  const FileJob& job_;
  Orders& orders_;
  std::vector<Range> share_;
  Index slices_ = 0, dealt_ = 0;
};

Report lead(Transport& transport, DeviceList& devices, const FileJob& job) {
  Orders orders(transport, job.observer, &job.output);
  DealingSink sink(job, orders);
  Observer observer = job.observer;
  observer.on_progress = [&](Index done, Index /*total*/) { sink.show_progress(done); };
  observer.should_stop = [&] {
    job.observer.throw_if_stopped();
    orders.read_answers();
    return false;
  };
  Report report = reconstruct_on(devices, job.source, sink, job.settings, observer, [&](PipelineCounts counts) {
    orders.wait([&] { sink.show_progress(INT64_MAX); });
    counts += orders.counts();
    return counts;
  });
  report.ranks = transport.place().ranks;
  return report;
}

}  // namespace

Leader::~Leader() {
  for (int rank = 1; rank < transport_.place().ranks; ++rank) Message("quit").send(transport_, rank);
}

void Leader::open_devices(const Settings& settings, bool reuse, const Observer& observer) {
  Orders orders(transport_, observer);
  Message order("open");
  order.put(version()).put(call_).put(Index{reuse}).put(settings);
  for (int rank = 1; rank < transport_.place().ranks; ++rank) orders.give(rank, order);
  devices_ = open_rank_devices(settings, transport_.place(), observer);
  if (reuse) devices_->reuse();
  orders.wait();
}

Report Leader::reconstruct(const std::string& scan, const Settings& settings, const Observer& observer) {
  if (settings.sweep) observer.note("rank 0 makes a sweep alone");
  return run_file_job(scan, settings, observer, writers_for(settings), [&](const FileJob& job) {
    return settings.sweep ? reconstruct_on(devices_.value(), job.source, job.sink, job.settings, job.observer)
                          : lead(transport_, devices_.value(), job);
  });
}

}  // namespace hst
