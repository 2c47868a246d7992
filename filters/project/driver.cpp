#include "filters/project/driver.hpp"

#include <algorithm>

#include "filters/project/by_poses.hpp"

namespace hst {
namespace {

Projector projector_for(const DeviceInfo& device, const ProjectorWish& wish, bool upright, Index slices) {
  const Projector asked = wish.projector;
  const bool has_tensor_cores = device.compute_capability >= 80;
  if (!device.is_gpu && (asked == Projector::tensor || asked == Projector::texture))
    throw UsageError(concat("--projector ", asked == Projector::tensor ? "tensor" : "texture",
                            " needs a GPU; the CPU has only the exact projector"));
  if (asked == Projector::tensor && !upright)
    throw UsageError(
        "--projector tensor needs each slice to be a row, so it cannot do a tilted axis or a sweep; use texture or "
        "exact");
  if (asked == Projector::tensor && !has_tensor_cores)
    throw UsageError(concat("--projector tensor needs compute capability 8.0, which ", device.model, " lacks"));
  if (asked != Projector::automatic) return asked;
  if (device.is_gpu && (!upright || wish.burst)) return Projector::texture;
  // The tensor projector computes its weights for any number of slices, and that costs more than these few.
  return has_tensor_cores && slices > 4 ? Projector::tensor : Projector::exact;
}

}  // namespace

BackprojectorSpec choose_projector(const DeviceInfo& device, const ProjectorWish& wish, bool upright, Index slices) {
  BackprojectorSpec spec{.projector = projector_for(device, wish, upright, slices), .upright = upright};
  spec.burst = wish.burst.value_or(spec.burst);
  return spec;
}

ProjectorDriver::ProjectorDriver(Arena& arena, Geometry geometry, const BackprojectorSpec& spec)
    : backend_(arena.backend()), geometry_(std::move(geometry)) {
  if (geometry_.orbit())
    projector_ = arena.adopt<Backprojector>(spec.footprint(arena.machine().device.is_gpu),
                                            [&](Backend& backend) { return backend.make_backprojector(spec); });
  else
    poses_ = arena.take<Pose>(spec.projections.planes);
}

void ProjectorDriver::run(const ProjectionBatch& batch, const PlaneStack& stack, bool cumulate, float scaling,
                          const std::stop_token& stop) const {
  const std::optional<Orbit> orbit = geometry_.orbit();
  if (!orbit) return run_by_poses(batch, stack, cumulate, scaling);
  std::vector<double> angles(batch.positions.size());
  std::transform(batch.positions.begin(), batch.positions.end(), angles.begin(),
                 [&](Index position) { return position == AngleGroups::absent ? 0 : orbit->angles_deg[position]; });

  // Projectors count rows from the first that they are given.
  View<const float> projections = batch.values;
  std::vector<Plane> planes(stack.planes.begin(), stack.planes.end());
  for (Plane& plane : planes) plane.axis.center_row -= static_cast<double>(batch.first_row);
  if (projector_->spec().upright) {
    const auto row_of = [&](const Plane& plane) { return (plane.axis.center_row + plane.z) / batch.row_step; };
    const auto first = static_cast<Index>(row_of(planes.front()));
    projections = projections.rows(Range{first, first + std::ssize(planes)}.within({0, projections.shape.rows}));
    for (Plane& plane : planes) {
      plane.z = row_of(plane) - static_cast<double>(first);
      plane.axis.center_row = 0;
    }
  }
  projector_->run({projections, angles, stack.grid, planes, stack.values, cumulate, scaling, stop});
}

void ProjectorDriver::run_by_poses(const ProjectionBatch& batch, const PlaneStack& stack, bool cumulate,
                                   float scaling) const {
  std::vector<Pose> poses(batch.positions.size());
  std::transform(batch.positions.begin(), batch.positions.end(), poses.begin(),
                 [&](Index position) { return geometry_.pose(position); });
  backend_->copy({poses_.view({1, 1, std::ssize(poses)}).data, poses.data(), std::ssize(poses) * bytes_of<Pose>});
  for (Index i = 0; i < std::ssize(stack.planes); ++i)
    backend_->map({BackprojectByPoses{stack.values.planes({i, i + 1}), batch.values, batch.first_row, poses_.data,
                                      stack.grid, stack.planes[i].z, scaling * stack.planes[i].weight, cumulate}});
}

}  // namespace hst
