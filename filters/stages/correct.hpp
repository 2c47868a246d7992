// From the detector's numbers to line integrals.
#pragma once

#include "filters/device/pixel_op.hpp"

namespace hst {

// One infinity would spoil a whole filtered row.
inline constexpr float min_transmission = 1e-6F, max_transmission = 10;

// A projection's flat lies between those of two series.
struct FlatMix {
  std::int32_t before = 0, after = 0;
  float share_after = 0;
};

// Flat and dark correction, from raw values in their own type. Scans that need none get a dark of 0 and a beam of 1.
template <class Raw>
struct Correct {
  View<float> out;
  View<const Raw> raw;
  View<const float> dark;  // One plane.
  View<const float> beam;  // Flat minus dark, a plane for each series; 0 in all of them for a dead pixel.
  const FlatMix* mixes;    // One for each plane of `raw`.
  bool is_attenuation;     // The values are line integrals already.
  bool take_log;           // Else the result is the transmission.
  Range counted_rows;      // Rows that are corrected twice count once.
  Counter* altered;

  HST_HD auto line(Index plane, Index row) const {
    const FlatMix mix = mixes[plane];
    const Raw* values = raw.row(plane, row);
    const float *darks = dark.row(0, row), *before = beam.row(mix.before, row), *after = beam.row(mix.after, row);
    const float low = is_attenuation ? -FLT_MAX : min_transmission, high = is_attenuation ? FLT_MAX : max_transmission;
    const float empty = is_attenuation ? 0 : 1;
    // Numbers in place of conditions, so that the CPU's loop vectorises.
    const float share_of_log = take_log ? 1 : 0, least_counted_flat = counted_rows.contains(row) ? 0 : INFINITY;
    return [=](int column) {
      const float flat = before[column] + mix.share_after * (after[column] - before[column]);
      const float measured = (static_cast<float>(values[column]) - darks[column]) / flat;
      const float kept = is_finite(measured) ? clamped(measured, low, high) : empty;
      const float value = (1 - share_of_log) * kept -
                          share_of_log * logarithm(clamped<float>(kept, min_transmission, max_transmission));
      // Dead pixels are counted once, from the references.
      return Checked<float>{value, flat > least_counted_flat && kept != measured};
    };
  }
};

// For when stages come between the correction and the logarithm. Their ringing can leave the range again.
struct MinusLog {
  View<float> out;

  HST_HD auto line(Index plane, Index row) const {
    return [values = out.row(plane, row)](int column) {
      return -logarithm(clamped<float>(values[column], min_transmission, max_transmission));
    };
  }
};

using CorrectOps = PixelOps<Correct<std::uint8_t>, Correct<std::int8_t>, Correct<std::uint16_t>, Correct<std::int16_t>,
                            Correct<std::uint32_t>, Correct<std::int32_t>, Correct<std::uint64_t>,
                            Correct<std::int64_t>, Correct<Half>, Correct<float>, Correct<double>, MinusLog>;

}  // namespace hst
