#include <unistd.h>

#include <array>

#include "engine/api/reconstruction.hpp"
#include "hst/reconstruct.hpp"
#include "io/jobs/file_job.hpp"
#include "io/ranks/messages.hpp"
#include "io/ranks/rank_devices.hpp"
#include "io/ranks/team.hpp"
#include "io/read/scan/open_scan.hpp"
#include "io/write/publish/shared_output.hpp"

namespace hst {
namespace {

std::string name_of_rank(int rank) {
  std::array<char, 256> host{};
  const bool is_known = ::gethostname(host.data(), host.size() - 1) == 0;
  return concat("rank ", rank, is_known ? concat(" on ", host.data()) : "");
}

class Follower {
 public:
  Follower(Transport& transport, const std::string& call, const Observer& observer)
      : transport_(transport), call_(call), observer_(observer), name_(name_of_rank(transport.place().rank)) {}

  void obey(Message& order) {
    const auto fail = [&](std::string_view why) {
      Message("failed").put(concat(name_, ": ", why)).send(transport_, 0);
    };
    try {
      PassCounts counts;
      if (order.kind() == "greet") greet(order);
      if (order.kind() == "open") open(order);
      if (order.kind() == "work") counts = work(order);
      Message("done").put(counts).send(transport_, 0);
    } catch (const Cancelled&) {
      fail("interrupted");
    } catch (const std::bad_alloc&) {
      fail("out of host memory; close other programs, or lower --memory");
    } catch (const std::exception& error) {
      fail(error.what());
    }
  }

 private:
  void greet(Message& order) {
    if (order.take_text() != version()) throw Error("its hst is of another version than rank 0's");
    if (order.take_text() != call_)
      throw Error("its arguments differ from rank 0's; give all the same, or set HST_MPI=off for separate runs");
    for (const std::string& uuid : gpus_to_deal(order.take_text())) Message("gpu").put(uuid).send(transport_, 0);
  }

  void open(Message& order) {
    const GpuShare share{order.take_text(), order.take_number()};
    const bool reuse = order.take_number() != 0;
    const Observer relay{.on_message = [&](Severity /*severity*/, const std::string& text) {
      Message("note").put(concat(name_, ": ", text)).send(transport_, 0);
    }};
    devices_ = open_rank_devices(order.take_settings(), share, transport_.place(), relay);
    if (reuse) devices_->reuse();
  }

  // Warnings are dropped: the leader reads the same scan, and gives them once.
  PassCounts work(Message& order) {
    const std::string scan_name = order.take_text(), output_name = order.take_text();
    Invitation invitation{order.take_text(), order.take_text()};
    const SliceSet share(order.take_ranges());
    const Settings settings = order.take_settings();
    const std::unique_ptr<FileScan> scan = open_scan(scan_name, settings);

    GuestOutput output(request_for_scan(output_name, scan_name, *scan), std::move(invitation));
    const auto report_written = [&] {
      if (const std::vector<Range> slices = output.sync(); !slices.empty())
        Message("written").put(slices).send(transport_, 0);
    };
    const auto meanwhile = [&](Index /*done*/, Index /*total*/) {
      report_written();
      if (Message::receive(transport_)) throw Cancelled();  // Only a stop comes during the work.
    };
    Reconstruction reconstruction(devices_.value().all(), devices_->begin_run(), *scan, settings,
                                  {.should_stop = observer_.should_stop});
    output.begin(reconstruction.volume());
    PassCounts counts;
    try {
      counts = reconstruction.make(output, share, meanwhile);
    } catch (const std::exception&) {
      report_written();  // For --resume.
      throw;
    }
    report_written();
    return counts;
  }

  Transport& transport_;
  const std::string& call_;
  const Observer& observer_;
  std::string name_;
  std::optional<DeviceList> devices_;
};

}  // namespace

void follow(Transport& transport, const std::string& call, const Observer& observer) {
  Follower follower(transport, call, observer);
  for (;; Message::pause()) {
    std::optional<Message> order = Message::receive(transport);
    if (!order || order->kind() == "stop") continue;
    if (order->kind() == "quit") return;
    follower.obey(*order);
  }
}

}  // namespace hst
