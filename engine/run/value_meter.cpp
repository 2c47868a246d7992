#include "engine/run/value_meter.hpp"

#include <algorithm>
#include <numbers>

#include "filters/base/quantile.hpp"
#include "filters/base/ranges.hpp"
#include "filters/stages/quantize.hpp"

namespace hst {
namespace {

// Up to eight, side by side or apart, in the square within a slice's circle. Beyond it fewer views leave less noise.
std::vector<Range> patches_along(Index length) {
  constexpr Index side = 32, most = 8;
  const Range inner = Range{0, length}.widened(-length * 3 / 20);
  std::vector<Range> patches;
  for (const Index middle : spread_over(inner, std::clamp<Index>(inner.size() / side, 1, most)))
    patches.push_back(Range{middle, middle}.widened(side / 2).within(inner));
  return patches;
}

}  // namespace

ValueMeter::ValueMeter(const Steps& slices, bool is_for_range)
    : is_for_range_(is_for_range), skip_(ceil_div(slices.count, is_for_range ? 32 : 8)) {
  const Index count = ceil_div(slices.count, skip_);
  slices_ = {slices[(slices.count - 1 - (count - 1) * skip_) / 2], count, slices.step * skip_};
}

Inspector::Look ValueMeter::bind(const Shape& largest, Arena& arena) {
  return [this, backend = arena.backend(), results = arena.take<Statistics>(largest.planes).data](
             View<const float> slab, Range) {
    backend->statistics(slab, results);
    for (const Statistics& plane : backend->download(results, slab.shape.planes)) total_.merge(plane);
    for (Index plane = 0; plane < slab.shape.planes; ++plane) measure_noise(*backend, slab.planes({plane, plane + 1}));
  };
}

// The median step between neighbours hardly notices edges.
void ValueMeter::measure_noise(Backend& backend, View<const float> slice) {
  constexpr float median_of_normal = 0.6745F;
  const Index width = slice.shape.columns;
  for (const Range rows : patches_along(slice.shape.rows)) {
    const std::vector<float> band = backend.download(slice.row(0, rows.begin), rows.size() * width);
    for (const Range columns : patches_along(width)) {
      std::vector<float> steps;
      for (Index row = 0; row < rows.size(); ++row)
        for (Index at = row * width + columns.begin; at + 1 < row * width + columns.end; ++at)
          steps.push_back(std::abs(band[at + 1] - band[at]));
      // A mask or a solver may have left nothing but zeros.
      if (const float step = steps.empty() ? 0 : median_of(steps); step > 0)
        patch_noises_.push_back(step / median_of_normal / std::numbers::sqrt2_v<float>);
    }
  }
}

Interval ValueMeter::range() const {
  if (total_.finite == 0) return {0, 1};
  if (total_.max - total_.min < 1e-30F) return {total_.min, total_.min + std::max(1.0F, std::abs(total_.min))};
  // The slices between may reach a little further.
  const double allowance = skip_ > 1 ? (double{total_.max} - total_.min) / 20 : 0;
  return {total_.min - allowance, total_.max + allowance};
}

ValueMeter::Rounding ValueMeter::below_noise() const {
  // Rounding within t adds t^2 / 3 to the variance.
  constexpr double share_of_noise = 0.245, share_of_range = 1e-5;
  // Fine structure passes for noise, so the quieter patches count.
  const double noise = patch_noises_.empty() ? 0 : quantile_of(patch_noises_, 0.25);
  const double least = total_.finite > 0 ? share_of_range * (double{total_.max} - total_.min) : 0;
  const double allowed = std::min(std::max(share_of_noise * noise, least), 1e12);
  // --compress takes no smaller number.
  return {allowed < 2e-12 ? 0 : rounding_step(allowed) / 2,
          share_of_noise * noise > least ? std::optional(noise) : std::nullopt};
}

}  // namespace hst
