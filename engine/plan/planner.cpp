#include "engine/plan/planner.hpp"

#include <algorithm>

#include "engine/devices/shortage.hpp"
#include "engine/pipeline/device_decoder.hpp"
#include "engine/pipeline/pipeline.hpp"
#include "engine/pipeline/slab_builder.hpp"
#include "filters/base/ranges.hpp"

namespace hst {
namespace {

// Small enough to stay in the cache and to be pinned in no time, large enough to hide each copy's latency.
constexpr Index piece_bytes = 2 * mib;

// The most rows that any slab of this thickness has, in the order of ChainRows.
std::vector<Index> most_rows(const Job& job, Index slab_planes) {
  std::vector<Index> most(job.chain.detectors().size());
  for (Index slab = 0; slab < ceil_div(job.first_volume().size(), slab_planes); ++slab) {
    const ChainRows rows = job.rows_for(job.first_volume().piece(slab, slab_planes));
    for (std::size_t i = 0; i < most.size(); ++i) most[i] = std::max(most[i], rows[i].size());
  }
  return most;
}

// Counts of groups. Batches are even, so that the ramp filter's pairs are the same however the projections are cut.
class BatchSizes {
 public:
  BatchSizes(const AngleGroups& groups, bool needs_all)
      : all_(groups.count()),
        members_(groups.symmetry.members),
        unit_(members_ == 1 ? 2 : 1),
        fewest_(needs_all ? all_ : std::min(all_, unit_)) {}

  Index with(Index projections) const { return std::clamp(projections / members_, fewest_, all_); }

  // No more than `groups`, and with the last batch nearly as large as the others.
  Index evened(Index groups) const {
    return groups >= all_ ? all_ : round_up(ceil_div(all_, ceil_div(all_, groups / unit_ * unit_)), unit_);
  }

 private:
  Index all_, members_, unit_, fewest_;
};

class Planner {
 public:
  Planner(const Job& job, const Machine& machine, Range reference_rows)
      : job_(job),
        traits_(job.method->traits()),
        reference_rows_(reference_rows),
        shared_rows_(most_rows(job, 1)[job.chain.first_binned()] - 1),
        plan_{machine, job.method->approach(machine.device, is_sparse() ? 1 : job.first_volume().size(),
                                            job.chain.needs_all_projections())} {
    plan_.delivery = job.delivery;
    // The CPU's writing threads deflate, while the others go on computing.
    if (!machine.device.is_gpu) plan_.delivery.blocks.reset();
  }

  // If it does not fit, it is the smallest cut.
  Plan plan() && {
    if (cut()) widen_bands();
    return std::move(plan_);
  }

 private:
  // Most rows between the slices are not needed, so each slice is a slab.
  bool is_sparse() const { return !traits_.planes_share_rows && job_.slices.step > 8 + shared_rows_; }
  Index slab_count() const { return ceil_div(job_.slices.count, plan_.slab_planes); }

  Index preferred_slab_planes() const {
    const Index count = job_.first_volume().size();
    // The volumes of a series overlap each other's reading and writing, and need no cutting for that.
    const bool is_small = count * traits_.rows * traits_.columns * bytes_of<float> <= gib || job_.scan.block_rows > 64;
    if (traits_.planes_share_rows || (traits_.planes_a_volume > 0 && is_small)) return count;
    if (is_sparse()) return 1;
    if (const Index halos = 2 * traits_.halo; halos > 0) {
      // They should be a small part of the work, and every device should get some.
      const Index most = plan_.machine.device.is_gpu ? 512 : 128, share = ceil_div(count, plan_.machine.devices);
      return count == share && count <= most ? count
                                             : std::min({count, most - halos, round_up(share + halos, 64) - halos});
    }
    // Whole groups of the projector. Thick slabs waste less on shared rows, but writing overlaps only if there are
    // several.
    const Index group = !plan_.machine.device.is_gpu ? 32 : traits_.planes_are_rows && count >= 512 ? 128 : 64;
    // The memory must not grow with a helix's length. Each slab decodes the frames that it needs.
    if (traits_.follows_helix)
      return std::min(count, round_up(job_.scan.block_rows > 64 ? shared_rows_ + 1 : shared_rows_ / 8 + 1, group));
    return std::min(count, round_up(std::clamp(4 * shared_rows_, group, std::max(group, count / 6)), group));
  }

  bool cut() {
    // Each batch touches the whole slab once more, so a thinner slab is better than a tiny batch.
    const Index enough = std::min<Index>(traits_.planes_are_rows ? 128 : 32, plan_.approach.most_batch);
    const Index halos = 2 * traits_.halo;
    for (Index planes = preferred_slab_planes(); planes >= 1;
         planes = planes > 64 ? round_up((planes + halos) / 2, 32) - halos : planes / 2)
      if (choose_batch(planes, 2, enough)) return true;
    return choose_batch(1, 2, 1) || choose_batch(1, 1, 1);
  }

