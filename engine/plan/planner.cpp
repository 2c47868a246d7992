#include "engine/plan/planner.hpp"

#include <algorithm>

#include "engine/plan/footprint.hpp"
#include "engine/settings/table.hpp"

namespace hst {
namespace {

bool has_tensor_cores(const DeviceInfo& device) { return device.compute_capability >= 80; }

// Rows that a slab shares with the next.
Index shared_rows(const Job& job) { return most_rows(job, 1).binned - 1; }

// Most rows between the slices are not needed, so each slice is a slab.
bool is_sparse(const Job& job) { return job.sweep.empty() && job.slices.step > 8 + shared_rows(job); }

Projector choose_projector(const Job& job, const DeviceInfo& device) {
  const Projector asked = job.settings.projector;
  if (!device.is_gpu) {
    if (asked == Projector::automatic || asked == Projector::exact) return Projector::exact;
    throw UsageError(concat("--projector ", name_of(asked), " needs a GPU; the CPU has the exact projector"));
  }

  if (asked == Projector::tensor && !job.upright())
    throw UsageError("--projector tensor cannot do a tilted axis or a sweep; use texture or exact");
  if (asked == Projector::tensor && !has_tensor_cores(device))
    throw UsageError(concat("--projector tensor needs compute capability 8.0, which ", device.model, " lacks"));
  if (asked != Projector::automatic) return asked;
  return fastest_projector(device, job.settings, job.upright(), is_sparse(job) ? 1 : job.slices.count);
}

// What does not depend on the budgets.
Plan start_plan(const Job& job, const Machine& machine) {
  Plan plan;
  Index most_members = 1;
  if (job.product == Product::volume) {
    plan.projector = BackprojectorSpec{.projector = choose_projector(job, machine.device), .upright = job.upright()};
    plan.projector->burst = job.settings.burst.value_or(plan.projector->burst);
    // Groups reorder the projections, and stripe removal needs them in order.
    if (plan.projector->projector == Projector::texture && job.grid.is_symmetric() &&
        job.settings.stripes == Stripes::none)
      most_members = plan.projector->burst;
  }
  // A member may be off by the angle that moves the slice's edge by the texture unit's own step.
  const double tolerance_deg = degrees(2.0 / 256 / static_cast<double>(job.grid.columns));
  plan.groups = group_angles(job.angles_deg(), tolerance_deg, most_members);
  if (plan.projector) plan.projector->symmetry = plan.groups.symmetry;
  plan.reference_rows = job.rows_for({0, job.slices.count}).raw;
  return plan;
}

bool fits(const Plan& plan, const Machine& machine) {
  return plan.host_bytes <= machine.host_bytes && (!machine.device.is_gpu || plan.device_bytes <= machine.device_bytes);
}

// The largest value from `low` to `high` that `holds`, if it holds for `low`.
template <class Predicate>
Index largest(Index low, Index high, const Predicate& holds) {
  while (low < high) {
    const Index middle = low + (high - low + 1) / 2;
    if (holds(middle))
      low = middle;
    else
      high = middle - 1;
  }
  return low;
}

Index preferred_slab_planes(const Job& job, const Machine& machine) {
  const Index count = job.slices.count;
  if (!job.sweep.empty()) return count;
  if (is_sparse(job)) return 1;
  // Whole groups of the projector. Thick slabs waste less on shared rows, but writing overlaps only if there are
  // several.
  const Index group = !machine.device.is_gpu ? 32 : job.upright() && count >= 512 ? 128 : 64;
  return std::min(count, round_up(std::clamp(4 * shared_rows(job), group, std::max(group, count / 6)), group));
}

// Batches are even, so that the ramp filter's pairs are the same however the projections are cut.
class BatchSizes {
 public:
  BatchSizes(const Job& job, const Plan& plan) : all_(plan.groups.count()), members_(plan.groups.symmetry.members) {
    fewest_ = job.settings.stripes != Stripes::none ? all_ : std::min<Index>(all_, members_ == 1 ? 2 : 1);
  }

  Index fewest() const { return fewest_; }
  Index with(Index projections) const { return std::clamp(projections / members_, fewest_, all_); }
  // No more than `groups`, and with the last batch nearly as large as the others.
  Index evened(Index groups) const {
    if (groups >= all_) return all_;
    const Index unit = members_ == 1 ? 2 : 1;
    return round_up(ceil_div(all_, ceil_div(all_, groups / unit * unit)), unit);
  }

