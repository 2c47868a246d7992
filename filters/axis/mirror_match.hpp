// The axis from opposite views, which without tilt are mirror images about it.
#pragma once

#include <optional>
#include <vector>

#include "filters/base/thread_pool.hpp"
#include "hst/view.hpp"

namespace hst {

struct MirrorViews {
  View<const float> values;  // [line][view][column], with the views in opposite pairs. A line is a mean of rows.
  double rows_a_line = 1;
  double center_line = 0;    // Where the centre is wanted.
  double least_overlap = 0;  // Of the two views, as a share of their width.
  // Match only the difference of each pair. What does not turn with the sample cancels in it, and so does a round
  // sample.
  bool moving_only = false;
};

struct MirrorTrial {
  double roll_deg = 0;          // Of the axis to mirror about.
  std::optional<double> sigma;  // Of the smoothing; by default the least that lifts the sample above the noise.
  std::optional<double> near;   // Asks for the best match close to this column, not for the best of all.
};

struct MirrorMatch {
  double center = 0;       // At center_line.
  double correlation = 0;  // Of the views' derivatives: 1 for perfect mirror images.
  bool at_end = false, has_rival = false;
  Index richest_line = 0;
  double roll_deg = 0, sigma = 1;
  // The lines and pairs are also matched in up to eight groups. Whether three or more with content agree to half a
  // pixel.
  bool groups_agree = false;
};

MirrorMatch match_mirror(const MirrorViews& views, const MirrorTrial& trial, ThreadPool& threads);

}  // namespace hst
