// Finds the pixels that do not follow the beam. Each row is judged by itself, so any band of rows gives the same.
#pragma once

#include <span>

#include "filters/base/thread_pool.hpp"
#include "hst/observer.hpp"
#include "hst/source.hpp"

namespace hst {

// Some rows of a dark and of a beam, as [row][column]. A bad pixel is marked by a beam of 0.
struct ReferenceRows {
  Range rows;
  std::span<const float> dark;
  std::span<float> beam;
};

// Those that see next to nothing of the beam beside them: a dead pixel's noise leaves its flat above the dark as often
// as below.
void mark_weak_pixels(const ReferenceRows& references, ThreadPool& threads);

// Those that are stuck, or that keep dropping to no count, in a few projections from all over the scan. It reads up to
// `room` bytes at a time.
void mark_faulty_pixels(const Source& source, const ReferenceRows& references, Index room, ThreadPool& threads,
                        const Observer& observer);

}  // namespace hst
