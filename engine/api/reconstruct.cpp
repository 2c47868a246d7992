#include "hst/reconstruct.hpp"

#include <array>

#include "engine/api/reconstruction.hpp"
#include "engine/devices/device_list.hpp"
#include "engine/plan/plan_text.hpp"

namespace hst {
namespace {

// A GPU that would get no slab is not worth opening, and a scan that lies on one GPU stays there.
DeviceList open_devices(const Source& source, const Settings& settings, const Jobs& jobs, const Observer& observer) {
  constexpr Index usual_slab = 64;
  return {settings, observer,
          !settings.sweep && !source.on_gpu() ? ceil_div(jobs.main.volume.shape.planes, usual_slab) : 1};
}

}  // namespace

Report reconstruct(const Source& source, Sink& sink, const Settings& settings, const Observer& observer) {
  Stopwatch watch;
  // A wrong call need not wait for the GPU.
  DeviceList devices = open_devices(source, settings, Jobs::of_stored(source.info(), settings), observer);
  const double opening = watch.lap();
  Report report = Reconstruction(devices.all(), devices.begin_run(), source, settings, observer).complete(sink);
  report.seconds.emplace(report.seconds.begin(), "open the device", opening);
  report.seconds.back().second += opening;
  return report;
}

Report reconstruct(Backend& backend, const Source& source, Sink& sink, const Settings& settings,
                   const Observer& observer) {
  return reconstruct(std::array{&backend}, source, sink, settings, observer);
}

Report reconstruct(std::span<Backend* const> devices, const Source& source, Sink& sink, const Settings& settings,
                   const Observer& observer) {
  return Reconstruction(devices, Budgets::of(settings), source, settings, observer).complete(sink);
}

std::string describe_plan(const Source& source, const Settings& settings, const Observer& observer) {
  const Jobs jobs = Jobs::of_stored(source.info(), settings, observer);
  DeviceList devices = open_devices(source, settings, jobs, {});
  return plan_text(jobs.plan(machine_of(devices.all(), devices.begin_run())), devices.all());
}

}  // namespace hst
