#include "engine/api/arrays.hpp"

#include <algorithm>
#include <cmath>

#include "filters/device/copy_view.hpp"

namespace hst {
namespace {

bool is_given(const AnyConstView& frames) { return frames.data != nullptr || frames.shape.planes != 0; }

}  // namespace

ScanInfo describe(const Scan& scan) {
  check_array("projections", scan.projections);
  const auto [count, rows, columns] = scan.projections.shape;
  check_angles(scan.angles_deg, count);
  for (const auto& [name, frames] : {std::pair{"flats", scan.flats}, {"darks", scan.darks}}) {
    if (!is_given(frames)) continue;
    check_array(name, frames);
    check_shape(name, frames.shape, {frames.shape.planes, rows, columns});
  }
  ScanInfo info{
      "the scan", count, rows, columns, scan.projections.type, {scan.angles_deg.begin(), scan.angles_deg.end()}};
  if (is_given(scan.flats)) info.flats = {{scan.flats.shape.planes, -0.5}};
  if (!scan.flat_series.empty()) info.flats.assign(scan.flat_series.begin(), scan.flat_series.end());
  double before = -INFINITY;
  for (const FlatSeries& series : info.flats) {
    if (series.frames < 1 || !std::isfinite(series.position) || series.position <= before || !(series.exposure > 0) ||
        !std::isfinite(series.exposure))
      throw UsageError(
          "flats: each series needs frames, an exposure above 0, and a later position than the one before");
    before = series.position;
  }
  if (info.flat_frames() != scan.flats.shape.planes)
    throw UsageError(concat("flats: the series have ", count_text(info.flat_frames(), "frame"), ", but the array ",
                            scan.flats.shape.planes));
  info.darks = scan.darks.shape.planes;
  return info;
}

void SharedCopier::copy(const AnyView& to, const AnyConstView& from, Memory memory) const {
  if (memory == Memory::host) return copy_on_host(to, from);
  const std::lock_guard lock(mutex_);
  copy_view(*queue_, to, from);
  queue_->wait();
}

ArraySource::ArraySource(EngineState& state, const Scan& scan)
    : info_(describe(scan)),
      scan_(scan),
      memory_(state.admit("projections", scan.projections)),
      copier_(state.backend()) {
  for (const auto& [name, frames] : {std::pair{"flats", &scan_.flats}, {"darks", &scan_.darks}}) {
    if (!is_given(*frames) || state.admit(name, *frames) == Memory::host) continue;
    references_.push_back(state.backend().allocate_staging(frames->shape.size() * sample_bytes(frames->type)));
    const AnyView on_host(references_.back().as<void>(), frames->type, frames->shape);
    copier_.copy(on_host, *frames, Memory::device);
    *frames = read_only(on_host);
  }
}

void ArraySource::read(std::span<const Index> projections, Range rows, std::span<std::byte> out) const {
  const AnyView to(out.data(), info_.type, {std::ssize(projections), rows.size(), info_.columns});
  // Each copy from a GPU is a wait, so projections at even steps share one.
  for (Range run{0, 0}; run.end < std::ssize(projections);) {
    run = {run.end, run.end + 1};
    const Index step = run.end < std::ssize(projections) ? projections[run.end] - projections[run.begin] : 0;
    // CUDA limits a copy's pitch.
    const bool joins = step > 0 && step * std::abs(scan_.projections.plane_stride) * sample_bytes(info_.type) < gib;
    while (joins && run.end < std::ssize(projections) && projections[run.end] - projections[run.end - 1] == step)
      ++run.end;
    AnyConstView from = rows_in(scan_.projections.planes(Range{0, run.size()}.shifted(projections[run.begin])), rows);
    from.plane_stride *= run.size() > 1 ? step : 1;
    copier_.copy(to.planes(run), from, memory_);
  }
}

void ArraySource::read_reference(Reference kind, Index frame, Range rows, std::span<float> out) const {
  to_floats(rows_in((kind == Reference::flat ? scan_.flats : scan_.darks).planes({frame, frame + 1}), rows),
            out.data());
}

std::optional<AnyConstView> ArraySource::on_gpu() const {
  return memory_ == Memory::device ? std::optional(scan_.projections) : std::nullopt;
}

ArraySink::ArraySink(EngineState& state, const Scan& scan, const VolumeFor& volume_for)
    : state_(state), scan_(scan), volume_for_(volume_for), copier_(state.backend()) {}

void ArraySink::begin(const VolumeInfo& volume) {
  volume_ = volume_for_(volume);
  memory_ = state_.admit("volume", read_only(volume_));
  const bool widened = volume.settings && volume.settings->half_acquisition == HalfAcquisition::on;
  check_shape(widened ? "volume of a half acquisition, whose centre sets its width" : "volume", volume_.shape,
              volume.shape);
  if (volume_.type != volume.type)
    throw UsageError(
        concat("volume: it holds ", name_of(volume_.type), ", but the setting dtype is ", name_of(volume.type)));
  for (const AnyConstView& input : {scan_.projections, scan_.flats, scan_.darks})
    check_apart(input, read_only(volume_));
}

void ArraySink::write(Index slice, Range rows, std::span<const std::byte> samples) {
  const AnyView to = rows_in(volume_.planes({slice, slice + 1}), rows);
  copier_.copy(to, {samples.data(), to.type, to.shape}, memory_);
}

std::optional<AnyView> ArraySink::on_gpu() const {
  return memory_ == Memory::device ? std::optional(volume_) : std::nullopt;
}

}  // namespace hst
