// A ray that is measured from both of its ends must give the same value. That holds in the plane of a cone's source,
// and nearly beside it.
#pragma once

#include <vector>

#include "filters/base/thread_pool.hpp"
#include "filters/geometry/axis.hpp"
#include "hst/view.hpp"

namespace hst {

// Line integrals of views at even steps of the angle as the scan states it. A line is a mean of rows, and a cell one of
// columns.
struct EvenLines {
  View<const float> values;  // [line][view][cell]
  double step_deg = 0;
  bool is_closed = false;                                     // The first view follows the last.
  double first_row = 0, rows_a_line = 1, columns_a_cell = 1;  // The row is the middle of the first line.
};

struct RayMatch {
  double correlation = 0;  // Of the slopes across the rays: 1 where both ends agree.
  double samples = 0;

  double mismatch() const { return 1.0001 - correlation; }
};

// The lines in wider cells, smoothed.
class ConjugateRays {
 public:
  ConjugateRays(const EvenLines& lines, Index cells_together, ThreadPool& threads);

  Index cells() const { return lines_.values.shape.columns; }
  double cell_width() const { return lines_.columns_a_cell; }

  // The axis is in raw pixels. Its vergence is negative for a stage that turns against its angles.
  RayMatch match(const Axis& axis, ThreadPool& threads) const;

 private:
  struct Sums;
  struct End;
  Sums sums_at(const Axis& axis, const std::vector<double>& fans, Index direction) const;
  bool sample(const End& end, double along, float& value) const;

  std::vector<float> values_;
  EvenLines lines_;
  double energy_ = 0;  // The mean squared slope.
};

}  // namespace hst
