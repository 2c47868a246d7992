// Where two blocks show the same part of a sample: tries every step along the axis, and every small one sideways.
#pragma once

#include <complex>

#include "filters/axis/block.hpp"
#include "filters/base/thread_pool.hpp"

namespace hst {

// How a block of whole, square slices changes along the axis. What does not, such as a rod or a tube, fits anywhere.
struct AxialChanges {
  explicit AxialChanges(const Block& block);

  // Sums over the rings within each radius, in voxels.
  using ByRing = std::vector<double>;
  struct Slice {
    std::vector<std::complex<float>> spectrum;  // Half of it.
    ByRing squares, products;                   // With itself, and with its neighbours.
    Index rings = 0;                            // In which it holds.
    double floor = 0;                           // Squares below this are rounding.
  };
  Index side;
  Place first, step;
  std::vector<Slice> slices;
};

struct BlockMatch {
  Place offset{};  // What lies at p in the second block lies at p + offset in the first.
  double correlation = 0;
  double strength = 0;  // It also grows with the overlap.
  // Whether noise explains the misfit. A few grains, or two parts of a taper, can fit well by chance, but not that
  // well.
  bool is_close = false;
};

// Every offset that fits far better than chance. The strongest comes first.
std::vector<BlockMatch> matches_between(const AxialChanges& one, const AxialChanges& other, ThreadPool& threads);

}  // namespace hst
