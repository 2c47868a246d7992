// From the detector's numbers to line integrals.
#pragma once

#include "filters/device/markers.hpp"
#include "filters/device/pixel_op.hpp"

namespace hst {

// One infinity would spoil a whole filtered row.
inline constexpr float min_transmission = 1e-6F, max_transmission = 10;

// How far a good neighbour may be from a bad pixel. The widest gaps between a detector's modules have 38 pixels.
inline constexpr int fill_reach = 64;

// So many photons do not fall to none by chance, nor does a detector's blur allow it within a few pixels.
inline constexpr float surely_lit_counts = 25;
inline constexpr int widest_dropout = 4;

// A projection's flat lies between those of two series, and grows with the beam.
struct FlatMix {
  std::int32_t before = 0, after = 0;
  float share_after = 0, gain = 1;
};

// What the values are. Only counts have markers and a floor.
enum class Mending { none, values, counts };

// One row of a projection with its references.
template <class Raw>
struct RawRow {
  const Raw* values;
  const float *darks, *before, *after;
  FlatMix mix;
  int columns;
  bool is_attenuation;
  Mending mending;

  HST_HD float flat(int column) const {
    return mix.gain * (before[column] + mix.share_after * (after[column] - before[column]));
  }
  HST_HD float signal(int column) const { return static_cast<float>(values[column]) - darks[column]; }
  HST_HD float measured(int column) const { return signal(column) / flat(column); }

  // Whether measured() needs nothing more, as for nearly all pixels. It has no branch, so that a loop vectorises.
  HST_HD bool is_plain(int column) const {
    const bool counts = mending == Mending::counts;
    const float least_signal = counts && std::is_integral_v<Raw> ? 0.5F : -INFINITY;
    return static_cast<bool>(int{measured(column) >= low()} & int{measured(column) <= high()} &
                             int{signal(column) >= least_signal} & ~(int{counts} & int{is_marker(values[column])}));
  }

  // For the others.
  HST_HD float mended(int column) const {
    if (mending == Mending::none)
      return is_finite(measured(column)) ? clamped(measured(column), low(), high()) : empty();
    if (!is_sound(column))
      return between(column, nearest(column, -1, fill_reach, false), nearest(column, 1, fill_reach, false));
    if (!is_attenuation && signal(column) <= 0) {
      const int left = nearest(column, -1, widest_dropout, true), right = nearest(column, 1, widest_dropout, true);
      // The detector's edge bounds a dropout too.
      const int width = (right < 0 ? columns : right) - left - 1;
      if (width <= widest_dropout && width < columns && (left < 0 || is_lit(left)) && (right < 0 || is_lit(right)))
        return between(column, left, right);
    }
    return floored(column);
  }

  HST_HD float low() const { return is_attenuation ? -FLT_MAX : min_transmission; }
  HST_HD float high() const { return is_attenuation ? FLT_MAX : max_transmission; }
  HST_HD float empty() const { return is_attenuation ? 0 : 1; }

  HST_HD bool is_sound(int column) const {
    return is_finite(measured(column)) && !(mending == Mending::counts && is_marker(values[column]));
  }
  // Floats with flats near 1 were scaled, and count nothing.
  HST_HD bool is_counted(int column) const {
    return mending == Mending::counts && (std::is_integral_v<Raw> || flat(column) >= 4);
  }
  HST_HD bool is_lit(int column) const {
    return is_counted(column) ? signal(column) > surely_lit_counts : measured(column) > 0.01F;
  }
  HST_HD float floored(int column) const {
    const bool is_too_low = std::is_integral_v<Raw> ? signal(column) < 0.5F : signal(column) <= 0;
    return clamped(is_counted(column) && is_too_low ? 0.5F / flat(column) : measured(column), low(), high());
  }

  // The next sound column on one side, or -1.
  HST_HD int nearest(int column, int step, int reach, bool with_signal) const {
    for (int at = column + step; reach > 0 && at >= 0 && at < columns; at += step, --reach)
      if (is_sound(at) && (!with_signal || signal(at) > 0)) return at;
    return -1;
  }
  HST_HD float between(int column, int left, int right) const {
    if (left < 0 || right < 0) return left == right ? empty() : floored(left < 0 ? right : left);
    const float from = floored(left);
    return from + (floored(right) - from) * static_cast<float>(column - left) / static_cast<float>(right - left);
  }
};

// Flat and dark correction, from raw values in their own type. Scans that need none get a dark of 0 and a beam of 1.
template <class Raw>
struct Correct {
  View<float> out;
  View<const Raw> raw;
  View<const float> dark;  // One plane.
  View<const float> beam;  // Flat minus dark, a plane for each series; 0 in all of them for a bad pixel.
  const FlatMix* mixes;    // One for each plane of `raw`.
  bool is_attenuation;     // The values are line integrals already.
  bool take_log;           // Else the result is the transmission.
  Range counted_rows;      // Rows that are corrected twice count once.
  Counter* altered;
  Mending mending = Mending::none;

  HST_HD RawRow<Raw> raw_row(Index plane, Index row) const {
    const FlatMix mix = mixes[plane];
    return {raw.row(plane, row),
            dark.row(0, row),
            beam.row(mix.before, row),
            beam.row(mix.after, row),
            mix,
            static_cast<int>(out.shape.columns),
            is_attenuation,
            mending};
  }

  HST_HD auto line(Index plane, Index row) const {
    return [from = raw_row(plane, row), with_log = take_log, counts = counted_rows.contains(row)](int column) {
      const bool is_plain = from.is_plain(column);
      const float kept = is_plain ? from.measured(column) : from.mended(column);
      // Bad pixels are counted once, from the references.
      return Checked<float>{with_log ? -logarithm(kept) : kept, !is_plain && counts && from.flat(column) > 0};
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
