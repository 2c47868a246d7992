#include "engine/plan/footprint.hpp"

#include <algorithm>

#include "filters/axis/sharpness.hpp"

namespace hst {
namespace {

// Small enough to stay in the cache and to be pinned in no time, large enough to hide each copy's latency.
constexpr Index piece_bytes = 2 * mib;

// Tables, counters and the like, whose size does not grow with the scan.
constexpr Index small_things_bytes = 256 * kib;

void size_transfers(Plan& plan, const Job& job, const Machine& machine) {
  const ScanInfo& scan = job.scan;
  const Index raw_row = scan.columns * sample_bytes(scan.type);
  const Index product_row = job.shape().columns * sample_bytes(job.settings.dtype);
  const Index share = machine.host_bytes / 8;  // For each side.
  const Index wanted = std::min(piece_bytes, share / machine.threads);

  const Index block =
      std::min(scan.block_projections, plan.batch_size()) * std::min(scan.block_rows, plan.band_rows) * raw_row;
  plan.read_piece_bytes = round_up(std::min(std::max(wanted, block), load_bytes(plan, job)), 64);
  plan.write_piece_bytes = round_up(std::clamp(wanted, product_row, job.shape().rows * product_row), 64);

  const Index pieces = ceil_div(load_bytes(plan, job), plan.read_piece_bytes) * plan.load_slots;
  const Index affordable = share / (plan.read_piece_bytes + scan.bytes_per_reader);
  plan.readers = static_cast<int>(std::clamp<Index>(std::min(pieces, affordable), 1, machine.threads));
  plan.writers = static_cast<int>(
      std::clamp<Index>(std::min(plan.slab_planes, share / plan.write_piece_bytes), 1, machine.threads));
}

// Gives the bytes on the device.
Index size_stages(Plan& plan, const Job& job, const RowCounts& rows, const Machine& machine) {
  const Settings& settings = job.settings;
  const bool on_gpu = machine.device.is_gpu;
  const Index batch = plan.batch_size();

  const bool in_place = !settings.zingers && settings.bin == 1 && !job.phase && !job.turn && !job.widening;
  plan.work_buffers = in_place ? 1 : 2;
  plan.work_floats = batch * std::max(rows.raw * job.scan.columns, rows.working * job.working.columns);
  Index bytes = plan.work_buffers * plan.work_floats * bytes_of<float>;

  if (settings.stripes != Stripes::none) {
    plan.stripes = StripeSpec{settings.stripes,
                              {rows.binned, batch, job.binned.columns},
                              settings.input == InputKind::attenuation,
                              tile_bytes(machine, gpu_stripe_tile_bytes)};
    bytes += plan.stripes->device_bytes();
  }
  if (job.phase) {
    plan.phase =
        PhaseSpec{*job.phase, {batch, rows.turned, job.binned.columns}, tile_bytes(machine, gpu_phase_tile_bytes)};
    bytes += plan.phase->device_bytes();
  }
  const Index filtered_rows = job.upright() ? plan.slab_planes : rows.working;
  if (job.product >= Product::filtered) {
    plan.ramp = RampSpec{{filtered_rows, batch, job.working.columns},
                         settings.filter,
                         settings.cutoff,
                         settings.padding,
                         settings.fft_layout,
                         tile_bytes(machine, gpu_ramp_tile_bytes)};
    bytes += plan.ramp->device_bytes();
  }
  if (plan.projector) {
    plan.projector->projections = {batch, filtered_rows, job.working.columns};
    plan.projector->planes = plan.slab_planes;
    bytes += plan.projector->device_bytes(on_gpu);
  }
  if (!job.sweep.empty()) bytes += Sharpness::device_bytes(job.grid, 1);
  return bytes;
}

}  // namespace

Index tile_bytes(const Machine& machine, Index on_a_gpu) {
  return machine.device.is_gpu ? std::min(on_a_gpu, machine.device_bytes / 32)
                               : std::min(machine.threads * mib, machine.host_bytes / 32);
}

RowCounts most_rows(const Job& job, Index slab_planes) {
  RowCounts most;
  const Range all{0, job.slices.count};
  for (Index slab = 0; slab < ceil_div(all.size(), slab_planes); ++slab) {
    const RowChain rows = job.rows_for(all.piece(slab, slab_planes));
    most = {std::max(most.raw, rows.raw.size()), std::max(most.binned, rows.binned.size()),
            std::max(most.turned, rows.turned.size()), std::max(most.working, rows.working.size())};
  }
  return most;
}

Index load_bytes(const Plan& plan, const Job& job) {
  return round_up(plan.batch_size() * plan.band_rows * job.scan.columns * sample_bytes(job.scan.type), 256);
}

Index slab_bytes(const Plan& plan, const Job& job, SampleType type) {
  return plan.slab_planes * job.shape().rows * job.shape().columns * sample_bytes(type);
}

void size_buffers(Plan& plan, const Job& job, const RowCounts& rows, const Machine& machine) {
  size_transfers(plan, job, machine);
  const SampleType stored = job.settings.dtype;
  const Index reference_image = plan.reference_rows.size() * job.scan.columns * bytes_of<float>;
  const bool has_references = job.settings.input == InputKind::counts;
  const Index references = has_references ? (1 + std::ssize(job.scan.flats)) * reference_image : 0;
  const Index tables = 32 * (std::ssize(plan.groups.members) + job.working.columns + job.scan.columns);

  plan.device_bytes = size_stages(plan, job, rows, machine) + plan.load_slots * load_bytes(plan, job) +
                      plan.slab_slots * slab_bytes(plan, job, stored) +
                      (stored == SampleType::float32 ? 0 : slab_bytes(plan, job, SampleType::float32)) + references +
                      tables + small_things_bytes;
  const Index transfers =
      plan.readers * (plan.read_piece_bytes + job.scan.bytes_per_reader) + plan.writers * plan.write_piece_bytes;
  // References are averaged on the host, in double precision, before the other buffers exist.
  const Index averaging = has_references ? 4 * reference_image + job.scan.bytes_per_reader : 0;
  plan.host_bytes =
      4 * tables + (machine.device.is_gpu ? std::max(transfers, averaging)
                                          : std::max(transfers + plan.device_bytes, averaging + references));
}

}  // namespace hst
