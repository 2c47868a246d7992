// An Engine's life, and its reconstructions.
#include "engine/api/arrays.hpp"
#include "engine/axis/find_axis.hpp"
#include "engine/copy_view.hpp"
#include "engine/plan/job.hpp"
#include "engine/settings_table.hpp"

namespace hst {
namespace {

Settings checked(Settings settings) {
  check_settings(settings);
  return settings;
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

}  // namespace hst
