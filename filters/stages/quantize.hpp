// The last steps of a slice: its mask, from float32 to the type that it is stored in, and its rounding.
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

// The largest power of two whose multiples come within `tolerance` of every number. They end in zero bits.
inline double rounding_step(double tolerance) { return std::ldexp(2.0, std::ilogb(tolerance)); }

// To the nearest multiple of such a step. A sample stays as it is if its type cannot hold that.
template <class Stored>
struct Round {
  View<Stored> out;
  float step;

  HST_HD auto line(Index plane, Index row) const {
    return [samples = out.row(plane, row), unit = step, inverse = 1 / step](int column) {
      constexpr float largest = sizeof(Stored) == 4            ? FLT_MAX
                                : std::is_same_v<Stored, Half> ? 65504
                                : sizeof(Stored) == 2          ? 65535
                                                               : 255;
      const float rounded = rintf(static_cast<float>(samples[column]) * inverse) * unit + 0.0F;  // Not -0.
      return fabsf(rounded) <= largest ? static_cast<Stored>(rounded) : samples[column];
    };
  }
};

// Calls `visitor` with a value of a volume's type.
template <class Visitor>
void visit_volume_type(SampleType type, const Visitor& visitor) {
  if (type == SampleType::float32) visitor(float{});
  if (type == SampleType::float16) visitor(Half{});
  if (type == SampleType::uint16) visitor(std::uint16_t{});
  if (type == SampleType::uint8) visitor(std::uint8_t{});
}

using QuantizeOps = PixelOps<MaskSlices, Quantize<std::uint8_t>, Quantize<std::uint16_t>, Quantize<Half>,
                             Round<std::uint8_t>, Round<std::uint16_t>, Round<Half>, Round<float>>;

}  // namespace hst
