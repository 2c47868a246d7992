// An Engine's life, and its reconstructions.
#include "engine/api/arrays.hpp"
#include "engine/api/reconstruction.hpp"
#include "engine/axis/find_axis.hpp"
#include "engine/settings/table.hpp"
#include "filters/device/copy_view.hpp"

namespace hst {
namespace {

Settings checked(Settings settings) {
  check_settings(settings);
  return settings;
}

// The warning, if there is cause for one.
std::string ignored_references(const ScanInfo& scan, const Settings& settings) {
  const bool has_flats = !scan.flats.empty(), has_darks = scan.darks > 0;
  if (settings.input == InputKind::counts || (!has_flats && !has_darks)) return "";
  return concat("the ", has_flats ? "flats" : "", has_flats && has_darks ? " and " : "", has_darks ? "darks" : "",
                " are ignored, since the input ", find_setting("input").get(settings), " is corrected already");
}

Settings settled(Backend& device, const Budgets& budgets, const Source& source, const Settings& settings,
                 const Observer& observer) {
  return *Reconstruction(std::array{&device}, budgets, source, settings, observer).volume().settings;
}

}  // namespace

void set(Settings& settings, std::string_view name, std::string_view value) { find_setting(name).set(settings, value); }

Engine::Engine(const Settings& settings, void* cuda_stream)
    : settings_(checked(settings)), state_(std::make_shared<EngineState>(settings, cuda_stream)) {}

void Engine::configure(const Settings& settings) {
  const EngineState::Call call(*state_);
  if (settings.device != settings_.device || settings.threads != settings_.threads)
    throw UsageError("an engine keeps its device and its threads; make another engine to change them");
  settings_ = checked(settings);
}

std::string Engine::device() const { return state_->backend().device().name(); }

Shape Engine::volume_shape(const Scan& scan) const {
  const ScanInfo info = describe(scan);
  check_scan(info, settings_);
  Settings trial = with_trial_center(info, settings_);
  const std::optional<Region> region = std::exchange(trial.region, std::nullopt);
  const Shape whole = Jobs::of_stored(info, trial).main.volume.shape;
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
  const Operation operation(*state_, settings_);
  const ArraySource source(*state_, scan);
  ArraySink sink(*state_, scan, volume_for);
  const std::string ignored = ignored_references(source.info(), settings_);
  if (!ignored.empty()) observer.warn(ignored);
  Report report =
      Reconstruction(std::array<Backend*, 1>{&state_->backend()}, operation.budgets(), source, settings_, observer)
          .complete(sink);
  if (!ignored.empty()) report.warnings.insert(report.warnings.begin(), ignored);
  return report;
}

Report Engine::reconstruct(const Source& source, const std::function<AnyView(const VolumeInfo&)>& volume_for,
                           const Observer& observer) {
  if (!volume_for) throw UsageError("volume: the function that is to give it is empty");
  const Scan no_arrays;
  ArraySink sink(*state_, no_arrays, volume_for);
  return reconstruct(source, sink, observer);
}

Report Engine::reconstruct(const Source& source, Sink& sink, const Observer& observer) {
  const Operation operation(*state_, settings_);
  if (const auto projections = source.on_gpu()) state_->admit("projections", *projections);
  return Reconstruction(std::array<Backend*, 1>{&state_->backend()}, operation.budgets(), source, settings_, observer)
      .complete(sink);
}

Settings Engine::settle(const Scan& scan, const Observer& observer) {
  const Operation operation(*state_, settings_);
  const ArraySource source(*state_, scan);
  return settled(state_->backend(), operation.budgets(), source, settings_, observer);
}

Settings Engine::settle(const Source& source, const Observer& observer) {
  const Operation operation(*state_, settings_);
  if (const auto projections = source.on_gpu()) state_->admit("projections", *projections);
  return settled(state_->backend(), operation.budgets(), source, settings_, observer);
}

}  // namespace hst
