#include "engine/methods/fbp.hpp"

#include "engine/settings/table.hpp"
#include "filters/base/ranges.hpp"

namespace hst {

Range Fbp::rows_for(const Steps& slices) const {
  if (is_upright()) return {slices.first, slices.last() + 1};
  const auto reach = [&](Index first, Index last) {
    const Plane &bottom = spec_.planes[first], &top = spec_.planes[last];
    return spec_.geometry.about(bottom.axis).reach({spec_.grid, bottom.z, top.z}).rows;
  };
  if (!spec_.is_sweep) return reach(slices.first, slices.last());
  Range rows = reach(slices.first, slices.first);
  for (Index i = 1; i < slices.count; ++i) rows = span_of(rows, reach(slices[i], slices[i]));
  return rows;
}

Approach Fbp::approach(const DeviceInfo& device, Index planes_together, bool in_order) const {
  Approach approach{AngleGroups::in_order(spec_.geometry.count()), BackprojectorSpec{}};
  const std::optional<Orbit> orbit = spec_.geometry.orbit();
  if (!orbit) return approach;
  BackprojectorSpec& projector = *approach.projector =
      choose_projector(device, spec_.wish, is_upright(), planes_together);
  if (projector.projector == Projector::tensor) approach.batch_bytes = 4 * gib;  // It likes long sums.
  if (projector.projector != Projector::texture) return approach;

  approach.least_batch = projector.burst;
  // A member may be off by the angle that moves the slice's edge by the texture unit's own step.
  const double tolerance_deg = degrees(2.0 / 256 / static_cast<double>(spec_.grid.columns));
  if (!in_order && spec_.grid.is_symmetric())
    approach.groups = group_angles(orbit->angles_deg, tolerance_deg, projector.burst);
  projector.symmetry = approach.groups.symmetry;
  return approach;
}

BackprojectorSpec Fbp::projector_for(const Plan& plan) const {
  BackprojectorSpec projector = plan.approach.projector.value();
  projector.projections = {plan.batch_size(), is_upright() ? plan.slab_planes : plan.most_rows.back(),
                           spec_.detector.columns};
  projector.planes = plan.slab_planes;
  return projector;
}

MethodStep Fbp::bind(const Plan& plan, Arena& arena) const {
  const BackprojectorSpec projector = projector_for(plan);
  const BatchFilter filter(arena, spec_.filtering, plan, projector.projections.rows, projector.projections.columns);
  return [this, &plan, filter, driver = ProjectorDriver(arena, spec_.geometry, projector)](const MethodCall& call) {
    const Index row_step = is_upright() ? call.slices.step : 1;
    const View<const float> filtered = filter.apply(call, row_step);
    call.book_time("correct and filter");

    std::vector<Plane> planes(call.slices.count);
    for (Index i = 0; i < call.slices.count; ++i) planes[i] = spec_.planes[call.slices[i]];
    driver.run({filtered, plan.batch(call.batch_number), call.first_row, row_step}, {spec_.grid, planes, call.slab},
               call.batch_number > 0, 1, call.stop);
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
