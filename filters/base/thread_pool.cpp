#include "filters/base/thread_pool.hpp"

#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

namespace hst {

struct ThreadPool::State {
  const pid_t process = getpid();  // A forked child has none of the helpers.
  std::mutex one_loop, mutex;
  std::condition_variable_any started, finished;
  const std::function<void(Index, int)>* body = nullptr;  // Null between loops.
  Index count = 0, loop_number = 0;
  std::atomic<Index> next = 0;
  int busy = 0;
  std::exception_ptr error;
  std::vector<std::jthread> helpers;  // Last, so that they stop before the rest goes.

  // The pool whose tasks this thread is taking, and its number there.
  static inline thread_local std::pair<const State*, int> current;

  void take_tasks(int thread) {
    const auto outer = std::exchange(current, {this, thread});
    try {
      for (Index task = next++; task < count; task = next++) (*body)(task, thread);
    } catch (...) {
      next = count;
      const std::lock_guard lock(mutex);
      if (!error) error = std::current_exception();
    }
    current = outer;
  }

  void help(const std::stop_token& stop, int thread) {
    std::unique_lock lock(mutex);
    for (Index joined = 0; started.wait(lock, stop, [&] { return body != nullptr && loop_number != joined; });) {
      joined = loop_number;
      ++busy;
      lock.unlock();
      take_tasks(thread);
      lock.lock();
      if (--busy == 0) finished.notify_all();
    }
  }
};

ThreadPool::ThreadPool(int threads) : state_(std::make_unique<State>()) {
  for (int thread = 1; thread < threads; ++thread)
    state_->helpers.emplace_back(
        [state = state_.get(), thread](const std::stop_token& stop) { state->help(stop, thread); });
}

ThreadPool::~ThreadPool() {
  if (state_->process != getpid()) std::ignore = state_.release();  // It would wait for them forever.
}

int ThreadPool::size() const { return static_cast<int>(state_->helpers.size()) + 1; }

void ThreadPool::for_each(Index count, const std::function<void(Index, int)>& body) {
  State& state = *state_;
  if (const bool is_nested = State::current.first == &state; is_nested || state.process != getpid()) {
    for (Index task = 0; task < count; ++task) body(task, is_nested ? State::current.second : 0);
    return;
  }
  const std::lock_guard one_loop(state.one_loop);
  std::unique_lock lock(state.mutex);
  state.body = &body;
  state.count = count;
  state.next = 0;
  ++state.loop_number;
  lock.unlock();
  if (count > 1) state.started.notify_all();
  state.take_tasks(0);
  lock.lock();
  state.finished.wait(lock, [&] { return state.busy == 0; });
  state.body = nullptr;
  if (state.error) std::rethrow_exception(std::exchange(state.error, nullptr));
}

}  // namespace hst