  // False if fewer than `enough` projections fit beside slabs of this thickness, in rings of this many slots.
  bool choose_batch(Index slab_planes, Index slots, Index enough) {
    plan_.slab_planes = slab_planes;
    plan_.most_rows = most_rows(job_, slab_planes);
    plan_.band_rows = plan_.most_rows.front();
    plan_.slabs.slots = std::min(slots, slab_count());
    const auto fits_with = [&](Index groups) {
      plan_.groups_a_batch = groups;
      plan_.loads.slots = std::min(slots, slab_count() * plan_.batch_count());
      return fits(plan_);
    };
    const BatchSizes sizes(plan_.approach.groups, job_.chain.needs_all_projections());
    if (!fits_with(sizes.with(enough))) return false;
    const Index wanted = plan_.approach.batch_bytes / (plan_.band_rows * job_.scan.columns * bytes_of<float>);
    const Index useful = std::min(std::max(wanted, plan_.approach.least_batch), plan_.approach.most_batch);
    const Index most = sizes.with(std::max({useful, enough, job_.scan.block_projections}));
    return fits_with(sizes.evened(largest_where(sizes.with(enough), most, fits_with)));
  }

  // Keeps more raw rows on the device, where slabs would otherwise read or decode the same ones again.
  void widen_bands() {
    const Index all_rows = job_.raw_rows().size();
    const Index rows_touched = slab_count() * (plan_.band_rows + job_.scan.block_rows - 1);
    if (slab_count() == 1 || traits_.follows_helix || traits_.planes_a_volume > 0 ||
        rows_touched < all_rows + all_rows / 2)
      return;
    Plan wide = plan_;
    wide.loads.slots = plan_.batch_count();
    const auto fits_with = [&](Index band_rows) {
      wide.band_rows = band_rows;
      return fits(wide);
    };
    // Less than two slabs' worth would not pay for the loss of reading ahead.
    const Index fewest = most_rows(job_, 2 * plan_.slab_planes).front();
    if (fits_with(fewest) && fits_with(largest_where(fewest, all_rows, fits_with))) plan_ = std::move(wide);
  }

  // An output that deflates rows by itself gathers those of a row of blocks, and has a compressor.
  Index bytes_per_writer() const {
    if (!job_.delivery.blocks) return 0;
    const BlockGrid grid(*job_.delivery.blocks, traits_.rows, traits_.columns, sample_bytes(job_.type));
    return (2 * grid.across() + 1) * grid.most_stream_bytes() + (plan_.delivery.blocks ? 0 : 256 * kib);
  }

  void size_rings(Plan& plan) const {
    const ScanInfo& scan = job_.scan;
    const Machine& machine = plan.machine;
    Ring &loads = plan.loads, &slabs = plan.slabs;
    const Index raw_row = scan.columns * sample_bytes(scan.type), row = traits_.columns * sample_bytes(job_.type);
    const Index share = machine.host_bytes / 8;  // For each side.
    const Index wanted = std::min(piece_bytes, share / machine.threads);
    const Index block =
        std::min(scan.block_projections, plan.batch_size()) * std::min(scan.block_rows, plan.band_rows) * raw_row;

    loads.slot_bytes = round_up(plan.batch_size() * plan.band_rows * raw_row, 256);
    loads.piece_bytes = round_up(std::min(std::max(wanted, block), loads.slot_bytes), 64);
    const Index pieces = ceil_div(loads.slot_bytes, loads.piece_bytes) * loads.slots;
    const Index affordable = share / (loads.piece_bytes + scan.bytes_per_reader);
    loads.threads = static_cast<int>(std::clamp<Index>(std::min(pieces, affordable), 1, machine.threads));
    loads.decodes = machine.device.is_gpu && scan.decodes_rows_apart && loads.piece_bytes >= DeviceDecoder::least_bytes;

    const SlabLayout layout =
        SlabLayout::largest(plan.delivery, {plan.slab_planes, traits_.rows, traits_.columns}, sample_bytes(job_.type));
    slabs.slot_bytes = layout.slot_bytes();
    slabs.piece_bytes = round_up(std::max(std::clamp(wanted, row, traits_.rows * row), layout.most_stream_bytes()), 64);
    slabs.staged = machine.device.is_gpu;
    const Index writers = std::clamp<Index>(
        std::min(plan.slab_planes, share / (slabs.piece_bytes + bytes_per_writer())), 1, machine.threads);
    slabs.threads = job_.has_sink ? static_cast<int>(writers) : 0;
  }

  // Fills in the rings, and counts what a pass makes by making the same.
  bool fits(Plan& plan) const {
    size_rings(plan);
    const Machine& machine = plan.machine;
    Arena counter(machine);
    const References references(counter, job_.scan, job_.chain.input(), reference_rows_);
    const Index while_averaging = machine.host_share_of(counter.footprint()) + references.averaging_bytes();
    const PipelineMemory memory(counter, plan.loads, plan.slabs, job_.scan.bytes_per_reader);
    counter.reserve_on_host(plan.slabs.threads * bytes_per_writer());
    const SlabBuilder builder(counter, job_, plan, references);
    plan.footprint = counter.footprint();
    // The references are averaged before the rest exists.
    plan.footprint.host += std::max<Index>(while_averaging - machine.host_share_of(plan.footprint), 0);
    return machine.fits(plan.footprint);
  }

  const Job& job_;
  MethodTraits traits_;
  Range reference_rows_;
  Index shared_rows_;  // Of a slab and the next.
  Plan plan_;
};

}  // namespace

std::optional<Plan> try_plan(const Job& job, const Machine& machine, Range reference_rows) {
  Plan plan = Planner(job, machine, reference_rows).plan();
  return machine.fits(plan.footprint) ? std::optional(std::move(plan)) : std::nullopt;
}

Plan make_plan(const Job& job, const Machine& machine, Range reference_rows) {
  Plan plan = Planner(job, machine, reference_rows).plan();
  require_room(machine, plan.footprint, job.scan.name + ": one slice");
  return plan;
}

}  // namespace hst
