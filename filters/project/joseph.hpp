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
  Index first;  // Of the part's planes across that axis.
  View<const float> planes;
  Index column_stride;
  float first_plane, first_row, first_column;  // Counted from the middle of the whole volume.
};

// The bursts of up to `length` planes that a part of a volume has across one axis. `first_z` is its first slice's.
std::vector<Burst> bursts_of(View<const float> part, double first_z, int axis, Index length);

// Along a volume's slices, rows and columns.
struct Triple {
  float slice, row, column;

  HST_HD float along(int axis) const { return axis == 0 ? slice : axis == 1 ? row : column; }
  HST_HD Triple plus(float factor, const Triple& other) const {
    return {slice + factor * other.slice, row + factor * other.row, column + factor * other.column};
  }
  HST_HD float length() const { return sqrtf(slice * slice + row * row + column * column); }
  // Both directions must choose alike, so the borders avoid the diagonals, which rays do take.
  HST_HD int main_axis() const {
    const float down = 1.00003F * fabsf(row), across = fabsf(column);
    return (fabsf(slice) > 1.00007F * (down > across ? down : across) ? 0 : 1) * (down > across ? 1 : 2);
  }
};

// One ray through a burst. Outside the planes from `begin` up to `end` it meets no voxel.
struct Ray {
  float column, row, column_step, row_step, length;
  int begin, end;
};

// The rays of one view. Points count from the volume's middle.
struct alignas(16) ViewRays {
  struct ByPixel {
    Triple first, per_u, per_v;
    HST_HD Triple at(float u, float v) const { return first.plus(v, per_v).plus(u, per_u); }
  };
  LocalPose pose;  // Scaled so that a direction is the cross product of the gradients of u and v, times w squared.
  ByPixel origin, direction;
  int axes;  // A bit for each that may be the main axis of a ray.

  static ViewRays of(const Pose& pose, Index rows, Index columns);
  HST_HD bool may_follow(int axis) const { return (axes >> axis & 1) != 0; }

  // It has no steps if it is for a burst across another axis.
  HST_HD Ray ray(const Burst& burst, float u, float v) const {
    const Triple from = origin.at(u, v), to = direction.at(u, v);
    const int down = burst.axis == 0 ? 1 : 0, across = burst.axis == 2 ? 1 : 2;
    const bool is_along = to.main_axis() == burst.axis;
    const float ahead = to.along(burst.axis), per_plane = 1 / (fabsf(ahead) > 1e-12F ? ahead : 1),
                planes = burst.first_plane - from.along(burst.axis);
    const float column_step = to.along(across) * per_plane, row_step = to.along(down) * per_plane;
    const float x = from.along(across) - burst.first_column + planes * column_step,
                y = from.along(down) - burst.first_row + planes * row_step;
    float begin = 0, end = is_along ? static_cast<float>(static_cast<int>(burst.planes.shape.planes)) : 0;
    keep_inside(x, column_step, static_cast<int>(burst.planes.shape.columns), begin, end);
    keep_inside(y, row_step, static_cast<int>(burst.planes.shape.rows), begin, end);
    return {
        x, y, column_step, row_step, to.length() * fabsf(per_plane), static_cast<int>(begin), static_cast<int>(end)};
  }

 private:
  // Narrows the steps to about those at which start + step * slope lies between -1 and `size`.
  HST_HD static void keep_inside(float start, float slope, int size, float& begin, float& end) {
    const float steps = 1 / (fabsf(slope) > 1e-6F ? slope : 1e-6F);
    const float one = (-1.5F - start) * steps, other = (static_cast<float>(size) + 0.5F - start) * steps;
    begin = clamped(one < other ? one : other, begin, end);
    end = clamped((one < other ? other : one) + 1, begin, end);
  }
};

}  // namespace hst
