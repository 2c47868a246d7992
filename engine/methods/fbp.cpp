#include "engine/methods/fbp.hpp"

#include "engine/settings/table.hpp"
#include "filters/base/ranges.hpp"

namespace hst {

MethodTraits Fbp::traits() const {
  return {.rows = spec_.grid.rows,
          .columns = spec_.grid.columns,
          .planes_are_rows = planes_are_rows(),
          .planes_share_rows = spec_.is_sweep,
          .follows_helix = spec_.window.has_value()};
}

template <class Visit>
void Fbp::for_each_box(const Steps& slices, const Visit& visit) const {
  for (Index i = 0; i < (spec_.is_sweep ? slices.count : 1); ++i) {
    const Plane &bottom = spec_.planes[slices[i]], &top = spec_.is_sweep ? bottom : spec_.planes[slices.last()];
    visit(spec_.geometry.about(bottom.axis), Box{spec_.grid, bottom.z, top.z});
  }
}

Range Fbp::rows_in(const Steps& slices, Range positions) const {
  if (planes_are_rows()) return {slices.first, slices.last() + 1};
  Range rows{spec_.detector.rows, 0};
  for_each_box(slices, [&](const Geometry& geometry, const Box& box) {
    rows = span_of(rows, geometry.rows_reached(box, positions));
  });
  return rows;
}

bool Fbp::needs(const Steps& slices, Range positions) const {
  if (!spec_.window) return true;
  bool is_seen = false;
  for_each_box(
      slices, [&](const Geometry& geometry, const Box& box) { is_seen = is_seen || geometry.reaches(box, positions); });
  return is_seen;
}

Approach Fbp::approach(const DeviceInfo& device, Index planes_together, bool in_order) const {
  Approach approach{AngleGroups::in_order(spec_.geometry.count())};
  BackprojectorSpec& projector =
      approach.projector.emplace(choose_projector(device, spec_.wish, is_upright(), planes_together));
  if (projector.projector == Projector::tensor) approach.batch_bytes = 4 * gib;  // It likes long sums.
  // At either end of its projections, a slab wastes part of a batch.
  if (const Geometry& helix = spec_.geometry; spec_.window)
    approach.most_batch = std::max<Index>(
        std::llround(helix.count() * spec_.detector.rows / (4 * helix.turns() * std::abs(helix.axis().pitch))), 16);
  if (projector.projector != Projector::texture) return approach;

  approach.least_batch = projector.burst;
  if (!in_order && spec_.geometry.is_circle() && spec_.grid.is_symmetric())
    approach.groups =
        group_angles(spec_.geometry.angles_deg(), texel_tolerance_deg(spec_.grid.columns), projector.burst);
  projector.symmetry = approach.groups.symmetry;
  return approach;
}

BackprojectorSpec Fbp::projector_for(const Plan& plan) const {
  BackprojectorSpec projector = plan.approach.projector.value();
  projector.projections = {plan.batch_size(), planes_are_rows() ? plan.slab_planes : plan.most_rows.back(),
                           spec_.detector.columns};
  projector.planes = plan.slab_planes;
  return projector;
}

MethodStep Fbp::bind(const Plan& plan, Arena& arena) const {
  const BackprojectorSpec projector = projector_for(plan);
  const BatchFilter filter(arena, spec_.filtering, plan, projector.projections.rows, projector.projections.columns);
  return [this, &plan, filter,
          driver = ProjectorDriver(arena, spec_.geometry, projector, spec_.window)](const MethodCall& call) {
    const Index row_step = planes_are_rows() ? call.slices.step : 1;
    const View<const float> filtered = filter.apply(call, row_step);
    call.book_time("correct and filter");

    std::vector<Plane> planes(call.slices.count);
    for (Index i = 0; i < call.slices.count; ++i) planes[i] = spec_.planes[call.slices[i]];
    driver.run({filtered, plan.batch(call.batch_number), call.first_row, row_step}, {spec_.grid, planes, call.slab},
               call.batch_number > call.first_batch, 1, call.stop);
    call.book_time("backproject");
  };
}

std::string Fbp::text(const Plan& plan) const {
  const BackprojectorSpec projector = projector_for(plan);
  std::string text = concat("filtered backprojection\nprojector: ", name_of(projector.projector));
  if (const int members = projector.symmetry.members; projector.projector == Projector::texture)
    text +=
        concat(", ", count_text(members, "projection"), " a texel, bursts of ", projector.texture_layers() * members);
  return text;
}

}  // namespace hst
