#include "engine/api/engine_state.hpp"

#include <algorithm>
#include <cmath>

#include "engine/devices/open_device.hpp"

namespace hst {

EngineState::EngineState(const Settings& settings, void* cuda_stream)
    : backend_(open_backend(settings.device, static_cast<int>(settings.threads.value_or(0)), {}, cuda_stream)),
      stream_(cuda_stream) {}

EngineState::Call::Call(EngineState& state) : state_(state) {
  if (state.busy_.exchange(true))
    throw UsageError("the engine is busy with another call; wait for that, or use an engine for each thread");
}

EngineState::Call::~Call() {
  try {
    state_.backend_.wait();  // After a failure too, the caller's memory must be left alone.
  } catch (const Error&) {   // A call that went well has waited already.
  }
  state_.busy_ = false;
}

}  // namespace hst
