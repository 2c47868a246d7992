// Leaving and entering Python, also while the interpreter exits.
//
// Once it finalises, Python ends a daemon thread that asks for the GIL by unwinding its stack, which aborts in C++
// code. So the calls in progress are stopped before that, and a thread that still comes too late sleeps until the
// process ends.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <thread>

namespace hst::python {

inline std::atomic<int> calls_in_progress = 0;
inline std::atomic<std::thread::id> exiting_thread;

template <class Work>
auto or_sleep_forever(const Work& work) {
  try {
    return work();
  } catch (abi::__forced_unwind&) {
    for (;;) ::pause();
  }
}

// With the GIL. SystemExit ends a thread without a word.
inline void leave_if_exiting() {
  const std::thread::id exiting = exiting_thread;
  if (exiting == std::thread::id() || exiting == std::this_thread::get_id()) return;
  PyErr_SetNone(PyExc_SystemExit);
  throw nanobind::python_error();
}

class ReleasedGil {
 public:
  ReleasedGil() {
    leave_if_exiting();
    ++calls_in_progress;
    state_ = PyEval_SaveThread();
  }
  ~ReleasedGil() {
    or_sleep_forever([this] { PyEval_RestoreThread(state_); });
    --calls_in_progress;
  }
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

 private:
  PyThreadState* state_;
};

template <class Work>
auto without_gil(const Work& work) {
  const ReleasedGil released;
  return work();
}

// For callbacks, which Python may also end while they run.
template <class Work>
auto with_gil(const Work& work) {
  PyGILState_STATE state = or_sleep_forever(PyGILState_Ensure);
  const auto release = [](const PyGILState_STATE* held) { PyGILState_Release(*held); };
  const std::unique_ptr<PyGILState_STATE, decltype(release)> gil(&state, release);
  leave_if_exiting();
  return or_sleep_forever(work);
}

// For atexit. The wait is limited, since a callback may never return.
inline void stop_calls() {
  using namespace std::chrono_literals;
  exiting_thread = std::this_thread::get_id();
  const nanobind::gil_scoped_release released;
  for (auto waited = 0ms; calls_in_progress > 0 && waited < 2s; ++waited) std::this_thread::sleep_for(1ms);
}

}  // namespace hst::python
