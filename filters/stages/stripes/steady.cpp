#include "filters/stages/stripes/steady.hpp"

#include <algorithm>

#include "filters/stages/pack.hpp"
#include "filters/stages/stripes/profiles.hpp"
#include "filters/stages/stripes/vo_ops.hpp"

namespace hst {
namespace {

constexpr auto steady_rows = static_cast<Index>(Steady::count);

}  // namespace

SteadyRemover::SteadyRemover(Arena& arena, const StripeSpec& spec, const Axis& axis)
    : backend_(arena.backend()),
      spec_(spec),
      axis_(axis),
      group_count_(std::clamp<Index>(spec.largest.rows / 8, 1, most_steady_groups)),
      before_(arena.take<float>(spec.largest.planes * group_count_ * spec.largest.columns)),
      after_(arena.take<float>(before_.count)),
      steady_(arena.take<float>(spec.largest.planes * steady_rows * spec.largest.columns)),
      scales_(arena.take<float>(spec.largest.planes)) {
  for (Allocation<float>& own : rooms_) own = arena.take<float>(before_.count);
}

View<float> SteadyRemover::steady() const {
  return steady_.view({groups_.shape.planes, steady_rows, groups_.shape.columns});
}

void SteadyRemover::apply(View<float> sinograms, Index first_row, Range wanted) {
  groups_ = after_.view({sinograms.shape.planes, group_count_, sinograms.shape.columns});
  mirror_ = GuardAxis::of(axis_, first_row);
  const View<float> before = before_.view(groups_.shape);
  average_groups(*backend_, sinograms, before, spec_.is_attenuation);
  bridge_lifeless(sinograms, before);
  backend_->map({CopyValues{groups_, before}});

  bridge_outliers(spec_.narrow_window(7, 6));
  bridge_outliers(spec_.wide_window(61, 4));
  level_with_neighbours();
  level_bands();

  backend_->map({MendingShare{groups_, before, spec_.is_attenuation}});
  backend_->map({ApplyShares{sinograms.planes(wanted), groups_.planes(wanted), spec_.is_attenuation}});
}

void SteadyRemover::bridge_lifeless(View<float> sinograms, View<float> groups) const {
  const View<float> own = steady(Steady::part), far = steady(Steady::size), near = steady(Steady::spread);
  const View<float> flags = steady(Steady::flag);
  backend_->map({SumFluctuation{room(0), sinograms}});
  backend_->map({SumRows{own, room(0), 1}});
  median_along_rows(*backend_, own, far, spec_.wide_window(61, 4));
  median_along_rows(*backend_, own, near, 5);
  backend_->map({FlagLifeless{flags, own, far, near, groups}});
  // In place, since only columns that stay as they are get read.
  for (const View<float>& values : {sinograms, groups}) backend_->map({BridgeColumns{values, values, flags}});
}

void SteadyRemover::measure(View<const float> changes) const {
  backend_->map({SteadyParts{steady(Steady::part), changes, steady().row_stride}});
  sort_profiles(*backend_, steady(Steady::size), steady(Steady::sorted), steady(Steady::ranks),
                steady(Steady::scratch));
}

void SteadyRemover::blur(View<float> values, View<float> spare, int widest_step) const {
  for (int step = 1; step <= widest_step; step *= 2) {
    backend_->map({SmoothColumns{spare, values, step, {6.0F / 16, 4.0F / 16, 1.0F / 16, 0, 0}}});
    backend_->map({CopyValues{values, spare}});
  }
}

void SteadyRemover::bridge_outliers(int window) const {
  const View<float> changes = room(0), usual = room(1);
  // On a slope a median follows every stripe, so the slope goes first.
  median_along_rows(*backend_, groups_, usual, window, Edges::nearest);
  blur(usual, changes, window / 12);
  backend_->map({Difference{changes, groups_, usual}});
  median_along_rows(*backend_, changes, usual, window, Edges::nearest);
  backend_->map({Difference{changes, changes, usual}});
  measure(changes);

  const auto signal_to_noise = static_cast<float>(spec_.tuning.snr.value_or(4));
  backend_->map(
      {JudgeOutliers{steady(Steady::verdict), steady(), groups_, mirror_, std::max(window / 4, 5), signal_to_noise}});
  backend_->map({WidenOutliers{steady(Steady::flag), steady(), mirror_, window / 12}});
  backend_->map({BridgeColumns{usual, groups_, steady(Steady::flag)}});
  backend_->map({Difference{changes, groups_, usual}});
  // A stripe changes slowly. What passes behind it stays.
  const int groups = static_cast<int>(group_count_ / 4 | 1);
  backend_->median({View<const float>(changes), usual, {.rows = groups, .columns = 1}});
  backend_->map({Difference{groups_, groups_, usual}});
}

void SteadyRemover::take_out(View<const float> band, int step, bool is_first) const {
  const View<float> scales = scales_.view({groups_.shape.planes, 1, 1}), stripes = steady(Steady::flag);
  measure(band);
  backend_->map({BandScale{scales, steady(), is_first}});
  backend_->map({JudgeBand{steady(Steady::verdict), steady(), scales, mirror_, step}});
  backend_->map({BandStripes{stripes, steady(), scales, step}});
  backend_->map({Difference{groups_, groups_, {stripes.data, groups_.shape, stripes.plane_stride, 0}}});
}

void SteadyRemover::level_with_neighbours() const {
  const View<float> detail = room(0), band = room(1);
  backend_->map({CopyValues{detail, groups_}});
  blur(detail, band, 8);
  backend_->map({Difference{detail, groups_, detail}});
  backend_->map({DifferFromNeighbours{band, detail}});
  take_out(band, 1, true);
}

void SteadyRemover::level_bands() const {
  View<float> fine = room(0), coarse = room(1);
  const View<float> band = room(2);
  const std::optional<Index> given = spec_.tuning.wide_width;
  const Index widest_step = std::max<Index>(given ? *given / 4 : std::min<Index>(groups_.shape.columns / 60, 16), 1);
  backend_->map({CopyValues{fine, groups_}});
  for (int step = 1; step <= widest_step; step *= 2) {
    // These weights keep a parabola, such as the top of a cylinder.
    backend_->map(
        {SmoothColumns{coarse, fine, step, {122.0F / 256, 72.0F / 256, 4.0F / 256, -8.0F / 256, -1.0F / 256}}});
    backend_->map({Difference{band, fine, coarse}});
    take_out(band, step, step == 1);
    std::swap(fine, coarse);
  }
}

}  // namespace hst
