// The last steps of a slice: its mask, and from float32 to the type that it is stored in.
#pragma once

#include "filters/device/pixel_op.hpp"
#include "filters/geometry/axis.hpp"

namespace hst {

// Zero farther from the axis than the radius.
struct MaskSlices {
  View<float> out;
  Grid grid;
  double radius;

  HST_HD auto line(Index plane, Index row) const {
    const double room = radius * radius - grid.y(row) * grid.y(row), half_chord = room < 0 ? -1 : sqrt(room);
    return [values = out.row(plane, row), first = static_cast<int>(ceil(-half_chord - grid.left)),
            last = static_cast<int>(floor(half_chord - grid.left))](int column) {
      return column >= first && column <= last ? values[column] : 0.0F;
    };
  }
};

// Stores (value - offset) / factor, rounded. Values beyond the type's range saturate and are counted.
template <class Stored>
struct Quantize {
  View<Stored> out;
  View<const float> values;
  float offset, inverse_factor;
  Counter* altered;

  HST_HD auto line(Index plane, Index row) const {
    return [from = values.row(plane, row), shift = offset, scale = inverse_factor](int column) {
      const float scaled = (from[column] - shift) * scale;
      if constexpr (std::is_same_v<Stored, Half>) {
        const float kept = clamped(scaled, -65504.0F, 65504.0F);
        return Checked<Half>{Half(kept), kept != scaled};
      } else {
        const float rounded = rintf(scaled), kept = clamped<float>(rounded, 0, static_cast<Stored>(-1));
        return Checked<Stored>{static_cast<Stored>(kept), kept != rounded};
      }
    };
  }
};

using QuantizeOps = PixelOps<MaskSlices, Quantize<std::uint8_t>, Quantize<std::uint16_t>, Quantize<Half>>;

}  // namespace hst
