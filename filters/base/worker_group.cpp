#include "filters/base/worker_group.hpp"

#include <chrono>

namespace hst {

void WorkerGroup::attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {  // A Stopped comes only after the error that caused it.
    update([&] {
      if (!error_) error_ = std::current_exception();
      return true;
    });
    stop_.request_stop();
  }
}

void WorkerGroup::run(const std::function<void()>& supervise) {
  std::size_t finished = 0;
  {
    std::vector<std::jthread> threads;
    attempt([&] {
      for (const auto& worker : workers_)
        threads.emplace_back([&] {
          attempt(worker);
          update([&] { return ++finished == workers_.size(); });
        });
      for (bool done = false; !done;) {
        supervise();
        std::unique_lock lock(mutex_);
        done = changed_.wait_for(lock, std::chrono::milliseconds(50),
                                 [&] { return error_ || finished == workers_.size(); });
      }
    });
  }
  if (error_) std::rethrow_exception(error_);
}

}  // namespace hst