 private:
  Index all_, members_, fewest_;
};

// Chooses the batch for this slab thickness and these slots. False if fewer than `enough` projections fit.
bool choose_batch(Plan& plan, const Job& job, const Machine& machine, Index enough) {
  const RowCounts rows = most_rows(job, plan.slab_planes);
  plan.band_rows = rows.raw;
  const Index slabs = ceil_div(job.slices.count, plan.slab_planes), slots = plan.load_slots;
  plan.slab_slots = std::min(slots, slabs);
  const auto fits_with = [&](Index groups) {
    plan.groups_a_batch = groups;
    plan.load_slots = std::min(slots, slabs * plan.batch_count());
    size_buffers(plan, job, rows, machine);
    return fits(plan, machine);
  };
  const BatchSizes sizes(job, plan);
  if (!fits_with(sizes.with(enough))) return false;
  // The tensor projector likes long sums. The others gain nothing, and smaller batches start the pipeline sooner.
  const bool long_sums = plan.projector && plan.projector->projector == Projector::tensor;
  const Index wanted = (long_sums ? 4 * gib : 512 * mib) / (rows.raw * job.scan.columns * bytes_of<float>);
  const Index burst = plan.projector && plan.projector->projector == Projector::texture ? plan.projector->burst : 0;
  const Index most = sizes.with(std::max({wanted, enough, burst, job.scan.block_projections}));
  return fits_with(sizes.evened(largest(sizes.with(enough), most, fits_with)));
}

// Keeps more raw rows on the device, where slabs would otherwise read or decode the same ones again.
void widen_bands(Plan& plan, const Job& job, const Machine& machine) {
  const RowCounts rows = most_rows(job, plan.slab_planes);
  const Index slabs = ceil_div(job.slices.count, plan.slab_planes), all_rows = plan.reference_rows.size();
  const Index rows_touched = slabs * (rows.raw + job.scan.block_rows - 1);
  if (slabs == 1 || rows_touched < all_rows + all_rows / 2) return;
  Plan wide = plan;
  wide.load_slots = plan.batch_count();
  const auto fits_with = [&](Index band_rows) {
    wide.band_rows = band_rows;
    size_buffers(wide, job, rows, machine);
    return fits(wide, machine);
  };
  // Less than two slabs' worth would not pay for the loss of reading ahead.
  const Index fewest = most_rows(job, 2 * plan.slab_planes).raw;
  if (fits_with(fewest) && fits_with(largest(fewest, all_rows, fits_with))) plan = wide;
}

void lay_out_bands(Plan& plan, const Job& job) {
  const Range all{0, job.slices.count};
  const bool whole_bands = plan.load_slots >= plan.batch_count();
  for (Index number = 0; number < ceil_div(all.size(), plan.slab_planes); ++number) {
    const Range planes = all.piece(number, plan.slab_planes);
    const Slab slab{planes, job.rows_for(planes)};
    Range joined = slab.rows.raw;
    if (!plan.bands.empty()) {
      const Range last = plan.bands.back().rows;
      joined = {std::min(last.begin, joined.begin), std::max(last.end, joined.end)};
    }
    if (plan.bands.empty() || !whole_bands || joined.size() > plan.band_rows) {
      plan.bands.push_back({slab.rows.raw, {slab}});
    } else {
      plan.bands.back().rows = joined;
      plan.bands.back().slabs.push_back(slab);
    }
  }
}

// Leaves the smallest cut in `plan` if none fits.
bool cut(Plan& plan, const Job& job, const Machine& machine) {
  const auto attempt = [&](Index planes, Index slots, Index enough) {
    plan.slab_planes = planes;
    plan.load_slots = slots;
    return choose_batch(plan, job, machine, enough);
  };
  // Each batch touches the whole slab once more, so a thinner slab is better than a tiny batch.
  const Index enough = job.upright() ? 128 : 32;
  for (Index planes = preferred_slab_planes(job, machine); planes >= 1;
       planes = planes > 64 ? round_up(planes / 2, 32) : planes / 2)
    if (attempt(planes, 2, enough)) return true;
  return attempt(1, 2, 1) || attempt(1, 1, 1);
}

}  // namespace

Projector fastest_projector(const DeviceInfo& device, const Settings& settings, bool upright, Index slices) {
  if (device.is_gpu && (!upright || settings.burst)) return Projector::texture;
  // The tensor projector computes its weights for any number of slices, and that costs more than these few.
  return has_tensor_cores(device) && slices > 4 ? Projector::tensor : Projector::exact;
}

std::vector<Index> Plan::batch(Index number) const {
  const Range some = Range{0, groups.count()}.piece(number, groups_a_batch);
  std::vector<Index> positions;
  for (int member = 0; member < groups.symmetry.members; ++member)
    for (Index group = some.begin; group < some.end; ++group)
      positions.push_back(groups.members[group * groups.symmetry.members + member]);
  return positions;
}

Index Plan::slab_count() const {
  Index count = 0;
  for (const Band& band : bands) count += std::ssize(band.slabs);
  return count;
}

std::optional<Plan> try_plan(const Job& job, const Machine& machine) {
  Plan plan = start_plan(job, machine);
  if (!cut(plan, job, machine)) return std::nullopt;
  widen_bands(plan, job, machine);
  lay_out_bands(plan, job);
  return plan;
}

Plan make_plan(const Job& job, const Machine& machine) {
  if (auto plan = try_plan(job, machine)) return std::move(*plan);
  Plan smallest = start_plan(job, machine);
  cut(smallest, job, machine);
  const bool host = smallest.host_bytes > machine.host_bytes;
  // Buffers that are sized as a share of the budget grow with it.
  const Index needed = host ? smallest.host_bytes : smallest.device_bytes,
              budget = host ? machine.host_bytes : machine.device_bytes;
  throw Error(concat(job.scan.name, ": one slice needs at least ", size_text(needed), " (", needed, " bytes) of ",
                     host ? "host" : "GPU", " memory, but the budget is ", size_text(budget), "; raise ",
                     host ? "--memory" : "--gpu-memory", ", or ask for less with --bin, --region or --slices"));
}

}  // namespace hst
