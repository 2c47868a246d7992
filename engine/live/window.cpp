#include "engine/live/window.hpp"

#include <algorithm>

#include "filters/base/ranges.hpp"
#include "filters/device/copy_view.hpp"
#include "filters/project/driver.hpp"
#include "filters/stages/binning.hpp"
#include "filters/stages/pack.hpp"

namespace hst {
namespace {

// The columns' margin keeps rows aligned.
constexpr Index row_margin = Reslice<false>::margin, column_margin = 8;

Shape ring_shape(const Detector& detector, Index capacity) {
  return {detector.rows + 2 * row_margin, capacity, round_up(detector.columns, column_margin) + 2 * column_margin};
}

std::vector<Index> sizes_of(const ChainRows& rows) {
  std::vector<Index> sizes(rows.size());
  std::transform(rows.begin(), rows.end(), sizes.begin(), [](Range some) { return some.size(); });
  return sizes;
}

// For a request of a volume: the spec's projections and planes at a time.
struct VolumeTools {
  VolumeTools(Arena& arena, const Geometry& geometry, const BackprojectorSpec& spec, Index relayed_floats)
      : binned(arena.take<float>(spec.projections.size())),
        relayed(arena.take<float>(spec.planes * relayed_floats)),
        projector(arena, geometry, spec) {}

