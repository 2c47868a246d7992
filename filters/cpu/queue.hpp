// What CPU operations run on: threads, and the vector instructions chosen at run time.
#pragma once

#include <functional>
#include <memory>
#include <type_traits>

#include "filters/base/thread_pool.hpp"
#include "filters/cpu/cpu_backend.hpp"
#include "filters/device/backend.hpp"

namespace hst::cpu {

template <int floats>
using Lanes = std::integral_constant<int, floats>;

// `flatten` inlines the body and all that it calls, which compiles them for that instruction set.
#ifdef __x86_64__
template <class Body>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl,avx2,fma"), gnu::flatten]] void run_avx512(const Body& body) {
  body(Lanes<16>{});
}
template <class Body>
[[gnu::target("avx2,fma"), gnu::flatten]] void run_avx2(const Body& body) {
  body(Lanes<8>{});
}
#endif
template <class Body>
[[gnu::flatten]] void run_baseline(const Body& body) {
  body(Lanes<4>{});
}

struct Queue {
  Isa isa;
  ThreadPool threads;
  std::shared_ptr<MemoryMeter> meter = std::make_shared<MemoryMeter>();

  Buffer allocate(Index bytes) const;

  // Calls `body(lanes, task, thread)` for each task, compiled for the instruction set.
  template <class Body>
  void for_each(Index count, const Body& body) {
    threads.for_each(count, [&](Index task, int thread) {
      const auto bound = [&](auto lanes) { body(lanes, task, thread); };
#ifdef __x86_64__
      if (isa == Isa::avx512) return run_avx512(bound);
      if (isa == Isa::avx2) return run_avx2(bound);
#endif
      run_baseline(bound);
    });
  }
};

}  // namespace hst::cpu
