#include "engine/devices.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "engine/host.hpp"
#include "engine/parse.hpp"
#include "engine/reusing_backend.hpp"
#include "filters/cpu/cpu_backend.hpp"

#if HST_WITH_CUDA
#include "cuda/cuda_backend.hpp"
#endif

namespace hst {
namespace {

#if !HST_WITH_CUDA
std::unique_ptr<Backend> make_cuda_backend(int /*ordinal*/, void* /*stream*/) {
  throw Error("this hst was built without CUDA");
}
Index free_gpu_bytes(int /*ordinal*/) { return 0; }
void wait_for_cuda_stream(int /*ordinal*/, void* /*stream*/) {}
#endif

Index less_reserve(Index free) { return free - std::min(std::max(free / 10, 256 * mib), free / 2); }

int gpu_number(std::string_view device) {
  if (device == "cuda") return 0;
  constexpr std::string_view prefix = "cuda:";
  try {
    if (device.starts_with(prefix)) {
      std::vector<Index> numbers;
      for (const std::string_view number : split(device.substr(prefix.size()), ','))
        numbers.push_back(parse_integer(number, 0, 1023));
      return static_cast<int>(numbers.at(0));
    }
  } catch (const UsageError&) {  // The message below says more.
  }
  throw UsageError(concat("--device: expected auto, cpu, cuda or cuda:N, not '", device, "'"));
}

}  // namespace

std::unique_ptr<Backend> open_backend(std::string_view device, int threads, const Observer& observer,
                                      void* cuda_stream) {
  std::unique_ptr<Backend> backend;
  std::string why_no_gpu;
  if (device != "cpu") {
    const int number = device == "auto" ? 0 : gpu_number(device);
    try {
      backend = make_cuda_backend(number, cuda_stream);
    } catch (const Error& error) {
      if (device != "auto")
        throw Error(concat("--device ", device, ": no GPU can be used: ", error.what(), ". Try --device cpu"));
      why_no_gpu = concat("; no GPU can be used: ", error.what());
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
