#pragma once

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace hst {

// Things that are costly to make, lent to one thread at a time. It grows to the number of threads that use it at once.
template <class T>
class Pool {
 public:
  // Calls `work(T&)`. If that throws, the thing is not used again.
  template <class Work, class... Arguments>
  void lend(const Work& work, const Arguments&... to_make_one) {
    std::unique_ptr<T> thing = take();
    if (!thing) thing = std::make_unique<T>(to_make_one...);
    work(*thing);
    const std::lock_guard guard(mutex_);
    idle_.push_back(std::move(thing));
  }

  void clear() {
    const std::lock_guard guard(mutex_);
    idle_.clear();
  }

 private:
  std::unique_ptr<T> take() {
    const std::lock_guard guard(mutex_);
    if (idle_.empty()) return nullptr;
    std::unique_ptr<T> thing = std::move(idle_.back());
    idle_.pop_back();
    return thing;
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> idle_;
};

}  // namespace hst
