// Blends of projections, averaged over groups of rows, in host memory.
#pragma once

#include "engine/run/scan_session.hpp"
#include "filters/axis/opposite_views.hpp"

namespace hst {

// The views of a narrow detector come on top of the budget, like the program itself: its slices need far less.
inline constexpr Index unbudgeted_view_bytes = 4 * mib;

// A small budget takes more passes, and gives the same values.
class BlendedViews {
 public:
  // Rows are counted after the binning. Those that do not fill a line are left out.
  BlendedViews(ScanSession& session, const Job& job, const std::vector<Blend>& views, Range rows, Index rows_a_line,
               Index bin = 1);

  // As [line][view][column].
  View<float> view() { return dense_view(values_.data(), shape_); }

 private:
  Shape shape_;
  ScanSession::Hold held_;
  std::vector<float> values_;
};

}  // namespace hst
