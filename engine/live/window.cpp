#include "engine/live/window.hpp"

#include <algorithm>

#include "engine/plan/footprint.hpp"
#include "filters/device/copy_view.hpp"
#include "filters/project/reslice.hpp"
#include "filters/project/whole_volumes.hpp"
#include "filters/stages/correct.hpp"
#include "filters/stages/pack.hpp"
#include "filters/stages/resample.hpp"
#include "filters/stages/upright.hpp"

namespace hst {
namespace {

// The columns' margin keeps rows aligned.
constexpr Index row_margin = Reslice<false>::margin, column_margin = 8;

Shape ring_shape(const Job& job, Index capacity) {
  return {job.working.rows + 2 * row_margin, capacity,
          round_up(job.working.columns, column_margin) + 2 * column_margin};
}

Shape batch_shape(const Job& job) { return {LiveWindow::batch_size(job), job.binned.rows, job.binned.columns}; }

Index work_floats(const Job& job) {
  return LiveWindow::batch_size(job) *
         std::max(job.scan.rows * job.scan.columns, job.working.rows * job.working.columns);
}

Index work_bytes(const Job& job) { return 2 * work_floats(job) * bytes_of<float>; }

// The tile is one frame at most, since frames mostly come one by one.
RampSpec ramp_spec(const Job& job) {
  const Settings& settings = job.settings;
  return {{1, job.working.rows, job.working.columns},
          settings.filter,
          settings.cutoff,
          settings.padding,
          settings.fft_layout,
          gpu_ramp_tile_bytes};
}

std::optional<PhaseSpec> phase_spec(const Job& job) {
  if (!job.phase) return std::nullopt;
  return PhaseSpec{*job.phase, batch_shape(job)};
}

}  // namespace

Index LiveWindow::batch_size(const Job& job) {
  return std::clamp<Index>(128 * mib / (job.scan.rows * job.scan.columns * bytes_of<float>), 1, 8);
}

Index LiveWindow::device_bytes(const Job& job, Index capacity) {
  const std::optional<PhaseSpec> phase = phase_spec(job);
  return ring_shape(job, capacity).size() * bytes_of<float> + work_bytes(job) + capacity * bytes_of<ViewDirection> +
         ramp_spec(job).device_bytes() + (phase ? phase->device_bytes() : 0);
}

LiveWindow::LiveWindow(Backend& backend, Job job, Index capacity)
    : backend_(backend),
      job_(std::move(job)),
      center_(job_.binned.axis.center),
      axis_(job_.working.axis),
      ring_(backend.allocate(ring_shape(job_, capacity).size() * bytes_of<float>)),
      work_(backend.allocate(work_bytes(job_))),
      mixes_(backend.upload(std::vector<FlatMix>(batch_size(job_)))),
      replaced_(backend.allocate(bytes_of<Counter>)),
      sights_(backend.allocate(capacity * bytes_of<ViewDirection>)),
      sinograms_(ring_.view<float>(ring_shape(job_, capacity))
                     .planes(Range{0, job_.working.rows}.shifted(row_margin))
                     .columns(Range{0, job_.working.columns}.shifted(column_margin))),
      angles_deg_(capacity),
      cleaning_(backend, job_, work_.view<float>({2, 1, work_floats(job_)}), std::nullopt, phase_spec(job_)),
      ramp_(backend, ramp_spec(job_)),
      result_(backend) {
  backend.zero(ring_.as<void>(), ring_.bytes());
  backend.wait();
}

// From raw values to line integrals.
View<float> LiveWindow::clean(const AnyConstView& frames, const References& references) {
  const Range rows{0, frames.shape.rows}, binned{0, job_.binned.rows};
  const View<float> batch = work_.view<float>(frames.shape);
  visit_type(frames.type, [&]<class Raw>(Raw) {
    backend_.map({Correct<Raw>{batch, frames.as<Raw>(), references.dark(rows), references.beam(rows),
                               mixes_.as<FlatMix>(), job_.settings.input == InputKind::attenuation,
                               cleaning_.leaves_log_to_correction(), rows, replaced_.as<Counter>()}});
  });
  return cleaning_.run(batch, {rows, binned, binned, {0, job_.working.rows}});
}

Index LiveWindow::add(const AnyConstView& frames, std::span<const double> angles_deg, const References& references) {
  backend_.zero(replaced_.as<void>(), bytes_of<Counter>);
  const View<float> batch = clean(frames, references);
  ramp_.apply(batch);
  if (job_.turn) backend_.map({CropToDetector{batch, 0, job_.visible()}});
  for (Index k = 0; k < batch.shape.planes; ++k) {
    const Index slot = added_++ % std::ssize(angles_deg_);
    backend_.map({CopyValues{sinograms_.transposed().planes({slot, slot + 1}), batch.planes({k, k + 1})}});
    angles_deg_[slot] = angles_deg[k];
  }
  return static_cast<Index>(backend_.download(replaced_.as<Counter>(), 1)[0]);
}

void LiveWindow::set_center(double center) {
  center_ = binned_position(center, job_.bin);
  const double moved = center_ - job_.binned.axis.center;
  const Direction roll = Direction::at(job_.settings.roll_deg);
  axis_.center = job_.working.axis.center + roll.across(moved, 0);
  axis_.center_row = job_.working.axis.center_row + roll.along(moved, 0);
}

AngularWeights LiveWindow::angular() const {
  const auto angles = std::span(angles_deg_).first(count());
  return angular_weights(angles, axis_.tilt_deg != 0 && is_full_turn(angles) ? 360 : 180);
}

std::string LiveWindow::doubt(bool is_no_half_acquisition) const {
  if (count() < std::ssize(angles_deg_)) return "";
  if (const double missing = angular().missing_deg; missing > 0)
    return concat("the window of ", count_text(count(), "projection"), " lacks a wedge of ", rounded_text(missing, 1),
                  " degrees, so values are too low; check that it is long enough and that the angles are in degrees");
  const bool full_turn = is_full_turn(angles_deg_), tilted = axis_.tilt_deg != 0;
  if (tilted && !full_turn)
    return "the axis is tilted but the window covers less than a full turn, so slices are distorted";
  const auto columns = static_cast<double>(job_.binned.columns);
  if (!tilted && full_turn && !is_no_half_acquisition && std::abs(center_ - (columns - 1) / 2) > columns / 10)
    return "this looks like a half acquisition: live slices are right only where both half turns overlap";
  return "";
}

// For each slot in use, with the factors for the tilt and the units.
std::vector<float> LiveWindow::weights() const {
  if (count() == 0) return {};
  const AngularWeights found = angular();
  const double factor = std::cos(radians(axis_.tilt_deg)) / voxel_length(job_.scan, job_.settings);
  std::vector<float> weights(count());
  std::transform(found.weights.begin(), found.weights.end(), weights.begin(),
                 [&](double weight) { return static_cast<float>(weight * factor); });
  return weights;
}

View<float> LiveWindow::room_for(View<float> result, Memory memory) {
  return ScratchBuffer::is_needed(backend_, memory) ? result_.room_for(SampleType::float32, result.shape).as<float>()
                                                    : result;
}

Shape LiveWindow::volume_shape(Index bin) const {
  const Index most = std::min({job_.depth, job_.working.rows, job_.binned.columns, Index{64}});
  if (bin < 1 || bin > most) throw UsageError(concat("the volume's bin must be from 1 to ", most, ", not ", bin));
  return {job_.depth / bin, job_.binned.columns / bin, job_.binned.columns / bin};
}

void LiveWindow::slices(std::span<const Cut> cuts, View<float> images, Memory memory) {
  std::vector<ViewDirection> sights;
  for (const float weight : weights()) {
    const Direction direction = Direction::at(angles_deg_[sights.size()]);
    sights.push_back({static_cast<float>(direction.cos), static_cast<float>(direction.sin), weight});
  }
  backend_.copy({sights_.as<ViewDirection>(), sights.data(), std::ssize(sights) * bytes_of<ViewDirection>});

  const auto step = [](const std::array<double, 3>& voxels) {
    return Point{static_cast<float>(voxels[2]), static_cast<float>(-voxels[1]), static_cast<float>(voxels[0])};
  };
  const double middle = (job_.binned.columns - 1) / 2.0;
  const Direction tilt = Direction::at(axis_.tilt_deg);
  const View<float> out = room_for(images, memory);
  for (Index i = 0; i < std::ssize(cuts); ++i) {
    const Cut& cut = cuts[i];
    const auto run = [&]<bool tilted>(std::bool_constant<tilted>) {
      backend_.map({Reslice<tilted>{
          out.planes({i, i + 1}), sinograms_.rows(Range{0, count()}), sights_.as<ViewDirection>(),
          step({cut.origin[0] - (job_.depth - 1) / 2.0, cut.origin[1] - middle, cut.origin[2] - middle}),
          step(cut.down), step(cut.right), static_cast<float>(axis_.center), static_cast<float>(axis_.center_row),
          static_cast<float>(tilt.cos), static_cast<float>(tilt.sin)}});
    };
    axis_.tilt_deg != 0 ? run(std::true_type{}) : run(std::false_type{});
  }
  if (out.data != images.data) result_.download(images);
  backend_.wait();
}

// Binning the filtered projections averages the volume, where a coarse grid alone would alias.
void LiveWindow::volume(Index bin, View<float> values, Memory memory, const Observer& observer) {
  const Index depth = values.shape.planes, side = values.shape.rows, columns = job_.working.columns / bin;
  const View<float> out = room_for(values, memory);
  const Shape frame{1, job_.working.rows / bin, columns};
  // What binning leaves over is dropped at the far end of the volume, which moves its middle.
  const auto shift = [&](Index full) { return static_cast<double>(full % bin) / static_cast<double>(2 * bin); };
  Axis axis{binned_position(axis_.center, bin), binned_position(axis_.center_row, bin), axis_.tilt_deg};
  axis.center_row -= shift(job_.depth) * std::cos(radians(axis.tilt_deg));
  Grid grid = Grid::centred(side);
  grid.left -= shift(job_.binned.columns);
  grid.top += shift(job_.binned.columns);

  const Index at_once = std::min<Index>(work_.bytes() / bytes_of<float> / frame.size(), 256);
  const auto projector = backend_.make_backprojector(
      {Projector::exact, {at_once, frame.rows, columns}, depth, rows_are_planes(axis, frame.rows, depth)});
  const std::vector<Plane> planes = centred_planes(axis, depth);
  const std::vector<float> factors = weights();
  backend_.copy({sights_.as<float>(), factors.data(), std::ssize(factors) * bytes_of<float>});
  if (count() == 0) backend_.map({Reslice<false>{out, sinograms_.rows(Range{})}});  // A sum over nothing.
  for (Index part = 0; part < ceil_div(count(), at_once); ++part) {
    const Range slots = Range{0, count()}.piece(part, at_once);
    const View<float> binned = work_.view<float>({slots.size(), frame.rows, columns});
    backend_.map({Bin{binned, sinograms_.transposed().planes(slots), static_cast<int>(bin)}});
    backend_.map(
        {Unpack{binned.transposed(), binned.transposed(), FftLayout::planar, 1, sights_.as<float>() + slots.begin}});
    projector->run({binned, std::span(angles_deg_).subspan(slots.begin, slots.size()), grid, planes, out, part > 0});
    backend_.wait();
    observer.throw_if_stopped();
  }
  if (out.data != values.data) result_.download(values);
  backend_.wait();
}

}  // namespace hst
