// Look-up table integration, as every back end runs it. docs/integration.md defines it.
//
// Summing bin by bin would gather pixels from all over a frame. So the table is cut by tiles of the frame: a tile is
// read and corrected once, each of its segments gives a partial sum, and a second stage adds up those of each bin.
#pragma once

#include <cstdint>

#include "filters/device/pixel_op.hpp"
#include "hst/any_view.hpp"
#include "hst/look_up_table.hpp"

namespace hst::integration {

inline constexpr int tile_rows = 32, tile_columns = 64;
inline constexpr int tile_pitch =
    tile_columns + 3;  // A ring's pixels in neighbouring rows then miss each other's banks.
inline constexpr int longest_segment = 128;

// Entries of one bin in one tile.
struct alignas(16) Segment {
  Index first_entry;
  std::int32_t length;
  std::int32_t partial;  // Where its sum goes.
};

struct alignas(16) TableTile {
  std::int32_t top, left;
  std::int32_t first_segment, end_segment;
};

// What a pixel adds to a bin, or what a segment does.
struct alignas(16) Terms {
  float signal, count, norm, variance;
};

// Compensated summation: the rounding error of each addition goes into the next.
template <class Real>
struct KahanSum {
  Real sum{}, excess{};

  HST_HD void add_product(Real first, Real second) {
    const Real term = first * second - excess, next = sum + term;
    excess = (next - sum) - term;
    sum = next;
  }
  HST_HD Real value() const { return sum - excess; }
};

struct Totals {
  double signal = 0, count = 0, norm = 0, variance = 0;

  HST_HD void add(const Terms& terms) {
    signal += terms.signal;
    count += terms.count;
    norm += terms.norm;
    variance += terms.variance;
  }
};

// The values that a detector counts. With others it marks gaps and faulty pixels.
struct CountRange {
  float lowest = -FLT_MAX, highest = FLT_MAX;

  // The highest are the last floats below what the largest 32-bit integers round to.
  static CountRange of(SampleType type, bool negative_is_marked) {
    using enum SampleType;
    const bool is_signed = type == int8 || type == int16 || type == int32 || type == int64;
    return {is_signed && negative_is_marked ? 0 : -FLT_MAX, type == uint32  ? 0x1.fffffep31F
                                                            : type == int32 ? 0x1.fffffep30F
                                                                            : FLT_MAX};
  }
  HST_HD bool contains(float value) const { return (static_cast<int>(value >= lowest) & (value <= highest)) != 0; }
};

struct PixelRule {
  float dummy = NAN, delta_dummy = 0;  // No value is near NaN.
  float dark_variance = 1;             // Of a dark pixel, over its value.
  CountRange counted{};

  // All zero for a pixel that is skipped.
  HST_HD Terms terms(float value, float dark, float norm) const {
    const float signal = value - dark, variance = (value > 1 ? value : 1) + (dark > 0 ? dark * dark_variance : 0);
    const bool is_dummy = fabsf(value - dummy) <= delta_dummy;
    const bool counts = static_cast<int>(is_finite(signal)) & is_finite(variance) & !is_dummy & (norm > 0) &
                        (norm <= FLT_MAX) & counted.contains(value);
    return {counts ? signal : 0, counts ? 1.0F : 0, counts ? norm : 0, counts ? variance : 0};
  }
};

}  // namespace hst::integration

namespace hst {

// All pointers are into the device's memory. An Integrator fills it in.
struct IntegrationJob {
  AnyConstView frames;
  const float *dark, *norm;  // One frame each, without gaps, or null.
  integration::PixelRule rule;
  float empty;  // The result of a bin without pixels.

  Index tile_count, segment_count, bins;
  const integration::TableTile* tiles;
  const integration::Segment* segments;
  const std::uint16_t* places;  // Of each entry's pixel in its tile: row * tile_pitch + column.
  const float* coefficients;
  const std::int32_t* first_partials;  // Of each bin, and the end of the last.

  integration::Terms* partials;  // Scratch, [frame][segment].
  Patterns out;

  HST_HD void store(Index frame, Index bin, const integration::Totals& totals) const {
    const Index at = frame * bins + bin;
    const bool filled = totals.count > 1e-10;
    if (out.merged != nullptr) out.merged[at] = filled ? static_cast<float>(totals.signal / totals.norm) : empty;
    if (out.sum_data != nullptr) out.sum_data[at] = static_cast<float>(totals.signal);
    if (out.sum_count != nullptr) out.sum_count[at] = static_cast<float>(totals.count);
    if (out.errors != nullptr) out.errors[at] = filled ? static_cast<float>(sqrt(totals.variance) / totals.norm) : 0;
  }
};

}  // namespace hst
