#include "engine/stitch/member.hpp"

#include "engine/plan/beam_path.hpp"

namespace hst {

VoxelGrid VoxelGrid::of(const ScanInfo& scan, Settings settings) {
  settings.slices.reset();
  settings.region.reset();
  const Shape shape = Jobs::of_stored(scan, settings).main.volume.shape;
  const auto half = [&](Index voxels) { return static_cast<double>((voxels - 1) * settings.bin) / 2; };
  return {shape.planes,
          shape.rows,
          settings.bin,
          {axis_of(scan, settings).center_row - half(shape.planes), -half(shape.rows), -half(shape.rows)}};
}

Settings settings_for_member(Settings settings, Index number) {
  if (const auto& offsets = settings.stitch_offsets; !offsets.empty() && offsets[number].center) {
    settings.center = offsets[number].center;
    std::erase(settings.align, AxisParameter::center);
  }
  settings.stitch = false;
  settings.stitch_offsets.clear();
  settings.slices.reset();
  // Only the blend goes to the output.
  settings.output.clear();
  settings.compress.reset();
  return settings;
}

Member::Member(const StackedScan& scan, const Settings& settings, DeviceList& devices, const Observer& observer)
    : scan_(scan),
      devices_(devices),
      observer_(observer),
      settings_(settle(settings)),
      field_(*scan.source, settings_),
      grid_(VoxelGrid::of(info(), settings_)) {}

Settings Member::settle(const Settings& asked) const {
  Settings trial = asked;
  trial.dtype = SampleType::float32;
  trial.range.reset();
  trial.mask.reset();
  // All scans must share these two, so no search is made here.
  if (trial.hardening && trial.hardening->automatic) trial.hardening.reset();
  if (trial.method == MethodKind::tv && !trial.strength) trial.strength = 1;
  // The region is one of the common slice, so only its size counts.
  const Range columns{0, info().columns / trial.bin};
  if (auto& region = trial.region)
    region = {Range{0, region->rows.size()}.within(columns), Range{0, region->columns.size()}.within(columns)};
  Settings settled = open(trial).volume().settings.value();
  settled.region.reset();
  settled.strength = asked.strength;
  return settled;
}

Reconstruction Member::open(const Settings& settings, Index held) const {
  const auto tell = [this](Severity severity, const std::string& text) {
    if (observer_.on_message && told_.insert(text).second)
      observer_.on_message(severity, text.starts_with(name() + ':') ? text : concat(name(), ": ", text));
  };
  Budgets budgets = devices_.begin_run();
  if (held > 0) budgets.host_bytes = machine_of(devices_.all(), budgets).host_bytes - held;
  return {devices_.all(),
          budgets,
          *scan_.source,
          settings,
          {.on_message = tell, .should_stop = observer_.should_stop, .on_iteration = observer_.on_iteration}};
}

void Member::look(const Settings& settings, Sink& sink) const {
  Reconstruction(devices_.all(), devices_.begin_run(), *scan_.source, settings, {.should_stop = observer_.should_stop})
      .complete(sink);
}

std::string names_of(const std::vector<const Member*>& members) {
  std::string text;
  for (const Member* member : members)
    text += concat(text.empty() ? "" : member == members.back() ? " and " : ", ", member->name());
  return text;
}

}  // namespace hst
