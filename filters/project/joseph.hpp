// Joseph's weights. A ray is sampled where it crosses each plane of voxels across its main direction, by linear
// interpolation in that plane, and each sample counts for the ray's length from one plane to the next.
#pragma once

#include <span>
#include <vector>

#include "filters/geometry/pose.hpp"
#include "hst/view.hpp"

namespace hst {

// The rays of one view through an upright slice. Each crosses line `l` at pixel first + bin * per_bin + l * per_line.
struct LineWalk {
  double first, per_bin, per_line;
  bool by_columns;  // The lines are the slice's columns, and else its rows.
  int view;

  HST_HD double at(Index bin, Index line) const {
    return first + static_cast<double>(bin) * per_bin + static_cast<double>(line) * per_line;
  }
  // Views of one family read the same lines, with their bins in the same order.
  int family() const { return (by_columns ? 2 : 0) + (per_bin < 0 ? 1 : 0); }
};

// By family, and then by direction, so that neighbours read the same pixels. The slice is a square about the axis.
std::vector<LineWalk> line_walks(std::span<const double> angles_deg, double center, Index side);

// Some planes of a volume across one of its axes: 0 for slices, 1 for rows and 2 for columns.
struct Burst {
  int axis;
  View<const float> planes;
  Index column_stride;
  float first_plane, first_row, first_column;  // Counted from the middle of the whole volume.
};

// The bursts of up to `length` planes that a part of a volume has across one axis. `first_z` is its first slice's.
std::vector<Burst> bursts_of(View<const float> part, double first_z, int axis, Index length);

// One ray through a burst. Outside the planes from `begin` up to `end` it meets no voxel.
struct Ray {
  float column, row, column_step, row_step;
  int begin, end;
};

// The rays of one view in any parallel geometry. The detector's u and v count from where the volume's middle falls.
struct Crossing {
  struct Place {
    float per_u, per_v, per_plane;
  };
  int axis;
  float length;
  Place column, row;  // In a plane of a burst.

  HST_HD float column_at(const Burst& burst, float u, float v) const {
    return column.per_u * u + (column.per_v * v + (column.per_plane * burst.first_plane - burst.first_column));
  }
  HST_HD float row_at(const Burst& burst, float u, float v) const {
    return row.per_u * u + (row.per_v * v + (row.per_plane * burst.first_plane - burst.first_row));
  }

  HST_HD Ray ray(const Burst& burst, float u, float v) const {
    const float x = column_at(burst, u, v), y = row_at(burst, u, v);
    float begin = 0, end = static_cast<float>(burst.planes.shape.planes);
    keep_inside(x, column.per_plane, burst.planes.shape.columns, begin, end);
    keep_inside(y, row.per_plane, burst.planes.shape.rows, begin, end);
    return {x, y, column.per_plane, row.per_plane, static_cast<int>(begin), static_cast<int>(end)};
  }

  // Narrows the steps to about those at which start + step * slope lies between -1 and `size`.
  HST_HD static void keep_inside(float start, float slope, Index size, float& begin, float& end) {
    const float steps = 1 / (fabsf(slope) > 1e-6F ? slope : 1e-6F);
    const float one = (-1.5F - start) * steps, other = (static_cast<float>(size) + 0.5F - start) * steps;
    begin = clamped(fminf(one, other), begin, end);
    end = clamped(fmaxf(one, other) + 1, begin, end);
  }
};

// The same weights as a voxel sees them: a product of two hats, which its offset from a detector pixel decides.
struct Shadow {
  float u[3], v[3];  // By the voxel's slice, row and column, counted from the volume's middle.
  float flat_u, flat_v, steep_u, steep_v;
  float half_width, half_height, slant;
  float length;

  // The detector pixels that it may cover, across and down.
  int taps() const { return fmaxf(half_width, half_height) > 1.000001F ? 3 : 2; }
};

Crossing crossing_of(const Pose& pose);
Shadow shadow_of(const Pose& pose);

}  // namespace hst
