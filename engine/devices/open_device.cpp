#include "engine/devices/open_device.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "engine/devices/host.hpp"
#include "engine/devices/reusing_backend.hpp"
#include "engine/settings/parse.hpp"
#include "filters/cpu/cpu_backend.hpp"

#if HST_WITH_CUDA
#include "cuda/backend/cuda_backend.hpp"
#endif

namespace hst {
namespace {

constexpr std::string_view gpu_prefix = "cuda:";

#if !HST_WITH_CUDA
std::unique_ptr<Backend> make_cuda_backend(int /*ordinal*/, void* /*stream*/) {
  throw Error("this hst was built without CUDA");
}
Index free_gpu_bytes(int /*ordinal*/) { return 0; }
void wait_for_cuda_stream(int /*ordinal*/, void* /*stream*/) {}
#endif

Index less_reserve(Index free) { return free - std::min(std::max(free / 10, 256 * mib), free / 2); }

int gpu_number(std::string_view device) {
  const std::vector<std::string> names = split_devices(device);
  if (names.size() > 1) throw UsageError(concat("--device ", device, ": this works on one GPU; name only one"));
  return names[0].starts_with(gpu_prefix) ? static_cast<int>(parse_integer(names[0].substr(gpu_prefix.size()), 0)) : 0;
}

}  // namespace

std::vector<std::string> split_devices(std::string_view device) {
  if (device == "auto" || device == "cpu" || device == "cuda") return {std::string(device)};
  constexpr Index longest_list = 64;
  std::vector<std::string> names;
  try {
    if (device.starts_with(gpu_prefix))
      for (std::string_view number : split(device.substr(gpu_prefix.size()), ',')) {
        if (!names.empty() && number.starts_with(gpu_prefix)) number.remove_prefix(gpu_prefix.size());
        names.push_back(concat(gpu_prefix, parse_integer(number, 0, 1023)));
      }
  } catch (const UsageError&) {  // The message below says more.
    names.clear();
  }
  if (names.empty())
    throw UsageError(concat("--device: expected auto, cpu, cuda, cuda:N or a list like cuda:0,1, not '", device, "'"));
  if (std::ssize(names) > longest_list) throw UsageError(concat("--device: list at most ", longest_list, " GPUs"));
  return names;
}

std::vector<std::string> visible_gpus() {
  if (HST_WITH_CUDA == 0) return {};
  const std::unique_ptr<void, int (*)(void*)> driver(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NODELETE), dlclose);
  if (!driver) return {};
  const auto start = reinterpret_cast<int (*)(unsigned flags)>(dlsym(driver.get(), "cuInit"));
  const auto get_count = reinterpret_cast<int (*)(int* count)>(dlsym(driver.get(), "cuDeviceGetCount"));
  const auto get_device = reinterpret_cast<int (*)(int* device, int ordinal)>(dlsym(driver.get(), "cuDeviceGet"));
  // Unlike the first version, this tells the instances of a partitioned GPU apart.
  const auto get_uuid = reinterpret_cast<int (*)(char* uuid, int device)>(dlsym(driver.get(), "cuDeviceGetUuid_v2"));
  int count = 0;
  if (start == nullptr || get_count == nullptr || get_device == nullptr || get_uuid == nullptr || start(0) != 0 ||
      get_count(&count) != 0)
    return {};
  std::vector<std::string> uuids(count, std::string(16, '\0'));
  for (int ordinal = 0, device = 0; ordinal < count; ++ordinal)
    if (get_device(&device, ordinal) != 0 || get_uuid(uuids[ordinal].data(), device) != 0) return {};
  return uuids;
}

std::unique_ptr<Backend> open_backend(std::string_view device, int threads, const Observer& observer,
                                      void* cuda_stream) {
  std::unique_ptr<Backend> backend;
  std::string why_no_gpu;
  if (device != "cpu") {
    const int number = gpu_number(device);
    try {
      backend = make_cuda_backend(number, cuda_stream);
    } catch (const Error& error) {
      if (device != "auto")
        throw Error(concat("--device ", device, ": no GPU can be used: ", error.what(), ". Try --device cpu"));
      if (has_nvidia_gpu()) why_no_gpu = concat("; no GPU can be used: ", error.what());
    }
  }
  if (!backend) backend = make_cpu_backend(threads > 0 ? threads : usable_cores());
  observer.note(concat("device: ", backend->device().name(), " (", backend->device().model, ")", why_no_gpu));
  return backend;
}

Index usable_host_bytes(Index held_bytes) { return less_reserve(free_host_bytes() + held_bytes); }

Index usable_gpu_bytes(int ordinal, Index held_bytes) { return less_reserve(free_gpu_bytes(ordinal) + held_bytes); }

Index usable_bytes(const Backend& backend) {
  const auto* reusing = dynamic_cast<const ReusingBackend*>(&backend);
  if (reusing != nullptr && reusing->budget_bytes() > 0) return reusing->budget_bytes();
  return backend.device().is_gpu ? usable_gpu_bytes(backend.device().ordinal) : usable_host_bytes();
}

// The runtime's own call would open a context on GPU 0, so this asks the driver, and only if the program has loaded it.
std::optional<int> gpu_holding(const void* data) {
  const std::unique_ptr<void, int (*)(void*)> driver(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), dlclose);
  if (!driver) return std::nullopt;
  using GetAttributes = int (*)(unsigned count, int* attributes, void** values, std::uint64_t pointer);
  const auto get = reinterpret_cast<GetAttributes>(dlsym(driver.get(), "cuPointerGetAttributes"));
  constexpr int memory_type = 2, device_ordinal = 9, device_memory = 2;  // As in cuda.h.
  int type = 0, ordinal = 0, attributes[] = {memory_type, device_ordinal};
  void* values[] = {&type, &ordinal};
  if (get == nullptr || get(2, attributes, values, reinterpret_cast<std::uintptr_t>(data)) != 0 ||
      type != device_memory)
    return std::nullopt;
  return ordinal;
}

void wait_for_stream(int ordinal, void* cuda_stream) { wait_for_cuda_stream(ordinal, cuda_stream); }

}  // namespace hst
