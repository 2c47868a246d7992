// The calls of hst/hst.hpp.
#include "engine/api/arrays.hpp"
#include "engine/api/backprojection.hpp"
#include "engine/axis/find_axis.hpp"
#include "engine/copy_view.hpp"
#include "engine/images/frame_median.hpp"
#include "engine/plan/planner.hpp"
#include "engine/settings_table.hpp"
#include "filters/pixel_job.hpp"
#include "filters/ramp.hpp"

namespace hst {
namespace {

const Settings& checked(const Settings& settings) {
  check_settings(settings);
  return settings;
}

// The caller's array where the device can reach it: a GPU gets a copy of what is in host memory.
template <class T>
class Reachable {
 public:
  Reachable(Workplace& place, std::string_view name, View<T> array) : backend_(place.backend()), theirs_(array) {
    if (Relay::is_needed(backend_, place.admit(name, array)))
      buffer_ = backend_.allocate(array.shape.size() * bytes_of<T>);
  }

  View<T> view() const { return buffer_.bytes() > 0 ? buffer_.view<T>(theirs_.shape) : theirs_; }
  View<T> uploaded() const {
    if (buffer_.bytes() > 0) copy_view(backend_, buffer_.view<float>(theirs_.shape), theirs_);
    return view();
  }
  void download() const {
    if (buffer_.bytes() > 0) copy_view(backend_, theirs_, view());
    backend_.wait();
  }

 private:
  Backend& backend_;
  View<T> theirs_;
  Buffer buffer_;
};

// Holds the workplace for one operation, with the budgets in force.
class Operation : Workplace::Call {
 public:
  Operation(Workplace& place, const Settings& given) : Call(place), settings_(place.backend().begin_run(given)) {}
  const Settings& settings() const { return settings_; }

