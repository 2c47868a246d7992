#include "filters/project/driver.hpp"

#include <algorithm>

#include "filters/project/fill.hpp"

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
        "--projector tensor needs each slice to be a row, so it cannot do a tilted axis, a cone or a sweep, or solve "
        "for a helix; use texture or exact");
  if (asked == Projector::tensor && !has_tensor_cores)
    throw UsageError(concat("--projector tensor needs compute capability 8.0, which ", device.model, " lacks"));
  if (asked != Projector::automatic) return asked;
  if (device.is_gpu && (!upright || wish.burst)) return Projector::texture;
  // The tensor projector computes its weights for any number of slices, and that costs more than these few.
  return has_tensor_cores && slices > 4 ? Projector::tensor : Projector::exact;
}

bool continues(const Plane& plane, const Plane& next) { return next.axis == plane.axis && next.z > plane.z; }

}  // namespace

BackprojectorSpec choose_projector(const DeviceInfo& device, const ProjectorWish& wish, bool upright, Index slices) {
  BackprojectorSpec spec{.projector = projector_for(device, wish, upright, slices), .upright = upright};
  spec.burst = wish.burst.value_or(spec.burst);
  return spec;
}

ProjectorDriver::ProjectorDriver(Arena& arena, Geometry geometry, BackprojectorSpec spec,
                                 const std::optional<TurnWindow>& window)
    : backend_(arena.backend()), geometry_(std::move(geometry)), window_(window) {
  spec.by_poses = !geometry_.is_orbit() && !spec.upright;
  if (spec.upright && window) {
    spec.projections.rows = spec.planes;
    unwound_ = arena.take<float>(spec.projections.size());
    lifts_ = arena.take<LiftedView>(spec.projections.planes);
  }
  if (spec.by_poses) arena.reserve_on_host(spec.projections.planes * bytes_of<PosedView>);
  projector_ = arena.adopt<Backprojector>(spec.footprint(arena.machine().device.is_gpu),
                                          [&](Backend& backend) { return backend.make_backprojector(spec); });
}

void ProjectorDriver::run(const ProjectionBatch& batch, const PlaneStack& stack, bool cumulate, float scaling,
                          const std::stop_token& stop) const {
  Backprojection job{batch.values, {}, stack.grid, stack.planes, stack.values, cumulate, scaling, stop};
  if (unwound_.count > 0) return run_unwound(batch, job);
  if (!projector_->spec().by_poses) return run_orbit(batch, job);
  for (Range same{0, 0}; same.end < std::ssize(stack.planes);) {
    same = {same.end, same.end + 1};
    while (same.end < std::ssize(stack.planes) && continues(stack.planes[same.end - 1], stack.planes[same.end]))
      ++same.end;
    job.planes = stack.planes.subspan(same.begin, same.size());
    job.volume = stack.values.planes(same);
    run_by_poses(batch, job);
  }
}

void ProjectorDriver::run_orbit(const ProjectionBatch& batch, Backprojection job) const {
  std::vector<double> angles(batch.positions.size());
  std::transform(batch.positions.begin(), batch.positions.end(), angles.begin(), [&](Index position) {
    return position == AngleGroups::absent ? 0 : geometry_.angles_deg()[position];
  });

  // Projectors count rows from the first that they are given.
  std::vector<Plane> planes(job.planes.begin(), job.planes.end());
  for (Plane& plane : planes) plane.axis.center_row -= static_cast<double>(batch.first_row);
  if (projector_->spec().upright) {
    const auto row_of = [&](const Plane& plane) { return (plane.axis.center_row + plane.z) / batch.row_step; };
    const auto first = static_cast<Index>(row_of(planes.front()));
    job.projections = batch.values.rows(Range{first, first + std::ssize(planes)}.within({0, batch.values.shape.rows}));
    for (Plane& plane : planes) {
      plane.z = row_of(plane) - static_cast<double>(first);
      plane.axis.center_row = 0;
    }
  }
  job.angles_deg = angles;
  job.planes = planes;
  projector_->run(job);
}

void ProjectorDriver::run_unwound(const ProjectionBatch& batch, Backprojection job) const {
  const Plane &first = job.planes.front(), &second = job.planes[std::min<std::size_t>(1, job.planes.size() - 1)];
  std::vector<LiftedView> views;
  for (const Index position : batch.positions) {
    const double angle = geometry_.angles_deg()[position];
    views.push_back({first.axis.center_row + first.z + geometry_.lift_at(angle) - static_cast<double>(batch.first_row),
                     static_cast<float>(geometry_.turn_at(angle))});
  }
  backend_->copy({lifts_.view({1, 1, std::ssize(views)}).data, views.data(), std::ssize(views) * bytes_of<LiftedView>});
  const View<float> rows = unwound_.view({std::ssize(views), std::ssize(job.planes), batch.values.shape.columns});
  backend_->map({Unwind{rows, batch.values, lifts_.data, second.z - first.z,
                        geometry_.sharing(window_.value(), {}, batch.first_row)}});

  std::vector<Plane> planes;
  for (const Plane& plane : job.planes)
    planes.push_back({{plane.axis.center}, static_cast<double>(planes.size()), plane.weight});
  job.planes = planes;
  run_orbit({rows, batch.positions}, job);
}

void ProjectorDriver::run_by_poses(const ProjectionBatch& batch, Backprojection job) const {
  const Geometry geometry = geometry_.about(job.planes.front().axis);
  std::vector<PosedView> views(batch.positions.size());
  std::transform(batch.positions.begin(), batch.positions.end(), views.begin(), [&](Index position) {
    if (position == AngleGroups::absent) return PosedView{};
    return PosedView{geometry.pose(position).from_pixel(0, static_cast<double>(batch.first_row)),
                     window_ ? static_cast<float>(geometry.turn_at(geometry.angles_deg()[position])) : 0};
  });
  job.views = views;
  if (geometry.is_circle()) return projector_->run(job);

  // A few projections see only a few planes of a long helix.
  constexpr Index views_together = 256;
  if (window_)
    job.sharing = geometry.sharing(*window_, {job.grid, job.planes.front().z, job.planes.back().z}, batch.first_row);
  if (!std::exchange(job.cumulate, true)) backend_->map({Fill{job.volume, 0}});
  for (Index number = 0; number < ceil_div(std::ssize(views), views_together); ++number) {
    const Range some = Range{0, std::ssize(views)}.piece(number, views_together);
    Backprojection part = job;
    part.views = job.views.subspan(some.begin, some.size());
    part.projections = batch.values.planes(some);
    Box seen{job.grid, INFINITY, -INFINITY};
    for (const PosedView& view : part.views) add_heights_seen(seen, view.pose, batch.values.shape.rows);
    const auto planes_below = [&](double z) {
      return std::ranges::lower_bound(job.planes, z, {}, &Plane::z) - job.planes.begin();
    };
    const Range planes{planes_below(seen.bottom), planes_below(seen.top)};
    if (planes.empty()) continue;
    part.planes = job.planes.subspan(planes.begin, planes.size());
    part.volume = job.volume.planes(planes);
    projector_->run(part);
  }
}

}  // namespace hst
