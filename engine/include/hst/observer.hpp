// How a caller follows and stops long work. The libraries never print.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "hst/error.hpp"

namespace hst {

enum class Severity { note, warning };

// Any callback may be empty. They are called on the caller's own thread, and an exception from one ends the work.
struct Observer {
  std::function<void(Severity, const std::string& message)> on_message;
  std::function<void(Index done, Index total)> on_progress;
  std::function<bool()> should_stop;
  // In a solve, before each call of on_progress: the iterations of the slab that is being solved.
  std::function<void(Index done, Index most)> on_iteration;

  void note(const std::string& message) const {
    if (on_message) on_message(Severity::note, message);
  }
  void warn(const std::string& message) const {
    if (on_message) on_message(Severity::warning, message);
  }
  void progress(Index done, Index total) const {
    if (on_progress) on_progress(done, total);
  }
  void throw_if_stopped() const {
    if (should_stop && should_stop()) throw Cancelled();
  }
};

// The same, but it also adds each warning to `warnings`, which must outlive it.
inline Observer collecting_warnings(Observer observer, std::vector<std::string>& warnings) {
  observer.on_message = [tell = observer.on_message, &warnings](Severity severity, const std::string& message) {
    if (severity == Severity::warning) warnings.push_back(message);
    if (tell) tell(severity, message);
  };
  return observer;
}

}  // namespace hst
