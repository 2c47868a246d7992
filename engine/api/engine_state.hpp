// What the library's calls share: the device and the caller's stream.
#pragma once

#include <atomic>
#include <span>
#include <string_view>

#include "engine/devices/caller_arrays.hpp"
#include "engine/devices/reusing_backend.hpp"

namespace hst {

class EngineState {
 public:
  EngineState(const Settings& settings, void* cuda_stream);

  ReusingBackend& backend() { return backend_; }
  Memory admit(std::string_view name, const AnyConstView& array) const {
    return hst::admit(backend_.device(), stream_, name, array);
  }

  // One call's hold on the engine. A second is refused, be it from another thread or from a callback.
  class Call {
   public:
    explicit Call(EngineState& state);
    ~Call();
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

   private:
    EngineState& state_;
  };

 private:
  ReusingBackend backend_;
  void* stream_;
  std::atomic<bool> busy_ = false;
};

// Holds the engine for one operation, with the budgets in force.
class Operation : EngineState::Call {
 public:
  Operation(EngineState& state, const Settings& given)
      : Call(state), budgets_(state.backend().begin_run(Budgets::of(given))) {}
  const Budgets& budgets() const { return budgets_; }

 private:
  Budgets budgets_;
};

}  // namespace hst
