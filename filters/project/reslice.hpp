// Backprojection onto one flat cut in any orientation.
#pragma once

#include "filters/device/pixel_op.hpp"

namespace hst {

// One projection's direction and weight.
struct alignas(16) ViewDirection {
  float cos, sin, weight;
};

struct Point {
  float x, y, z;
};

// In a level beam, a pixel meets the same detector row in every projection.
template <bool tilted>
struct Reslice {
  static constexpr Index margin = 2;

  View<float> out;  // One plane.
  // Filtered, as [row][projection][column], with a margin of zeros around the rows and the columns.
  View<const float> sinograms;
  const ViewDirection* sights;
  Point origin, down, right;
  float center, center_row, tilt_cos, tilt_sin, vergence;

  HST_HD auto line(Index /*plane*/, Index row) const {
    const auto i = static_cast<float>(row);
    const Point first{origin.x + i * down.x, origin.y + i * down.y, origin.z + i * down.z};
    return [this, first](int column) {
      const auto j = static_cast<float>(column);
      return sum_at({first.x + j * right.x, first.y + j * right.y, first.z + j * right.z});
    };
  }

 private:
  // Positions off the detector move into the margin, so that the loop has no branch.
  struct Between {
    int before;
    float share;

    HST_HD Between(float position, float count) {
      const float kept = fminf(fmaxf(position, -1), count), whole = floorf(kept);
      before = static_cast<int>(whole);
      share = kept - whole;
    }
    HST_HD float of(const float* values) const {
      return values[before] + share * (values[before + 1] - values[before]);
    }
  };

  template <bool two_rows>
  HST_HD float sum_over_sights(const Point& at, float height) const {
    const auto rows = static_cast<float>(sinograms.shape.planes), columns = static_cast<float>(sinograms.shape.columns);
    const int count = static_cast<int>(sinograms.shape.rows);
    const Between level(height, rows);
    const float* projection = sinograms.row(tilted ? 0 : level.before, 0);
    float sum = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 4
#endif
    for (int k = 0; k < count; ++k, projection += sinograms.row_stride) {
      const ViewDirection sight = sights[k];
      const float along = at.y * sight.cos - at.x * sight.sin, w = 1 + vergence * (along * tilt_cos - at.z * tilt_sin);
      // A cut may pass the source.
      const float scale = !tilted || vergence == 0 ? 1 : w > 0.01F ? 1 / w : 0;
      const Between u(center + scale * (at.x * sight.cos + at.y * sight.sin), columns);
      const Between v = tilted ? Between(center_row + scale * (at.z * tilt_cos + tilt_sin * along), rows) : level;
      const float* upper = tilted ? projection + v.before * sinograms.plane_stride : projection;
      float value = u.of(upper);
      if constexpr (two_rows) value += v.share * (u.of(upper + sinograms.plane_stride) - value);
      sum += sight.weight * scale * scale * value;
    }
    return sum;
  }

  HST_HD float sum_at(const Point& at) const {
    const float height = center_row + at.z * tilt_cos;
    if constexpr (!tilted)
      if (height == floorf(height)) return sum_over_sights<false>(at, height);
    return sum_over_sights<true>(at, height);
  }
};

using ResliceOps = PixelOps<Reslice<false>, Reslice<true>>;

}  // namespace hst
