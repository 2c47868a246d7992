// An Engine's single operations.
#include "engine/api/engine_state.hpp"
#include "engine/api/reachable.hpp"
#include "engine/images/frame_median.hpp"
#include "filters/base/ranges.hpp"
#include "filters/device/copy_view.hpp"
#include "filters/project/driver.hpp"
#include "filters/stages/correct.hpp"
#include "filters/stages/pack.hpp"
#include "filters/stages/ramp.hpp"
#include "hst/hst.hpp"

namespace hst {
namespace {

void check_packing(const Shape& rows, const Shape& packed, FftLayout layout) {
  const bool interleaved = layout == FftLayout::interleaved;
  const Index length = std::max(interleaved ? packed.columns / 2 : packed.columns, rows.columns);
  const Index pairs = ceil_div(rows.rows, 2);
  check_shape("packed", packed, {rows.planes, interleaved ? pairs : 2 * pairs, interleaved ? 2 * length : length});
}

// A correction that changes nothing but the type.
View<float> convert(Backend& backend, const AnyConstView& values, View<float> out) {
  const Buffer zeros = backend.upload(std::vector<float>(out.shape.columns, 0));
  const Buffer ones = backend.upload(std::vector<float>(out.shape.columns, 1));
  const Buffer mixes = backend.upload(std::vector<FlatMix>(out.shape.planes));
  visit_type(values.type, [&]<class Raw>(Raw) {
    backend.map({Correct<Raw>{out,
                              values.as<Raw>(),
                              {zeros.as<float>()},
                              {ones.as<float>()},
                              mixes.as<FlatMix>(),
                              true,
                              false,
                              {},
                              nullptr}});
  });
  backend.wait();
  return out;
}

}  // namespace

void Engine::pack(View<const float> rows, View<float> packed) {
  const Operation operation(*state_, settings_);
  const Reachable in(*state_, "rows", rows);
  const Reachable out(*state_, "packed", packed);
  check_packing(rows.shape, packed.shape, settings_.fft_layout);
  check_apart(rows, packed);
  state_->backend().map({Pack{out.view(), in.uploaded(), settings_.fft_layout, settings_.padding}});
  out.download();
}

void Engine::unpack(View<const float> packed, View<float> rows, float scaling) {
  const Operation operation(*state_, settings_);
  const Reachable in(*state_, "packed", packed);
  const Reachable out(*state_, "rows", rows);
  check_packing(rows.shape, packed.shape, settings_.fft_layout);
  check_apart(packed, rows);
  state_->backend().map({Unpack{out.view(), in.uploaded(), settings_.fft_layout, scaling}});
  out.download();
}

void Engine::ramp_filter(View<float> rows) {
  const Operation operation(*state_, settings_);
  const Reachable values(*state_, "rows", rows);
  Arena arena(state_->backend());
  const RampFilter filter(arena,
                          {rows.shape, settings_.filter, settings_.cutoff, settings_.padding, settings_.fft_layout});
  filter.apply(values.uploaded());
  values.download();
}

void Engine::backproject(View<const float> projections, std::span<const double> angles_deg, View<float> volume,
                         float scaling) {
  const Operation operation(*state_, settings_);
  if (!settings_.center) throw UsageError("backprojection alone cannot find the axis; set the center");
  if (settings_.source_distance_m || settings_.pitch.value_or(0) != 0 || settings_.rotate_deg != 0 ||
      (settings_.shifts && !settings_.shifts->values.empty()))
    throw UsageError("backprojection alone knows no source-distance, pitch, shifts or rotate; use a Transform");
  const Reachable in(*state_, "projections", projections);
  const Reachable out(*state_, "volume", volume);
  check_angles(angles_deg, projections.shape.planes);
  check_apart(projections, volume);

  const auto [depth, rows, columns] = volume.shape;
  const Axis axis{*settings_.center, settings_.center_row.value_or((projections.shape.rows - 1) / 2.0),
                  settings_.tilt_deg, settings_.roll_deg};
  const Detector detector{projections.shape.rows, projections.shape.columns, axis};
  Arena arena(state_->backend());
  BackprojectorSpec spec = choose_projector(arena.machine().device, {settings_.projector, settings_.burst},
                                            rows_are_planes(detector, depth), depth);
  spec.projections = projections.shape;
  spec.planes = depth;

  const Grid grid{rows, columns, (1 - columns) / 2.0, (rows - 1) / 2.0};
  ProjectorDriver(arena, Geometry(detector, {angles_deg.begin(), angles_deg.end()}), spec)
      .run({in.uploaded(), positions_in({0, projections.shape.planes})},
           {grid, centred_planes(axis, depth), out.view()}, false, scaling);
  out.download();
}

Statistics Engine::min_max(const AnyConstView& values) {
  const Operation operation(*state_, settings_);
  Backend& backend = state_->backend();
  const bool relayed = ScratchBuffer::is_needed(backend, state_->admit("values", values));
  const bool is_float = values.type == SampleType::float32;
  if (!is_float && !(is_integer(values.type) && sample_bytes(values.type) <= 2))
    throw UsageError(
        concat("values: the type must be float32 or an integer of up to 16 bits, not ", name_of(values.type)));
  if (is_float && !relayed) return statistics_of(backend, values.as<float>());

  ScratchBuffer uploaded(backend), converted(backend);
  Statistics total;
  const Index at_once = ScratchBuffer::frames_at_once(values);
  for (Index part = 0; part < ceil_div(values.shape.planes, at_once); ++part) {
    AnyConstView some = values.planes(Range{0, values.shape.planes}.piece(part, at_once));
    if (relayed) some = uploaded.upload(some);
    if (!is_float) some = convert(backend, some, converted.room_for(SampleType::float32, some.shape).as<float>());
    total.merge(statistics_of(backend, some.as<float>()));
  }
  return total;
}

void Engine::median(const AnyConstView& frames, const AnyView& filtered, const MedianFilter& filter) {
  const Operation operation(*state_, settings_);
  const Memory memory = state_->admit("frames", frames);
  if (state_->admit("filtered", read_only(filtered)) != memory)
    throw UsageError("the frames and their output must both be on the host, or both on the GPU");
  check_apart(frames, read_only(filtered));
  FrameMedian median(state_->backend(), filter);
  median.apply(frames, filtered, memory);
  state_->backend().wait();
}

}  // namespace hst
