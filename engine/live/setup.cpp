#include "engine/live/setup.hpp"

#include <array>

#include "engine/devices/caller_arrays.hpp"
#include "engine/live/window.hpp"
#include "engine/run/machine.hpp"
#include "engine/settings/table.hpp"

namespace hst {
namespace {

void check_live_settings(const Settings& settings) {
  check_settings(settings);
  for (const char* name : {"flat-average", "stripes", "slices", "region", "sweep", "align", "dtype", "burst"})
    if (const Setting& setting = find_setting(name); setting.get(settings) != setting.get({}))
      throw UsageError(concat("live reconstruction does not take the setting '", name, "'"));
  if (settings.half_acquisition == HalfAcquisition::on)
    throw UsageError("live reconstruction cannot do a half acquisition");
  if (settings.projector != Projector::automatic && settings.projector != Projector::exact)
    throw UsageError("live reconstruction has only the exact projector");
  if (!settings.center) throw UsageError("live reconstruction cannot find the axis; set the center");
}

}  // namespace

Job live_job(const LiveSpec& spec, Settings settings) {
  check_live_settings(settings);
  const auto check_count = [](const char* name, Index count, Index most) {
    if (count < 1 || count > most) throw UsageError(concat(name, " must be from 1 to ", most, ", not ", count));
  };
  check_count("rows", spec.rows, max_detector_side);
  check_count("columns", spec.columns, max_detector_side);
  check_count("window", spec.window, max_projections);
  check_count("queue", spec.queue, max_projections);
  if (spec.type < SampleType::uint8 || spec.type > SampleType::float64)
    throw UsageError(concat("there is no sample type numbered ", static_cast<int>(spec.type)));
  const ScanInfo scan{"the live scan", 4, spec.rows, spec.columns, spec.type, {0, 45, 90, 135}, {{1}}};
  settings.half_acquisition = HalfAcquisition::off;
  check_scan(scan, settings);
  return make_job(scan, settings);
}

Machine live_machine(Backend& backend, const Job& job, const LiveSpec& spec) {
  Machine machine = machine_of(std::array{&backend}, job.settings);
  const Index pixels = spec.rows * spec.columns, slots = spec.queue * pixels * sample_bytes(spec.type);
  const Index device = LiveWindow::device_bytes(job, spec.window) + 4 * pixels * bytes_of<float>;
  const Index host = slots + 5 * pixels * bytes_of<double>;
  const auto require = [&](Index needed, Index budget, const char* kind) {
    if (needed > budget)
      throw Error(concat("a window of ", count_text(spec.window, "projection"), " and a queue of ", spec.queue,
                         " need ", size_text(needed), " of ", kind, " memory, but the budget is ", size_text(budget),
                         "; shorten them, or set bin"));
  };
  if (machine.device.is_gpu) require(device + slots, machine.device_bytes, "GPU");
  require(machine.device.is_gpu ? host : host + device, machine.host_bytes, "host");
  return machine;
}

}  // namespace hst
