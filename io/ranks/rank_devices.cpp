#include "io/ranks/rank_devices.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "engine/devices/host.hpp"
#include "engine/devices/open_device.hpp"
#include "engine/settings/parse.hpp"
#include "filters/base/ranges.hpp"

namespace hst {
namespace {

// The numbers of the GPUs that fall to one of `ranks`, which all see the same `gpus`.
std::vector<Index> gpus_in_turn(const std::string& device, Index gpus, Index rank, Index ranks) {
  std::vector<Index> named = positions_in({0, device == "auto" ? gpus : device == "cuda" ? std::min(gpus, ranks) : 0});
  if (device.starts_with("cuda:"))
    for (const std::string& name : split_devices(device))
      named.push_back(parse_integer(name.substr(name.find(':') + 1), 0));
  std::vector<Index> own;
  for (Index turn = named.empty() ? 0 : rank % std::ssize(named); turn < std::ssize(named); turn += ranks)
    own.push_back(named[turn]);
  return own;
}

}  // namespace

std::vector<GpuShare> deal_gpus(const std::string& device, const std::vector<std::vector<std::string>>& visible) {
  std::vector<GpuShare> shares;
  std::vector<std::set<std::string>> taken;
  std::map<std::string, Index> users;
  for (auto seen = visible.begin(); seen != visible.end(); ++seen) {
    const std::vector<Index> numbers = gpus_in_turn(device, std::ssize(*seen), std::count(visible.begin(), seen, *seen),
                                                    std::ranges::count(visible, *seen));
    std::string name;
    taken.emplace_back();
    for (const Index number : numbers) {
      name += concat(name.empty() ? "cuda:" : ",", number);
      if (number < std::ssize(*seen) && taken.back().insert((*seen)[number]).second) ++users[(*seen)[number]];
    }
    shares.push_back({name.empty() ? device : name});
  }
  for (std::size_t rank = 0; rank < shares.size(); ++rank)
    for (const std::string& uuid : taken[rank]) shares[rank].users = std::max(shares[rank].users, users[uuid]);
  return shares;
}

std::vector<std::string> gpus_to_deal(const std::string& device) {
  return device == "cpu" ? std::vector<std::string>() : visible_gpus();
}

DeviceList open_rank_devices(Settings settings, const GpuShare& share, const Place& place, const Observer& observer) {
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
