// Several processes that make one volume. Rank 0 leads: it finds the axis and the range, owns the output and the record
// of finished slices, and speaks to the user. Every rank computes and writes a share of the slices.
#pragma once

#include <optional>
#include <string>

#include "engine/devices/device_list.hpp"
#include "hst/report.hpp"
#include "io/ranks/transport.hpp"

namespace hst {

class Leader {
 public:
  // `call` is the command's arguments, which must be the same on all ranks.
  Leader(Transport& transport, std::string call) : transport_(transport), call_(std::move(call)) {}
  // Dismisses the followers.
  ~Leader();
  Leader(const Leader&) = delete;
  Leader& operator=(const Leader&) = delete;

  // On every rank. `reuse` keeps buffers and plans from one scan for the next.
  void open_devices(const Settings& settings, bool reuse, const Observer& observer);

  // How many ranks would share such a volume. A sweep and a tilted solve need all slices on one device.
  Index writers_for(const Settings& settings) const {
    return settings.sweep || (settings.method != MethodKind::fbp && settings.tilt_deg != 0) ? 1
                                                                                            : transport_.place().ranks;
  }

  // As reconstruct_file. The failure of any rank stops all and is thrown here; they can then take another scan.
  Report reconstruct(const std::string& scan, const Settings& settings, const Observer& observer);

 private:
  Transport& transport_;
  std::string call_;
  std::optional<DeviceList> devices_;
};

// The whole work of every other rank. Errors go to the leader. Of the observer, only should_stop is asked.
void follow(Transport& transport, const std::string& call, const Observer& observer);

}  // namespace hst
