// From float32 to the types that volumes are stored in.
#pragma once

#include "filters/device/pixel_op.hpp"

namespace hst {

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

using QuantizeOps = PixelOps<Quantize<std::uint8_t>, Quantize<std::uint16_t>, Quantize<Half>>;

}  // namespace hst
