#pragma once

#include <memory>

#include "filters/device/backend.hpp"

namespace hst {

// Vector instruction sets. The baseline is whatever the compiler targets, such as SSE2 or NEON.
enum class Isa { baseline, avx2, avx512 };

Isa best_isa();

// An instruction set below the best is for tests and benchmarks.
std::unique_ptr<Backend> make_cpu_backend(int threads, Isa isa = best_isa());

}  // namespace hst