 private:
  Settings settings_;
};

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

void set(Settings& settings, std::string_view name, std::string_view value) { find_setting(name).set(settings, value); }

Engine::Engine(const Settings& settings, void* cuda_stream)
    : settings_(checked(settings)), place_(std::make_shared<Workplace>(settings, cuda_stream)) {}

void Engine::configure(const Settings& settings) {
  const Workplace::Call call(*place_);
  if (settings.device != settings_.device || settings.threads != settings_.threads)
    throw UsageError("an engine keeps its device and its threads; make another engine to change them");
  settings_ = checked(settings);
}

std::string Engine::device() const { return place_->backend().device().name(); }

Shape Engine::volume_shape(const Scan& scan) const {
  const ScanInfo info = describe(scan);
  check_scan(info, settings_);
  Settings trial = with_trial_center(info, settings_);
  const std::optional<Region> region = std::exchange(trial.region, std::nullopt);
  const Shape whole = make_job(info, trial).shape();
  return region ? Shape{whole.planes, region->rows.size(), region->columns.size()} : whole;
}

Report Engine::reconstruct(const Scan& scan, const AnyView& volume, const Observer& observer) {
  check_array("volume", read_only(volume));
  return reconstruct(
      scan, [&](const VolumeInfo&) { return volume; }, observer);
}

Report Engine::reconstruct(const Scan& scan, const std::function<AnyView(const VolumeInfo&)>& volume_for,
                           const Observer& observer) {
  if (!volume_for) throw UsageError("volume: the function that is to give it is empty");
  const Operation operation(*place_, settings_);
  const ArraySource source(*place_, scan);
  ArraySink sink(*place_, scan, volume_for);
  return hst::reconstruct(place_->backend(), source, sink, operation.settings(), observer);
}

Report Engine::reconstruct(const Source& source, Sink& sink, const Observer& observer) {
  const Operation operation(*place_, settings_);
  if (const auto projections = source.on_gpu()) place_->admit("projections", *projections);
  return hst::reconstruct(place_->backend(), source, sink, operation.settings(), observer);
}

void Engine::pack(View<const float> rows, View<float> packed) {
  const Operation operation(*place_, settings_);
  const Reachable in(*place_, "rows", rows);
  const Reachable out(*place_, "packed", packed);
  check_packing(rows.shape, packed.shape, settings_.fft_layout);
  check_apart(rows, packed);
  place_->backend().map({Pack{out.view(), in.uploaded(), settings_.fft_layout, settings_.padding}});
  out.download();
}

void Engine::unpack(View<const float> packed, View<float> rows, float scaling) {
  const Operation operation(*place_, settings_);
  const Reachable in(*place_, "packed", packed);
  const Reachable out(*place_, "rows", rows);
  check_packing(rows.shape, packed.shape, settings_.fft_layout);
  check_apart(packed, rows);
  place_->backend().map({Unpack{out.view(), in.uploaded(), settings_.fft_layout, scaling}});
  out.download();
}

void Engine::ramp_filter(View<float> rows) {
  const Operation operation(*place_, settings_);
  const Reachable values(*place_, "rows", rows);
  RampFilter filter(place_->backend(),
                    {rows.shape, settings_.filter, settings_.cutoff, settings_.padding, settings_.fft_layout});
  filter.apply(values.uploaded());
  values.download();
}

void Engine::backproject(View<const float> projections, std::span<const double> angles_deg, View<float> volume,
                         float scaling) {
  const Operation operation(*place_, settings_);
  if (!settings_.center) throw UsageError("backprojection alone cannot find the axis; set the center");
  const Reachable in(*place_, "projections", projections);
  const Reachable out(*place_, "volume", volume);
  check_angles(angles_deg, projections.shape.planes);
  check_apart(projections, volume);

  const auto [depth, rows, columns] = volume.shape;
  const Axis axis{*settings_.center, settings_.center_row.value_or((projections.shape.rows - 1) / 2.0),
                  settings_.tilt_deg, settings_.roll_deg};
  BackprojectorSpec spec{settings_.projector, projections.shape, depth,
                         rows_are_planes(axis, projections.shape.rows, depth)};
  spec.burst = settings_.burst.value_or(spec.burst);
  if (spec.projector == Projector::automatic)
    spec.projector = fastest_projector(place_->backend().device(), settings_, spec.upright, depth);
  const Grid grid{rows, columns, (1 - columns) / 2.0, (rows - 1) / 2.0};
  const auto projector = place_->backend().make_backprojector(spec);
  projector->run({in.uploaded(), angles_deg, grid, centred_planes(axis, depth), out.view(), false, scaling});
  out.download();
}

Statistics Engine::min_max(const AnyConstView& values) {
  const Operation operation(*place_, settings_);
  Backend& backend = place_->backend();
  const bool relayed = Relay::is_needed(backend, place_->admit("values", values));
  const bool is_float = values.type == SampleType::float32;
  if (!is_float && !(is_integer(values.type) && sample_bytes(values.type) <= 2))
    throw UsageError(
        concat("values: the type must be float32 or an integer of up to 16 bits, not ", name_of(values.type)));
  if (is_float && !relayed) return statistics_of(backend, values.as<float>());

  Relay uploaded(backend), converted(backend);
  Statistics total;
  const Index at_once = Relay::frames_at_once(values);
  for (Index part = 0; part < ceil_div(values.shape.planes, at_once); ++part) {
    AnyConstView some = values.planes(Range{0, values.shape.planes}.piece(part, at_once));
    if (relayed) some = uploaded.upload(some);
    if (!is_float) some = convert(backend, some, converted.room_for(SampleType::float32, some.shape).as<float>());
    total.merge(statistics_of(backend, some.as<float>()));
  }
  return total;
}

void Engine::median(const AnyConstView& frames, const AnyView& filtered, const MedianFilter& filter) {
  const Operation operation(*place_, settings_);
  const Memory memory = place_->admit("frames", frames);
  if (place_->admit("filtered", read_only(filtered)) != memory)
    throw UsageError("the frames and their output must both be on the host, or both on the GPU");
  check_apart(frames, read_only(filtered));
  FrameMedian median(place_->backend(), filter);
  median.apply(frames, filtered, memory);
  place_->backend().wait();
}

Integration::Integration(Engine& engine, const Calibration& calibration, Index rows, Index columns,
                         const AzimuthalSettings& settings, const Corrections& corrections)
    : place_(engine.place_), bins_(settings.bins) {
  const Operation operation(*place_, engine.settings_);
  AzimuthalPlan plan = plan_azimuthal(calibration, rows, columns, settings, corrections.norm,
                                      static_cast<int>(engine.settings_.threads.value_or(0)));
  Corrections all = corrections;
  all.norm = plan.norm;
  integrator_ = std::make_unique<Integrator>(place_->backend(), plan.table, all);
  radial_ = std::move(plan.radial);
}

Integration::Integration(Engine& engine, const LookUpTable& table, Index rows, Index columns,
                         const Corrections& corrections)
    : place_(engine.place_), bins_(table.bins) {
  const Operation operation(*place_, engine.settings_);
  integrator_ = std::make_unique<Integrator>(place_->backend(), convert_table(table, rows, columns), corrections);
}

void Integration::integrate(const AnyConstView& frames, const Patterns& patterns) {
  const Workplace::Call call(*place_);
  const Memory memory = place_->admit("frames", frames);
  for (float* pattern : {patterns.merged, patterns.sum_data, patterns.sum_count, patterns.errors})
    if (pattern != nullptr && place_->admit("patterns", dense_view(pattern, {1, frames.shape.planes, bins_})) != memory)
      throw UsageError("the frames and their patterns must all be on the host, or all on the GPU");
  integrator_->integrate(frames, patterns, memory);
  place_->backend().wait();
}

}  // namespace hst
