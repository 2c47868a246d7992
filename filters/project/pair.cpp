#include "filters/project/pair.hpp"

#include <algorithm>
#include <bit>

#include "filters/device/copy_view.hpp"
#include "filters/project/joseph_ops.hpp"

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

template <class Entry, class Make>
Allocation<const Entry> table_by_view(Arena& arena, const Geometry& geometry, const Make& entry_of) {
  return arena.upload<Entry>(geometry.count(), [&] {
    std::vector<Entry> table(geometry.count());
    for (Index view = 0; view < geometry.count(); ++view) table[view] = entry_of(geometry.pose(view));
    return table;
  });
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
  if (by_bursts) {
    // Only a steep tilt has rays that run along the slices' axis.
    const bool is_flat = !textured && std::abs(spec_.detector.axis.tilt_deg) < 35;
    const Index plane =
        (side + staged_border) * ((is_flat ? slab_planes_ : std::max(side, slab_planes_)) + staged_border);
    if (plane > INT32_MAX)
      throw UsageError(concat("a volume of ", shape_text(spec_.volume()), " is too large for this projector"));
    burst_ = std::min(burst_of(arena.machine(), plane, on_gpu ? 256 : 32), side);
    if (!textured) staged_ = arena.take<float>(burst_ * plane);
    arena.reserve_on_host(projections.planes * bytes_of<int>);
    crossings_ = table_by_view<Crossing>(arena, spec_.geometry, [&](const Pose& pose) {
      axes_.push_back(crossing_of(pose).axis);
      return crossing_of(pose);
    });
  }
  if (textured || !by_bursts) {
    const ForwardSpec own{
        spec_.projector, spec_.detector, spec_.geometry.orbit().value().angles_deg, side, slab_planes_,
        burst_,          spec_.portable};
    forward_ = arena.adopt<ForwardProjector>(own.footprint(),
                                             [&](Backend& backend) { return backend.make_forward_projector(own); });
  }

  if (spec_.upright || !spec_.matched) {
    BackprojectorSpec own{textured && spec_.upright ? Projector::exact : spec_.projector,
                          {batch_size_, projections.rows, projections.columns},
                          slab_planes_,
                          spec_.upright,
                          spec_.portable};
    own.burst = burst_of(arena.machine(), frame, own.burst);
    own.joseph = spec_.upright;
    backprojector_ = arena.adopt<Backprojector>(own.footprint(on_gpu),
                                                [&](Backend& backend) { return backend.make_backprojector(own); });
  } else {
    shadows_ = table_by_view<Shadow>(arena, spec_.geometry, [&](const Pose& pose) {
      taps_ = std::max(taps_, shadow_of(pose).taps());
      return shadow_of(pose);
    });
  }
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
  const Axis& axis = spec_.detector.axis;
  const std::span<const int> axes = std::span(axes_).subspan(part.first_view, projections.shape.planes);
  for (int along = 0; along < 3; ++along) {
    // From the first projection with this axis to the last.
    const Range views{std::find(axes.begin(), axes.end(), along) - axes.begin(),
                      axes.rend() - std::find(axes.rbegin(), axes.rend(), along)};
    if (views.empty()) continue;
    const Crossing* crossings = crossings_.data + part.first_view + views.begin;
    const auto center = static_cast<float>(axis.center),
               center_row = static_cast<float>(spec_.upright ? 0 : axis.center_row);
    for (const Burst& burst : bursts_of(volume, z_of(part.first_slice), along, burst_)) {
      if (part.stop.stop_requested()) return;
      if (forward_ != nullptr) {
        forward_->run({volume, projections.planes(views), part.stop, crossings, burst, center, center_row});
        continue;
      }
      const auto [planes, rows, columns] = burst.planes.shape;
      const View<float> staged = staged_.view({planes, rows + staged_border, columns + staged_border});
      backend_->map({StageBurst{staged, burst}});
      backend_->map({AddRays{projections.planes(views), crossings, burst, staged, center, center_row}});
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
  if (backprojector_ == nullptr) return gather(projections, volume, part);
  const Axis axis = spec_.upright ? Axis{spec_.detector.axis.center} : spec_.detector.axis;
  std::vector<Plane> planes(volume.shape.planes);
  for (Index i = 0; i < volume.shape.planes; ++i) planes[i] = {axis, z_of(part.first_slice) + static_cast<double>(i)};
  backprojector_->run({projections,
                       spec_.geometry.orbit()->angles_deg.subspan(part.first_view, projections.shape.planes),
                       Grid::centred(spec_.side), planes, volume, part.first_view > 0, 1, part.stop});
}

void ProjectorPair::gather(View<const float> projections, View<float> volume, const Part& part) const {
  const Axis& axis = spec_.detector.axis;
  for (Index first = 0; first < projections.shape.planes && !part.stop.stop_requested(); first += views_a_gather) {
    const auto run = [&]<int taps>() {
      backend_->map({GatherShadows<taps>{
          volume, projections.planes(Range{first, projections.shape.planes}.piece(0, views_a_gather)),
          shadows_.data + part.first_view + first, static_cast<float>(z_of(part.first_slice)),
          static_cast<float>(axis.center), static_cast<float>(axis.center_row), part.first_view + first > 0}});
    };
    taps_ == 2 ? run.operator()<2>() : run.operator()<3>();
  }
}

}  // namespace hst
