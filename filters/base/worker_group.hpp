// Threads that work together and fail together.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace hst {

// The first exception of any worker, or of the supervisor, stops all the others and reaches the caller.
// The workers' shared state is guarded by the group's one lock, through when() and update().
class WorkerGroup {
 public:
  WorkerGroup() = default;
  WorkerGroup(const WorkerGroup&) = delete;
  WorkerGroup& operator=(const WorkerGroup&) = delete;

  void add(std::function<void()> worker) { workers_.push_back(std::move(worker)); }

  // Runs the workers to their end. Meanwhile it calls `supervise` on this thread, many times a second.
  void run(const std::function<void()>& supervise);

  // Waits until `ready()`, then gives `action()`, both under the lock. After a failure it unwinds the worker instead.
  template <class Ready, class Action>
  auto when(const Ready& ready, const Action& action) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return error_ || ready(); });
    if (error_) throw Stopped{};
    return action();
  }

  // Runs `change` under the lock, and wakes the waiting if it returns true.
  template <class Change>
  bool update(const Change& change) {
    std::unique_lock lock(mutex_);
    if (!change()) return false;
    lock.unlock();
    changed_.notify_all();
    return true;
  }

  // For long steps: requested after a failure.
  std::stop_token stop_token() const { return stop_.get_token(); }
  void throw_if_stopped() const {
    if (stop_.stop_requested()) throw Stopped{};
  }

 private:
  struct Stopped {};

  void attempt(const std::function<void()>& work);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::exception_ptr error_;
  std::stop_source stop_;
  std::vector<std::function<void()>> workers_;
};

}  // namespace hst
