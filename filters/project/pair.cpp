#include "filters/project/pair.hpp"

#include <algorithm>
#include <bit>

#include "filters/base/ranges.hpp"
#include "filters/device/copy_view.hpp"
#include "filters/project/fill.hpp"
#include "filters/project/joseph_ops.hpp"
#include "filters/project/pick_members.hpp"
#include "filters/project/shadow_ops.hpp"

namespace hst {
namespace {

// The transpose takes this many projections at a time: they stay in the cache, and the sums' rounding small.
constexpr Index views_a_gather = 64;

// Its length changes the rounding, so it should not follow every change of the free memory.
Index burst_of(const Machine& machine, Index plane_floats, Index most) {
  const Index bytes = std::min(machine.device_budget() / 32, gib);
  return static_cast<Index>(
      std::bit_floor<std::uint64_t>(std::clamp<Index>(bytes / (plane_floats * bytes_of<float>), 1, most)));
}

}  // namespace

ProjectorPair::ProjectorPair(Arena& arena, PairSpec spec)
    : backend_(arena.backend()),
      spec_(std::move(spec)),
      slab_planes_(spec_.depth),
      batch_size_(spec_.geometry.count()) {
  const bool on_gpu = arena.machine().device.is_gpu;
  const Shape projections = spec_.projections();
  const Index side = spec_.side, frame = projections.rows * projections.columns;
  if (spec_.relay_bytes > 0) {
    slab_planes_ = std::clamp<Index>(spec_.relay_bytes / (side * side * bytes_of<float>), 1, slab_planes_);
    batch_size_ = std::clamp<Index>(spec_.relay_bytes / (frame * bytes_of<float>), 1, batch_size_);
    slab_ = arena.take<float>(slab_planes_ * side * side);
    batch_ = arena.take<float>(batch_size_ * frame);
  }

  const bool textured = spec_.projector == Projector::texture;
  const bool by_bursts = !spec_.upright || (on_gpu && spec_.projector != Projector::tensor);
  if (by_bursts) plan_bursts(arena);
  if (textured || !by_bursts) {
    const ForwardSpec own{spec_.projector, spec_.detector,  spec_.geometry.angles_deg(), side, slab_planes_, burst_,
                          spec_.portable,  groups_.symmetry};
    forward_ = arena.adopt<ForwardProjector>(own.footprint(),
                                             [&](Backend& backend) { return backend.make_forward_projector(own); });
  }
  if (!spec_.upright && spec_.matched) {
    if (frame > INT32_MAX)
      throw UsageError(concat("projections of ", shape_text(projections), " are too large for this projector"));
    picked_ = arena.take<float>(std::min(burst_of(arena.machine(), frame, views_a_gather), batch_size_) * frame);
    return;
  }

  BackprojectorSpec own{textured && spec_.upright ? Projector::exact : spec_.projector,
                        {batch_size_, projections.rows, projections.columns},
                        slab_planes_,
                        spec_.upright,
                        spec_.portable};
  own.burst = burst_of(arena.machine(), frame, own.burst);
  own.joseph = spec_.upright;
  if (own.symmetry = groups_.symmetry; members_.count > 0) {
    own.projections.planes = own.burst = std::clamp<Index>(own.burst, own.symmetry.members, members_.count);
    picked_ = arena.take<float>(own.projections.size());
  }
  backprojector_.emplace(arena, spec_.geometry, own);
}

void ProjectorPair::plan_bursts(Arena& arena) {
  const bool textured = spec_.projector == Projector::texture;
  const Index side = spec_.side, count = spec_.geometry.count();
  groups_ = textured && spec_.geometry.is_circle() && !spec_.upright && spec_.relay_bytes == 0
                ? group_angles(spec_.geometry.angles_deg(), texel_tolerance_deg(side), 4)
                : AngleGroups::in_order(count);
  const int members = groups_.symmetry.members;
  const auto table_of = [&](const std::vector<Index>& views, Index step) {
    return arena.upload<ViewRays>(std::ssize(views) / step, [&] {
      std::vector<ViewRays> table(views.size() / step);
      for (Index i = 0; i < std::ssize(table); ++i) table[i] = rays_of(views[i * step]);
      return table;
    });
  };
  first_rays_ = rays_ = table_of(positions_in({0, count}), 1);
  if (members > 1) {
    first_rays_ = table_of(groups_.members, members);
    members_ = arena.upload<Index>(std::ssize(groups_.members), [&] { return groups_.members; });
  }
  for (Index view = 0; view < count; ++view) axes_.push_back(rays_of(view).axes);
  arena.reserve_on_host(count * (bytes_of<ViewRays> + 3 * bytes_of<Index>));

  // Only a steep tilt has rays that run along the slices' axis.
  const bool is_flat = !textured && std::ranges::none_of(axes_, [](int axes) { return (axes & 1) != 0; });
  const Index plane =
      (side + staged_border) * ((is_flat ? slab_planes_ : std::max(side, slab_planes_)) + staged_border);
  if (plane > INT32_MAX || (textured && slab_planes_ > BackprojectorSpec{}.max_texture_side))
    throw UsageError(concat("a volume of ", shape_text(spec_.volume()), " is too large for this projector"));
  burst_ = std::min(
      burst_of(arena.machine(), members > 1 ? 2 * plane : plane, arena.machine().device.is_gpu ? 256 : 32), side);
  if (!textured) staged_ = arena.take<float>(burst_ * plane);
}

ViewRays ProjectorPair::rays_of(Index view) const {
  const Pose pose = spec_.geometry.pose(view).from_pixel(0, spec_.upright ? spec_.detector.axis.center_row : 0);
  return ViewRays::of(pose, spec_.projections().rows, spec_.detector.columns);
}

// Upright slices count from the first, as do their rows.
double ProjectorPair::z_of(Index slice) const { return spec_.upright ? 0 : slice - (spec_.depth - 1) / 2.0; }

void ProjectorPair::forward(View<const float> volume, View<float> projections, const std::stop_token& stop) const {
  if (burst_ == 0) return forward_->run({volume, projections, stop});
  if (slab_.count == 0) {
    backend_->map({Fill{projections, 0}});
    return add_rays(volume, projections, {0, 0, stop});
  }
  for (Range views{0, 0}; views.end < projections.shape.planes;) {
    views = {views.end, std::min(views.end + batch_size_, projections.shape.planes)};
    const View<float> batch = batch_.view(projections.planes(views).shape);
    backend_->map({Fill{batch, 0}});
    for (Index first = 0; first < spec_.depth; first += slab_planes_) {
      const View<const float> slices = volume.planes(Range{first, spec_.depth}.piece(0, slab_planes_));
      copy_view(*backend_, slab_.view(slices.shape), slices);
      add_rays(slab_.view(slices.shape), batch, {first, views.begin, stop});
    }
    copy_view(*backend_, projections.planes(views), batch);
  }
}

void ProjectorPair::add_rays(View<const float> volume, View<float> projections, const Part& part) const {
  const bool is_grouped = members_.count > 0;
  bool is_first = true;
  for (int along = 0; along < 3; ++along) {
    const Range groups = trimmed({0, is_grouped ? groups_.count() : projections.shape.planes}, [&](Index group) {
      return (axes_[groups_.members[(part.first_view + group) * groups_.symmetry.members]] >> along & 1) != 0;
    });
    if (groups.empty()) continue;
    const ViewRays* rays = first_rays_.data + part.first_view + groups.begin;
    for (const Burst& burst : bursts_of(volume, z_of(part.first_slice), along, burst_)) {
      if (part.stop.stop_requested()) return;
      if (forward_ != nullptr) {
        forward_->run({volume, is_grouped ? projections : projections.planes(groups), part.stop, burst, groups.size(),
                       rays, is_grouped ? members_.data + groups.begin * groups_.symmetry.members : nullptr,
                       std::exchange(is_first, false)});
        continue;
      }
      const auto [planes, rows, columns] = burst.planes.shape;
      const View<float> staged = staged_.view({planes, rows + staged_border, columns + staged_border});
      backend_->map({StageBurst{staged, burst}});
      backend_->map({AddRays{projections.planes(groups), rays, burst, staged}});
    }
  }
}

void ProjectorPair::adjoint(View<const float> projections, View<float> volume, const std::stop_token& stop) const {
  if (slab_.count == 0) return add_transpose(projections, volume, {0, 0, stop});
  for (Index first = 0; first < spec_.depth; first += slab_planes_) {
    const View<float> slices = volume.planes(Range{first, spec_.depth}.piece(0, slab_planes_));
    for (Index view = 0; view < projections.shape.planes; view += batch_size_) {
      const View<const float> some = projections.planes(Range{view, projections.shape.planes}.piece(0, batch_size_));
      copy_view(*backend_, batch_.view(some.shape), some);
      add_transpose(batch_.view(some.shape), slab_.view(slices.shape), {first, view, stop});
    }
    copy_view(*backend_, slices, slab_.view(slices.shape));
  }
}

// The first projections set the volume.
void ProjectorPair::add_transpose(View<const float> projections, View<float> volume, const Part& part) const {
  if (!backprojector_) return gather(projections, volume, part);
  const Axis axis = spec_.upright ? Axis{spec_.detector.axis.center} : spec_.detector.axis;
  std::vector<Plane> planes(volume.shape.planes);
  for (Index i = 0; i < volume.shape.planes; ++i) planes[i] = {axis, z_of(part.first_slice) + static_cast<double>(i)};
  const PlaneStack stack{Grid::centred(spec_.side), planes, volume};
  if (members_.count > 0) return add_groups(projections, stack, part.stop);
  backprojector_->run({projections, positions_in(Range{0, projections.shape.planes}.shifted(part.first_view))}, stack,
                      part.first_view > 0, 1, part.stop);
}

void ProjectorPair::add_groups(View<const float> projections, const PlaneStack& stack,
                               const std::stop_token& stop) const {
  const Index rows = projections.shape.rows, columns = projections.shape.columns;
  const Index members = groups_.symmetry.members, together = picked_.count / (members * rows * columns);
  for (Index number = 0; number < ceil_div(groups_.count(), together); ++number) {
    const Range some = Range{0, groups_.count()}.piece(number, together);
    const View<float> picked = picked_.view({members * some.size(), rows, columns});
    backend_->map({PickMembers{picked, projections, members_.data + some.begin * members, members}});
    backprojector_->run({picked, groups_.by_member(some)}, stack, number > 0, 1, stop);
  }
}

void ProjectorPair::gather(View<const float> projections, View<float> volume, const Part& part) const {
  if (part.first_view == 0) backend_->map({Fill{volume, 0}});
  const double first_z = z_of(part.first_slice);
  const auto planes_below = [&](double z) {
    return static_cast<Index>(clamped<double>(std::ceil(z - first_z), 0, volume.shape.planes));
  };
  const Index together = picked_.count / (projections.shape.rows * projections.shape.columns);
  for (Index first = 0; first < projections.shape.planes && !part.stop.stop_requested(); first += together) {
    const Range views = Range{first, projections.shape.planes}.piece(0, together);
    Box seen{Grid::centred(spec_.side), INFINITY, -INFINITY};
    for (Index view = views.begin; view < views.end; ++view)
      add_heights_seen(seen, spec_.geometry.pose(part.first_view + view), projections.shape.rows);
    const Range planes{planes_below(seen.bottom), planes_below(seen.top)};
    const auto add = [&]<int axis>() {
      const Range some = trimmed(views, [&](Index view) { return (axes_[part.first_view + view] >> axis & 1) != 0; });
      if (some.empty()) return;
      const View<float> weighted = picked_.view(projections.planes(some).shape);
      const ViewRays* rays = rays_.data + part.first_view + some.begin;
      backend_->map({WeighForAxis{weighted, projections.planes(some), rays, axis}});
      backend_->map({GatherShadows<axis>{volume.planes(planes), weighted, rays,
                                         static_cast<float>(first_z + static_cast<double>(planes.begin))}});
    };
    add.operator()<0>();
    add.operator()<1>();
    add.operator()<2>();
  }
}

}  // namespace hst
