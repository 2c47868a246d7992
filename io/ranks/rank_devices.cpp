#include "io/ranks/rank_devices.hpp"

#include <unistd.h>

#include <algorithm>

#include "engine/devices/host.hpp"
#include "engine/devices/open_device.hpp"

namespace hst {

GpuShare deal_gpus(const std::string& device, int gpus, const Place& place) {
  std::vector<std::string> names = split_devices(device);
  if (!device.starts_with("cuda:")) {
    if (device == "cpu" || gpus == 0) return {device};
    names.clear();
    const int wanted = device == "auto" ? gpus : std::min(gpus, place.ranks_on_node);
    for (int number = 0; number < wanted; ++number) names.push_back(concat("cuda:", number));
  }
  const Index count = std::ssize(names), turns = std::max<Index>(count, place.ranks_on_node);
  const std::string& first = names[place.rank_on_node % count];
  GpuShare share{first, 0};
  for (Index turn = place.rank_on_node + place.ranks_on_node; turn < count; turn += place.ranks_on_node)
    share.device += concat(',', names[turn].substr(names[turn].find(':') + 1));
  for (Index turn = 0; turn < turns; ++turn) share.users += names[turn % count] == first ? 1 : 0;
  return share;
}

DeviceList open_rank_devices(Settings settings, const Place& place, const Observer& observer) {
  const GpuShare share = deal_gpus(settings.device, settings.device == "cpu" ? 0 : visible_gpus(), place);
  settings.device = share.device;
  if (!settings.memory_bytes) settings.memory_bytes = usable_host_bytes() / place.ranks_on_node;
  if (!settings.threads) {
    // A launcher that binds ranks to cores has done the dividing.
    const Index fair = ceil_div(sysconf(_SC_NPROCESSORS_ONLN), place.ranks_on_node), usable = usable_cores();
    settings.threads = std::clamp<Index>(fair, 1, usable);
    if (place.rank == 0 && usable <= 2 && fair > 2 * usable)
      observer.note(concat("rank 0 may use only ", count_text(usable, "core"),
                           "; for more, add --bind-to none to mpirun, or --cpus-per-task to srun"));
  }
  DeviceList devices(settings, observer);
  devices.share_among(share.users);
  return devices;
}

}  // namespace hst
