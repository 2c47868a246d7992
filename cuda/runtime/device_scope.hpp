// Choosing a GPU for some calls, unseen by the host program.
#pragma once

#include <new>

namespace hst::gpu {

// Makes a GPU this thread's current one, and afterwards leaves the thread as it was, even if it had chosen none.
class DeviceScope {
 public:
  explicit DeviceScope(int ordinal);
  // For destructors. If the GPU cannot be reached, as after a fork, the calls in the scope fail in their turn.
  DeviceScope(int ordinal, std::nothrow_t /*tag*/) noexcept;
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  bool is_entered_ = false;
};

}  // namespace hst::gpu
