#include "engine/devices/host.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

namespace hst {
namespace {

// The number at `position` among the first words of a file. "max" and -1 mean that there is no limit.
std::optional<Index> number_in_file(const std::string& path, int position = 0) {
  std::ifstream file(path);
  Index value = 0;
  for (int i = 0; i <= position; ++i) file >> value;
  return file && value >= 0 ? std::optional(value) : std::nullopt;
}

std::optional<Index> number_after(const std::string& path, std::string_view key) {
  std::ifstream file(path);
  Index value = 0;
  for (std::string word; file >> word;)
    if (word == key && file >> value) return value;
  return std::nullopt;
}

// This process's cgroup folders, in both versions of the interface, with their parents, whose limits hold too.
std::vector<std::string> cgroup_folders(const std::string& system) {
  std::vector<std::string> folders;
  std::ifstream file(system + "/proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    const std::size_t first = line.find(':'), second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string root = system + "/sys/fs/cgroup/" + line.substr(first + 1, second - first - 1);
    for (std::string path = line.substr(second + 1); path.starts_with('/'); path.erase(path.rfind('/')))
      folders.push_back(root + path);
    folders.push_back(root);
  }
  return folders;
}

}  // namespace

int usable_cores() {
  cpu_set_t mask;
  Index cores = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : sysconf(_SC_NPROCESSORS_ONLN);
  const auto obey = [&](std::optional<Index> quota, std::optional<Index> period) {
    if (quota && period > 0) cores = std::min(cores, ceil_div(*quota, *period));
  };
  for (const std::string& folder : cgroup_folders("")) {
    obey(number_in_file(folder + "/cpu.max"), number_in_file(folder + "/cpu.max", 1));
    obey(number_in_file(folder + "/cpu.cfs_quota_us"), number_in_file(folder + "/cpu.cfs_period_us"));
  }
  return static_cast<int>(std::max<Index>(cores, 1));
}

Index free_host_bytes(const std::string& system) {
  const auto available_kib = number_after(system + "/proc/meminfo", "MemAvailable:");
  Index bytes = available_kib ? *available_kib * kib : sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const std::string& folder : cgroup_folders(system)) {
    const auto obey = [&](const char* limit_file, const char* usage_file, const std::string& prefix) {
      const auto limit = number_in_file(folder + limit_file);
      if (!limit) return;
      // Cached files count as used, but give way.
      const Index cached = number_after(folder + "/memory.stat", prefix + "inactive_file").value_or(0) +
                           number_after(folder + "/memory.stat", prefix + "active_file").value_or(0);
      bytes = std::min(bytes, *limit - std::max<Index>(number_in_file(folder + usage_file).value_or(0) - cached, 0));
    };
    obey("/memory.max", "/memory.current", "");
    obey("/memory.high", "/memory.current", "");  // Above it, the process is slowed to a crawl.
    obey("/memory.limit_in_bytes", "/memory.usage_in_bytes", "total_");
  }
  return std::max<Index>(bytes, 0);
}

bool has_nvidia_gpu(const std::string& system) {
  const auto starts = [](const std::filesystem::path& file, std::string_view start) {
    std::string word;
    return std::ifstream(file) >> word && word.starts_with(start);
  };
  std::error_code none;
  for (const auto& device : std::filesystem::directory_iterator(system + "/sys/bus/pci/devices", none))
    if (starts(device.path() / "vendor", "0x10de") && starts(device.path() / "class", "0x03")) return true;
  return std::filesystem::exists(system + "/dev/nvidiactl", none);
}

}  // namespace hst
