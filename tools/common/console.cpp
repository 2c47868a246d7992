#include "tools/common/console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <memory>

#include "io/base/printable.hpp"

namespace hst {
namespace {

std::atomic<int> received_signal = 0;
bool bar_is_showing = false;

void on_signal(int number) {
  received_signal = number;
  std::signal(number, SIG_DFL);  // A second one ends the process at once.
}

void print_line(const std::string& line) {
  const char* wipe = std::exchange(bar_is_showing, false) ? "\r\033[K" : "";
  std::fputs(concat(wipe, printable(line), '\n').c_str(), stderr);
}

class Progress {
 public:
  explicit Progress(std::string unit) : unit_(std::move(unit)) {}

  void set_iteration(Index done, Index most) { iteration_ = fmt::format(", iteration {} of {}", done + 1, most); }

  void show(Index done, Index total) {
    const Clock::time_point now = Clock::now();
    if (done_at_start_ < 0 || done < last_done_) {
      start_ = shown_ = now;
      done_at_start_ = done;
    }
    last_done_ = done;
    if (done == total && std::exchange(bar_is_showing, false)) std::fputs("\r\033[K", stderr);
    if (done == total || Seconds(now - shown_).count() < (on_terminal_ ? 0.1 : 10)) return;
    shown_ = now;

    const double rate = (done - done_at_start_) / Seconds(now - start_).count();
    std::string text = fmt::format("{} of {} {}{}", done, total, unit_, iteration_);
    if (rate > 0) text += fmt::format(", {:.1f} a second, {:.0f} s left", rate, (total - done) / rate);
    if (!on_terminal_) return print_line(text);
    constexpr Index width = 24;
    std::fputs(fmt::format("\r[{:<{}}] {}\033[K", std::string(width * done / total, '#'), width, text).c_str(), stderr);
    bar_is_showing = true;
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  std::string unit_, iteration_;
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  Clock::time_point start_, shown_;
  Index done_at_start_ = -1, last_done_ = 0;
};

}  // namespace

int run_command(const std::function<void()>& body) {
  std::signal(SIGINT, on_signal);
  std::signal(SIGTERM, on_signal);
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit then fails the write, with a message.
  try {
    body();
    if (std::fflush(stdout) != 0) throw Error("cannot write to standard output");
    return 0;
  } catch (const Cancelled&) {
    print_line("interrupted");
    return 128 + received_signal;
  } catch (const UsageError& error) {
    print_line(concat("error: ", error.what()));
    return 2;
  } catch (const std::bad_alloc&) {
    print_line("error: out of host memory; close other programs, or lower --memory");
  } catch (const std::exception& error) {
    print_line(concat("error: ", error.what()));
  }
  return 1;
}

void print_result(const std::string& text) {
  std::fputs(printable(text).c_str(), stdout);
  // A pipe's reader can then start on it.
  if (std::fflush(stdout) != 0) throw Error("cannot write to standard output");
}

Observer console_observer(const std::string& unit, bool quiet) {
  Observer observer;
  observer.should_stop = [] { return received_signal != 0; };
  observer.on_message = [quiet](Severity severity, const std::string& message) {
    if (severity == Severity::warning) return print_line("warning: " + message);
    if (!quiet) print_line(message);
  };
  if (quiet) return observer;
  const auto progress = std::make_shared<Progress>(unit);
  observer.on_progress = [progress](Index done, Index total) { progress->show(done, total); };
  observer.on_iteration = [progress](Index done, Index most) { progress->set_iteration(done, most); };
  return observer;
}

}  // namespace hst
