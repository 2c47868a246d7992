// Choosing where to compute.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "filters/device/backend.hpp"
#include "hst/observer.hpp"

namespace hst {

// "cuda:0,1" gives cuda:0 and cuda:1; auto, cpu and cuda stay as they are. Anything else is a UsageError.
std::vector<std::string> split_devices(std::string_view device);

// The 16 bytes of each one's UUID. None without a driver, or in a build without CUDA. It opens no context.
std::vector<std::string> visible_gpus();

// `device` is auto, cpu, cuda or cuda:N. auto takes the first GPU if it can be used, else
// the CPU. The observer hears which it is. `threads` of 0 means one for each usable core. A GPU works on `cuda_stream`,
// if there is one, which must outlive the back end.
std::unique_ptr<Backend> open_backend(std::string_view device, int threads = 0, const Observer& observer = {},
                                      void* cuda_stream = nullptr);

// What buffers on the back end's device may take: its free memory, less a reserve for the libraries' own needs.
Index usable_bytes(const Backend& backend);
// `held_bytes` are in use, but count as free.
Index usable_host_bytes(Index held_bytes = 0);
Index usable_gpu_bytes(int ordinal, Index held_bytes = 0);

// The GPU whose memory this is; empty for the host's. It starts no driver, and works in a build without CUDA too.
std::optional<int> gpu_holding(const void* data);

// Waits for the work that the program has queued on a CUDA stream of this GPU. Null is the default stream.
void wait_for_stream(int ordinal, void* cuda_stream);

}  // namespace hst
