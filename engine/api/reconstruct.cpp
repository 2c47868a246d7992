#include "hst/reconstruct.hpp"

#include <array>
#include <thread>

#include "engine/api/reconstruction.hpp"
#include "engine/devices/device_list.hpp"
#include "engine/devices/host.hpp"
#include "engine/plan/plan_text.hpp"
#include "filters/base/thread_pool.hpp"

namespace hst {
namespace {

// A GPU that would get no slab is not worth opening, and a scan that lies on one GPU stays there.
DeviceList open_devices(const Source& source, const Settings& settings, const Jobs& jobs, const Observer& observer) {
  constexpr Index usual_slab = 64;
  return {settings, observer,
          !settings.sweep && !source.on_gpu() ? ceil_div(jobs.main.volume.shape.planes, usual_slab) : 1};
}

// A coded row is found only by passing the blocks before it, and the reader remembers those. So the time in which a GPU
// opens is spent on the way to the middle rows, where the survey looks.
std::jthread find_middle_rows(const Source& source, const Settings& settings) {
  const ScanInfo& scan = source.info();
  if (!scan.decodes_rows_apart || settings.device == "cpu") return {};
  const auto threads = static_cast<int>(std::max<Index>(settings.threads.value_or(usable_cores()) - 2, 1));
  return std::jthread([&source, &scan, threads](const std::stop_token& stop) {
    try {
      ThreadPool(threads).for_each(scan.projections, [&](Index projection, int) {
        if (stop.stop_requested()) throw Cancelled();
        std::vector<std::byte> row(scan.columns * sample_bytes(scan.type));
        source.read(std::array{projection}, Range{0, 1}.shifted(scan.rows / 2), row);
      });
    } catch (const std::exception&) {
      // If a damaged frame is needed, the read that needs it says so.
    }
  });
}

}  // namespace

Report reconstruct(const Source& source, Sink& sink, const Settings& settings, const Observer& observer) {
  Stopwatch watch;
  const Jobs jobs = Jobs::of_stored(source.info(), settings);  // A wrong call need not wait for the GPU.
  std::jthread finder = find_middle_rows(source, settings);
  DeviceList devices = open_devices(source, settings, jobs, observer);
  finder = {};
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
