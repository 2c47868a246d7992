#include "engine/plan/plan_text.hpp"

#include "engine/devices/device_list.hpp"

namespace hst {
namespace {

std::string pass_text(const Pass& pass, std::span<Backend* const> devices) {
  const auto& [job, plan, device_count, cached_rows] = pass;
  const Machine& machine = plan.machine;
  const std::vector<Band> bands = job.bands(plan, SliceSet(job.planes()));
  std::string text = concat("stages:    ", job.chain.text(), "\nmethod:    ", job.method->text(plan));
  text += concat("\nwork:      ", count_text(std::ssize(slabs_in(bands)), "slab"), " of up to ",
                 count_text(plan.slab_planes, "slice"), ", from ", count_text(plan.batch_size(), "projection"),
                 " at a time");
  text +=
      concat("\nreading:   ", count_text(std::ssize(bands), "band"), " of up to ", count_text(plan.band_rows, "row"));
  if (job.method->traits().follows_helix) text += ", of the projections that see each";
  if (cached_rows > 0) text += concat(", through a cache of ", count_text(cached_rows, "decoded row"));
  if (plan.loads.decodes) text += ", decoded on the GPU where the chunks allow";
  if (job.delivery.blocks) text += concat("\nwriting:   deflated on the ", plan.delivery.blocks ? "GPU" : "host");
  text += concat("\nthreads:   ", plan.loads.threads, " reading, ", plan.slabs.threads, " writing");
  text += concat("\nmemory:    ", size_text(machine.host_share_of(plan.footprint)), " of ",
                 size_text(machine.host_bytes), " on the host");
  if (machine.device.is_gpu)
    text += concat(", ", size_text(plan.footprint.on_device()), " of ", size_text(machine.device_bytes), " on the GPU");
  if (device_count > 1)
    text += concat("\nshared by: ", joined_names(devices.first(device_count)), "; threads and memory are for each");
  return text + '\n';
}

}  // namespace

std::string plan_text(const RunPlan& plan, std::span<Backend* const> devices) {
  const Job& job = plan.volume.last.job;
  const ScanInfo& scan = (plan.volume.store ? plan.volume.store->pass.job : job).scan;
  const DeviceInfo& device = plan.kept.machine.device;
  Shape shape = job.shape();
  shape.planes *= plan.parts;
  std::string text = concat("scan:      ", count_text(scan.projections, "projection"), " of ", scan.rows, " x ",
                            scan.columns, ", ", name_of(scan.type));
  text += concat("\nvolume:    ", count_text(shape.planes, "slice"), " of ", shape.rows, " x ", shape.columns, ", ",
                 name_of(job.type), ", ", size_text(shape.size() * sample_bytes(job.type)));
  text += concat("\ndevice:    ", device.name(), " (", device.model, ")\n");
  if (plan.kept.cached_rows > 0) text += "cache:     every frame is decoded once, and kept in host memory\n";
  if (plan.finds_axis) text += "axis:      to be found first; a half acquisition would widen the slices\n";

  Index number = 0;
  const auto add = [&](const Passes& passes, std::string_view purpose) {
    if (const auto& store = passes.store)
      text += concat("\npass ", ++number, ":    whole sinograms for the next pass, ", size_text(store->bytes()),
                     store->in_memory ? " in memory\n" : " in a temporary file\n", pass_text(store->pass, devices));
    text += concat("\npass ", ++number, ":    ", purpose, '\n', pass_text(passes.last, devices));
  };
  if (plan.strength) add(*plan.strength, "the strength");
  if (plan.range)
    add(*plan.range, concat(plan.finds_noise_alone ? "the noise" : "the range of the values", ", from ",
                            count_text(plan.range->last.job.slices.count, "slice")));
  add(plan.volume, plan.parts > 1 ? concat("each of ", plan.parts, " parts in turn") : "the volume");
  return text + '\n';
}

}  // namespace hst
