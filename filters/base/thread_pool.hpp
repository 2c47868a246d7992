#pragma once

#include <functional>
#include <memory>

#include "hst/index.hpp"

namespace hst {

// Threads that share the tasks of a loop. The caller is one of them.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int size() const;

  // Calls `body(task, thread)` for each task below `count`, with `thread` below size(), and waits for all of them.
  // The first exception skips the tasks not yet begun and is thrown here. Loops from several callers run one after
  // another; one that a body starts runs on that thread alone.
  void for_each(Index count, const std::function<void(Index task, int thread)>& body);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hst
