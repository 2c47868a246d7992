#pragma once

#include "engine/api/engine_state.hpp"
#include "filters/device/copy_view.hpp"

namespace hst {

// The caller's array where the device can reach it: a GPU gets a copy of what is in host memory.
template <class T>
class Reachable {
 public:
  Reachable(EngineState& state, std::string_view name, View<T> array)
      : Reachable(state.backend(), state.admit(name, array), array) {}
  Reachable(Backend& backend, Memory memory, View<T> array) : backend_(backend), theirs_(array) {
    if (ScratchBuffer::is_needed(backend_, memory)) buffer_ = backend_.allocate(array.shape.size() * bytes_of<T>);
  }

  View<T> view() const { return buffer_.bytes() > 0 ? buffer_.view<T>(theirs_.shape) : theirs_; }
  View<T> uploaded() const {
    if (buffer_.bytes() > 0) copy_view(backend_, buffer_.view<float>(theirs_.shape), theirs_);
    return view();
  }
  void download() const {
    if (buffer_.bytes() > 0) copy_view(backend_, theirs_, view());
    backend_.wait();
  }

 private:
  Backend& backend_;
  View<T> theirs_;
  Buffer buffer_;
};

}  // namespace hst
