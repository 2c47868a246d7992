// The filter of filtered backprojection, on what a chain gives.
#pragma once

#include <optional>

#include "filters/stages/continuation.hpp"
#include "filters/stages/ramp.hpp"
#include "filters/stages/upright.hpp"

namespace hst {

struct FilterSpec {
  Window window = Window::ramp;
  double cutoff = 1;
  Padding padding = Padding::edge;
  FftLayout layout = FftLayout::interleaved;
  std::optional<UprightMap> visible;  // Of turned projections. The filter spreads values beyond it, which must go.
  std::optional<Cylinder> cylinder;   // Its chords take the place of the padding, which must be by the edges.
};

class ProjectionFilter {
 public:
  // Two rows share an FFT, and each changes the other's rounding. Those of two projections keep slices independent,
  // and those of one keep frames so.
  enum class Pairs { across_projections, within_projections };

  // `largest` is [projection][row][column], and counts only the rows that are filtered.
  ProjectionFilter(Arena& arena, const FilterSpec& spec, const Shape& largest, Pairs pairs)
      : backend_(arena.backend()),
        visible_(spec.visible),
        across_(pairs == Pairs::across_projections),
        ramp_(arena, {across_ ? Shape{largest.rows, largest.planes, largest.columns} : largest, spec.window,
                      spec.cutoff, spec.padding, spec.layout, arena.machine().tile_bytes(RampFilter::gpu_tile_bytes)}) {
    if (spec.cylinder) continuation_.emplace(arena, *spec.cylinder, largest, RampSpec{largest}.length());
  }

  // Filters every `row_step`-th row in place, and gives those. With pairs across projections, `weights` may hold a
  // factor for each projection, on the device.
  View<float> apply(View<float> batch, Index first_row, Index row_step = 1, const float* weights = nullptr) const {
    const View<float> wanted = batch.rows(Steps{0, ceil_div(batch.shape.rows, row_step), row_step});
    const View<float> rows = across_ ? wanted.transposed() : wanted;
    if (continuation_) continuation_->take_edges(rows, weights);
    ramp_.apply(rows, weights);
    if (continuation_) continuation_->add_to(rows);
    if (visible_) backend_->map({CropToDetector{batch, first_row, *visible_}});
    return wanted;
  }

 private:
  Backend* backend_;
  std::optional<UprightMap> visible_;
  bool across_;
  RampFilter ramp_;
  std::optional<Continuation> continuation_;
};

}  // namespace hst
