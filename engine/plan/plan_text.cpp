#include "engine/plan/plan_text.hpp"

#include "engine/settings/table.hpp"

namespace hst {

std::string plan_text(const Job& job, const Plan& plan, const Machine& machine) {
  const Shape shape = job.shape();
  const ScanInfo& scan = job.scan;
  std::string text =
      concat("scan:      ", count_text(scan.projections, "projection"), " of ", scan.rows, " x ", scan.columns, ", ",
             name_of(scan.type), "\nvolume:    ", count_text(shape.planes, "slice"), " of ", shape.rows, " x ",
             shape.columns, ", ", name_of(job.settings.dtype), ", ",
             size_text(shape.size() * sample_bytes(job.settings.dtype)), "\ndevice:    ", machine.device.name(), " (",
             machine.device.model, ")", "\nprojector: ", name_of(plan.projector->projector));
  if (plan.projector->projector == Projector::texture)
    text += concat(", ", count_text(plan.groups.symmetry.members, "projection"), " a texel, bursts of ",
                   plan.projector->texture_layers() * plan.groups.symmetry.members);
  text +=
      concat("\nwork:      ", count_text(plan.slab_count(), "slab"), " of up to ",
             count_text(plan.slab_planes, "slice"), ", from ", count_text(plan.batch_size(), "projection"),
             " at a time", "\nreading:   ", count_text(std::ssize(plan.bands), "band"), " of up to ",
             count_text(plan.band_rows, "row"), "\nthreads:   ", plan.readers, " reading, ", plan.writers, " writing",
             "\nmemory:    ", size_text(plan.host_bytes), " of ", size_text(machine.host_bytes), " on the host");
  if (machine.device.is_gpu)
    text += concat(", ", size_text(plan.device_bytes), " of ", size_text(machine.device_bytes), " on the GPU");
  return text + "\n";
}

}  // namespace hst