  Allocation<float> binned, relayed;
  ProjectorDriver projector;
};

}  // namespace

Index LiveWindow::batch_size(const LiveJob& job) {
  return std::clamp<Index>(128 * mib / (job.detector.rows * job.detector.columns * bytes_of<float>), 1, 8);
}

LiveWindow::LiveWindow(Arena& arena, const LiveJob& job, Index capacity)
    : backend_(arena.backend()),
      job_(job),
      capacity_(capacity),
      center_(job.chain.binned().axis.center),
      axis_(job.chain.output().axis),
      rows_(job.chain.rows_behind({0, job.chain.output().rows})),
      chain_(arena, job.chain, batch_size(job), sizes_of(rows_)),
      // One frame at a time, since frames mostly come one by one.
      filter_(arena, job.filter, {1, job.chain.output().rows, job.chain.output().columns},
              ProjectionFilter::Pairs::within_projections),
      ring_(arena.take_zeros<float>(ring_shape(job.chain.output(), capacity).size())),
      mixes_(arena.upload<FlatMix>(batch_size(job), [&] { return std::vector<FlatMix>(batch_size(job)); }).data),
      directions_(arena.take<ViewDirection>(capacity).data),
      angles_deg_(arena.take_on_host<double>(capacity).data) {}

View<float> LiveWindow::sinograms() const {
  const Detector& detector = job_.chain.output();
  return ring_.view(ring_shape(detector, capacity_))
      .planes(Range{0, detector.rows}.shifted(row_margin))
      .columns(Range{0, detector.columns}.shifted(column_margin));
}

Index LiveWindow::add(const AnyConstView& frames, std::span<const double> angles_deg, const References& references) {
  const Range raw = rows_.front();
  const View<float> batch =
      filter_.apply(chain_.run(references.batch_of(rows_in(frames, raw), raw, mixes_, raw), rows_), 0);
  for (Index k = 0; k < batch.shape.planes; ++k) {
    const Index slot = added_++ % capacity_;
    backend_->map({CopyValues{sinograms().transposed().planes({slot, slot + 1}), batch.planes({k, k + 1})}});
    angles_deg_[slot] = job_.sense * angles_deg[k];
  }
  return chain_.replaced_values();
}

void LiveWindow::set_center(double center) {
  const Axis &binned = job_.chain.binned().axis, &last = job_.chain.output().axis;
  const double moved = binned_position(center, job_.bin) - binned.center;
  if (is_widened() && moved != 0)
    throw UsageError(
        "a half acquisition keeps its centre, which has set its weights and its width; make a new live engine");
  center_ = binned_position(center, job_.bin);
  const Direction roll = Direction::at(binned.roll_deg);
  axis_.center = last.center + roll.across(moved, 0);
  axis_.center_row = last.center_row + roll.along(moved, 0);
}

AngularWeights LiveWindow::angular() const {
  return angular_weights(angles_deg(), is_widened() || (!axis_.is_level() && is_full_turn(angles_deg())) ? 360 : 180);
}

std::string LiveWindow::doubt() const {
  if (count() < capacity_) return "";
  const bool full_turn = is_full_turn(angles_deg()), tilted = axis_.tilt_deg != 0;
  if (is_widened() && !full_turn)
    return concat("a half acquisition needs a full turn, and the window of ", count_text(count(), "projection"),
                  " covers less");
  if (const double missing = angular().missing_deg; missing > 0)
    return concat("the window of ", count_text(count(), "projection"), " lacks a wedge of ", rounded_text(missing, 1),
                  " degrees, so values are too low; check that it is long enough and that the angles are in degrees");
  if (axis_.vergence != 0 && !full_turn)
    return "the window covers less than a full turn of a cone, so slices are only approximate";
  if (tilted && !full_turn)
    return "the axis is tilted but the window covers less than a full turn, so slices are distorted";
  if (!tilted && full_turn && job_.half_acquisition == HalfAcquisition::automatic &&
      is_far_off_middle(center_, job_.chain.binned().columns))
    return "this looks like a half acquisition: slices are right only where both half turns overlap, unless you set "
           "half-acquisition on";
  return "";
}

// For each slot in use, with the factors for the tilt and the units.
std::vector<float> LiveWindow::weights() const {
  if (count() == 0) return {};
  const AngularWeights found = angular();
  const double factor = std::cos(radians(axis_.tilt_deg)) / job_.voxel_length;
  std::vector<float> weights(count());
  std::transform(found.weights.begin(), found.weights.end(), weights.begin(),
                 [&](double weight) { return static_cast<float>(weight * factor); });
  return weights;
}

Shape LiveWindow::volume_shape(Index bin) const {
  const Index most = std::min({job_.depth, job_.chain.output().rows, job_.grid.rows, job_.grid.columns, Index{64}});
  if (bin < 1 || bin > most) throw UsageError(concat("the volume's bin must be from 1 to ", most, ", not ", bin));
  return {job_.depth / bin, job_.grid.rows / bin, job_.grid.columns / bin};
}

void LiveWindow::slices(std::span<const Cut> cuts, View<float> images, Memory memory, const Machine& spare) {
  std::vector<ViewDirection> directions;
  for (const float weight : weights()) {
    const Direction direction = Direction::at(angles_deg_[directions.size()]);
    directions.push_back({static_cast<float>(direction.cos), static_cast<float>(direction.sin), weight});
  }
  backend_->copy({directions_, directions.data(), std::ssize(directions) * bytes_of<ViewDirection>});

  const auto step = [](const std::array<double, 3>& voxels) {
    return Point{static_cast<float>(voxels[2]), static_cast<float>(-voxels[1]), static_cast<float>(voxels[0])};
  };
  const Direction tilt = Direction::at(axis_.tilt_deg);
  // On their way to the host, images of any usual size fit the chain's memory.
  const bool is_relayed = ScratchBuffer::is_needed(*backend_, memory);
  const Shape shape{1, images.shape.rows, images.shape.columns};
  Arena request(spare, backend_);
  const Allocation<float> room =
      is_relayed && shape.size() > chain_.work().count ? request.take<float>(shape.size()) : chain_.work();
  for (Index i = 0; i < std::ssize(cuts); ++i) {
    const Cut& cut = cuts[i];
    const View<float> image = images.planes({i, i + 1}), out = is_relayed ? room.view(shape) : image;
    const auto run = [&]<bool tilted>(std::bool_constant<tilted>) {
      backend_->map({Reslice<tilted>{
          out, sinograms().rows(Range{0, count()}), directions_,
          step({cut.origin[0] - (job_.depth - 1) / 2.0, cut.origin[1] - job_.grid.top, cut.origin[2] + job_.grid.left}),
          step(cut.down), step(cut.right), static_cast<float>(axis_.center), static_cast<float>(axis_.center_row),
          static_cast<float>(tilt.cos), static_cast<float>(tilt.sin), static_cast<float>(axis_.vergence)}});
    };
    !axis_.is_level() ? run(std::true_type{}) : run(std::false_type{});
    if (is_relayed) copy_view(*backend_, image, out);
  }
  backend_->wait();
}

// Binning the filtered projections averages the volume, where a coarse grid alone would alias.
void LiveWindow::volume(Index bin, View<float> values, Memory memory, const Machine& spare, const Observer& observer) {
  const Index depth = values.shape.planes, rows = values.shape.rows, columns = values.shape.columns;
  const Detector& fine = job_.chain.output();
  Detector detector = Binning(bin).output({fine.rows, fine.columns, axis_});
  // What binning leaves over is dropped at the far end of the volume, which moves its middle.
  const double lowered = static_cast<double>(job_.depth % bin) / static_cast<double>(2 * bin);
  if (axis_.is_orbit()) detector.axis.center_row -= lowered * std::cos(radians(axis_.tilt_deg));
  const Grid grid{rows, columns, -binned_position(-job_.grid.left, bin), binned_position(job_.grid.top, bin)};
  const Geometry geometry(detector, {angles_deg().begin(), angles_deg().end()});
  std::vector<Plane> planes = centred_planes(detector.axis, depth);
  for (Plane& plane : planes) plane.z -= axis_.is_orbit() ? 0 : lowered;

  // Each part of the projections touches every plane once more, and each part of the planes bins them again.
  const Index relayed_floats = ScratchBuffer::is_needed(*backend_, memory) ? rows * columns : 0;
  const auto spec_of = [&](Index projections, Index some_planes) {
    return BackprojectorSpec{Projector::exact,
                             {projections, detector.rows, detector.columns},
                             some_planes,
                             rows_are_planes(detector, depth)};
  };
  const auto fits = [&](Index projections, Index some_planes) {
    return spare.fits(footprint_of<VolumeTools>(spare, geometry, spec_of(projections, some_planes), relayed_floats));
  };
  const Index wanted = std::min({count(), Index{256}, 2 * batch_size(job_) * bin * bin});
  const Index at_once = largest_where(1, wanted, [&](Index projections) { return fits(projections, 1); });
  const Index slab_planes = largest_where(1, depth, [&](Index some_planes) { return fits(at_once, some_planes); });
  Arena request(spare, backend_);
  const VolumeTools tools(request, geometry, spec_of(at_once, slab_planes), relayed_floats);

  const std::vector<float> factors = weights();
  auto* on_device = reinterpret_cast<float*>(directions_);
  backend_->copy({on_device, factors.data(), std::ssize(factors) * bytes_of<float>});
  for (Index slab = 0; slab < ceil_div(depth, slab_planes); ++slab) {
    const Range some = Range{0, depth}.piece(slab, slab_planes);
    const View<float> out = relayed_floats > 0 ? tools.relayed.view({some.size(), rows, columns}) : values.planes(some);
    if (count() == 0) backend_->map({Reslice<false>{out, sinograms().rows(Range{})}});  // A sum over nothing.
    for (Index part = 0; part < ceil_div(count(), at_once); ++part) {
      const Range slots = Range{0, count()}.piece(part, at_once);
      const View<float> binned = tools.binned.view({slots.size(), detector.rows, detector.columns});
      backend_->map({Bin{binned, sinograms().transposed().planes(slots), static_cast<int>(bin)}});
      backend_->map({Unpack{binned.transposed(), binned.transposed(), FftLayout::planar, 1, on_device + slots.begin}});
      tools.projector.run({binned, positions_in(slots)},
                          {grid, std::span(planes).subspan(some.begin, some.size()), out}, part > 0);
      backend_->wait();
      observer.throw_if_stopped();
    }
    if (relayed_floats > 0) copy_view(*backend_, values.planes(some), out);
  }
  backend_->wait();
}

}  // namespace hst
