// Turning projections.
#pragma once

#include <algorithm>
#include <array>

#include "filters/cpu/rows/loops.hpp"
#include "filters/stages/upright.hpp"

namespace hst::cpu {

// A position that moves evenly from pixel to pixel.
struct Progress {
  float start, step;

  Progress(double from, double by) : start(static_cast<float>(from)), step(static_cast<float>(by)) {}
  float operator()(Index pixel) const { return start + step * static_cast<float>(static_cast<int>(pixel)); }
};

template <bool cubic>
void upright_run(float* out, Index count, std::array<const float*, 4> samples, Progress at_u, Progress at_v) {
  for_columns({0, count}, [=](Index k) {
    float across[4], down[4];
    Upright::taps(at_u(k), cubic, across);
    Upright::taps(at_v(k), cubic, down);
    const auto in_row = [&](const float* row) {
      return across[0] * row[k] + across[1] * row[k + 1] + across[2] * row[k + 2] + across[3] * row[k + 3];
    };
    out[k] = down[0] * in_row(samples[0]) + down[1] * in_row(samples[1]) + down[2] * in_row(samples[2]) +
             down[3] * in_row(samples[3]);
  });
}

// A turn is slight, so runs of pixels read the same four rows, each at its own column plus the same shift.
inline void fill_row(const Upright& op, Index plane, Index row) {
  const auto [_, rows, columns] = op.projections.shape;
  const auto turned_row = static_cast<double>(op.first_out_row + row);
  const double drift_u = op.map.u.across - 1, drift_v = op.map.v.across;
  const auto pixels_left = [](double fraction, double drift) {
    return drift == 0 ? 1e9 : std::min((drift > 0 ? 1 - fraction : -fraction) / drift + 1, 1e9);
  };
  const auto line = op.line(plane, row);
  float* out = op.out.row(plane, row);
  for (Index first = 0, count = 0; first < op.out.shape.columns; first += count) {
    const double u = op.map.u(first, turned_row), v = op.map.v(first, turned_row), u0 = floor(u), v0 = floor(v);
    const auto left = static_cast<Index>(u0) - 1;
    count =
        std::min({static_cast<Index>(pixels_left(u - u0, drift_u)), static_cast<Index>(pixels_left(v - v0, drift_v)),
                  op.out.shape.columns - first, columns - 3 - left});
    if (left < 0 || count < 1) {
      out[first] = line(static_cast<int>(first));
      count = 1;
      continue;
    }
    std::array<const float*, 4> samples{};
    for (int i = 0; i < 4; ++i)
      samples[i] =
          op.projections.row(plane, clamped<Index>(static_cast<Index>(v0) - op.first_row + i - 1, 0, rows - 1)) + left;
    const Progress at_u(u - u0, drift_u), at_v(v - v0, drift_v);
    op.cubic ? upright_run<true>(out + first, count, samples, at_u, at_v)
             : upright_run<false>(out + first, count, samples, at_u, at_v);
    if (op.zero_outside)
      for_columns({0, count}, [=, on_u = Progress(u, op.map.u.across), on_v = Progress(v, drift_v),
                               map = op.map](Index k) { out[first + k] *= map.coverage(on_u(k), on_v(k)); });
  }
}

}  // namespace hst::cpu
