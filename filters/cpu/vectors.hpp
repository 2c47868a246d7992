// The compiler's vector types, for loops that it cannot vectorise by itself.
#pragma once

#include <cstdint>
#include <cstring>

namespace hst::cpu {

// GCC drops the attribute from a `using` that depends on a template parameter.
template <class T, int lanes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(sizeof(T) * lanes)));
};

template <int lanes>
struct Vectors {
  using Floats = typename VectorOf<float, lanes>::Type;
  using Ints = typename VectorOf<std::int32_t, lanes>::Type;

  static Floats load(const float* from) {
    Floats values;
    std::memcpy(&values, from, sizeof values);
    return values;
  }
  static void store(float* to, Floats values) { std::memcpy(to, &values, sizeof values); }

  // 0, 1, 2 and so on.
  static Floats counting() {
    Floats values{};
    for (int lane = 0; lane < lanes; ++lane) values[lane] = static_cast<float>(lane);
    return values;
  }

  // Linear interpolation of a short table at positions from 0 to below `lanes`. `upper` is `lower` moved on by one
  // entry. Two permutations in registers cost far less than two gathers from memory.
  static Floats interpolate(Floats lower, Floats upper, Floats positions) {
    const Ints whole = __builtin_convertvector(positions, Ints);
    const Floats fraction = positions - __builtin_convertvector(whole, Floats);
    const Floats below = permute(lower, whole), above = permute(upper, whole);
    return below + fraction * (above - below);
  }

 private:
  static Floats permute(Floats table, Ints places) {
#ifdef __clang__
    Floats values{};
    for (int lane = 0; lane < lanes; ++lane) values[lane] = table[places[lane] & (lanes - 1)];
    return values;
#else
    return __builtin_shuffle(table, places);
#endif
  }
};

}  // namespace hst::cpu
