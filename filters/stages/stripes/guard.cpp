#include "filters/stages/stripes/guard.hpp"

#include <algorithm>

#include "filters/stages/stripes/guard_ops.hpp"
#include "filters/stages/stripes/profiles.hpp"

namespace hst {
namespace {

constexpr auto trait_rows = static_cast<Index>(Trait::count);

// The traits, the verdicts and the scales.
Shape verdict_shape(const Shape& sinograms) {
  return {sinograms.planes, trait_rows + 2, std::max<Index>(sinograms.columns, 2)};
}

}  // namespace

SampleGuard::SampleGuard(Arena& arena, const Shape& largest, const Axis& axis, bool is_attenuation, bool restores)
    : backend_(arena.backend()),
      axis_(axis),
      is_attenuation_(is_attenuation),
      restores_(restores),
      groups_(std::clamp<Index>(largest.rows / 12, 1, 32)),
      before_(arena.take<float>(largest.planes * groups_ * largest.columns)),
      after_(arena.take<float>(before_.count)),
      wide_(arena.take<float>(before_.count)),
      small_(arena.take<float>(verdict_shape(largest).size())) {}

View<float> SampleGuard::groups_of(View<const float> sinograms, const Allocation<float>& room) const {
  const View<float> groups = room.view({sinograms.shape.planes, groups_, sinograms.shape.columns});
  average_groups(*backend_, sinograms, groups, is_attenuation_);
  return groups;
}

void SampleGuard::look_before(View<const float> sinograms) const { groups_of(sinograms, before_); }

void SampleGuard::look_after(View<float> sinograms, Index first_row, Counter* harmed) const {
  const View<const float> left = groups_of(sinograms, after_);
  const View<float> removed = before_.view(left.shape), wide = wide_.view(left.shape);
  backend_->map({RemovedAttenuation{removed, left}});
  backend_->median({View<const float>(removed), wide, {.rows = 1, .columns = 5, .edges = Edges::reflect}});

  const View<float> small = small_.view(verdict_shape(sinograms.shape));
  const View<float> traits = small.rows(Range{0, trait_rows}).columns({0, left.shape.columns});
  const View<float> verdicts = small.rows(Range{trait_rows, trait_rows + 1}).columns({0, left.shape.columns});
  const View<float> scales = small.rows(Range{trait_rows + 1, trait_rows + 2}).columns({0, 2});
  const GuardAxis axis = GuardAxis::of(axis_, first_row);
  backend_->map({ColumnTraits{traits, removed, wide, left}});
  backend_->map({ChangeScales{scales, traits}});
  backend_->map({JudgeChanges{verdicts, wide, traits, scales, axis, restores_, harmed}});
  if (!restores_) return;
  backend_->map({SampleShare{wide, removed, traits, verdicts, axis, is_attenuation_}});
  backend_->map({ApplyShares{sinograms, wide, is_attenuation_}});
}

}  // namespace hst
