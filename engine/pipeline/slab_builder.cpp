#include "engine/pipeline/slab_builder.hpp"

#include <algorithm>

#include "filters/device/copy_view.hpp"
#include "filters/stages/quantize.hpp"

namespace hst {

SlabBuilder::SlabBuilder(Arena& arena, const Job& job, const Plan& plan, const References& references,
                         Index first_plane, SolveWatch* watch)
    : backend_(arena.backend()),
      job_(job),
      plan_(plan),
      references_(references),
      watch_(watch),
      mixes_(plan.table_by_batch<FlatMix>(arena, [&](Index k) { return references.mix_for(job.projections[k]); }).data),
      projections_(
          plan.table_by_batch<std::int32_t>(arena, [&](Index k) { return narrow<std::int32_t>(job.projections[k]); })
              .data),
      chain_(arena, job.chain, plan.batch_size(), plan.most_rows),
      method_(job.method->bind(plan, arena)),
      packer_(arena, plan.delivery, {plan.slab_planes, job.shape().rows, job.shape().columns}, job.type),
      clipped_(arena.take_zeros<Counter>(1).data),
      first_plane_(first_plane),
      counted_up_to_(plan.batch_count(), -1) {
  const Shape slab{plan.slab_planes, job.shape().rows, job.shape().columns};
  if (job.type != SampleType::float32) unconverted_ = arena.take<float>(slab.size());
  if (plan.approach.projector) statistics_ = arena.take<Statistics>(slab.planes);
  if (job.inspector) look_ = job.inspector->bind(slab, arena);
  if (plan.machine.device.is_gpu) arena.reserve_on_device(gpu_scratch_bytes);
  // The lists of angles, weights, batches and the like.
  arena.reserve_on_host(128 *
                        (std::ssize(plan.approach.groups.members) + job.chain.output().columns + job.scan.columns));
}

View<float> SlabBuilder::values_of(const Slab& slab, std::byte* slot) const {
  const Shape shape{slab.planes.size(), job_.shape().rows, job_.shape().columns};
  return unconverted_.count > 0 ? unconverted_.view(shape)
                                : dense_view(reinterpret_cast<float*>(packer_.samples_for(slot)), shape);
}

void SlabBuilder::add(const AnyConstView& load, const Band& band, Index batch, const Slab& slab, std::byte* slot,
                      const std::stop_token& stop, StageTimes& times) {
  const ProfiledRange range(*backend_, "batch");
  Stopwatch watch;
  const ChainRows chain_rows =
      job_.method->traits().follows_helix ? job_.rows_for(slab.planes, plan_, batch) : slab.rows;
  const Range rows = chain_rows.front();
  const AnyConstView raw = rows_in(load, rows.shifted(-job_.raw_rows(band, plan_, batch).begin));
  Index& counted_up_to = counted_up_to_[batch];
  if (counted_up_to < 0)
    counted_up_to = job_.needs_batch({0, first_plane_}, plan_, batch)
                        ? job_.rows_for({0, first_plane_}, plan_, batch).front().end
                        : 0;
  RawBatch referenced = references_.batch_of(raw, rows, mixes_ + batch * plan_.batch_size(), {counted_up_to, rows.end});
  referenced.projections = projections_ + batch * plan_.batch_size();
  const View<float> cleaned = [&] {
    const ProfiledRange stages(*backend_, "stages");
    return chain_.run(referenced, chain_rows);
  }();
  const bool is_first = batch == 0 && counted_up_to == 0;
  if (is_first && job_.chain.input() == InputKind::transmission && chain_.replaced_values() > raw.shape.size() / 10 * 9)
    throw Error(concat(job_.scan.name,
                       ": nearly all values lie outside 1e-6 to 10, so they are no transmissions; check --input"));
  counted_up_to = std::max(counted_up_to, rows.end);

  const auto book_time = [&](std::string_view stage) {
    backend_->wait();
    times.add(stage, watch.lap());
  };
  const ProfiledRange method(*backend_, "method");
  method_({cleaned, chain_rows.back().begin, batch, job_.slices.part(slab.planes), values_of(slab, slot), stop,
           book_time, referenced.beam, rows.begin, watch_, band.batches.begin});
}

void SlabBuilder::require_finite(View<const float> values) const {
  backend_->statistics(values, statistics_.data);
  for (const Statistics& slice : backend_->download(statistics_.data, values.shape.planes))
    if (slice.non_finite > 0)
      throw Error(concat(job_.scan.name,
                         ": the volume is not finite, since its values pass the range of float32; "
                         "check --input, the scale of the frames and --pixel-size"));
}

void SlabBuilder::encode(View<const float> values, std::byte* samples, const Encoding& encoding) const {
  visit_volume_type(job_.type, [&]<class Stored>(Stored) {
    const View<Stored> stored = dense_view(reinterpret_cast<Stored*>(samples), values.shape);
    if constexpr (!std::is_same_v<Stored, float>)
      backend_->map({Quantize<Stored>{stored, values, static_cast<float>(encoding.scale.offset),
                                      static_cast<float>(1 / encoding.scale.factor), clipped_}});
    if (encoding.rounding_step > 0) backend_->map({Round<Stored>{stored, encoding.rounding_step}});
  });
}

void SlabBuilder::finish(const Slab& slab, std::byte* slot, const Encoding& encoding) {
  const ProfiledRange range(*backend_, "convert");
  const View<float> values = values_of(slab, slot);
  if (const auto& mask = job_.mask) backend_->map({MaskSlices{values, mask->grid, mask->radius}});
  if (statistics_.count > 0) require_finite(values);
  if (look_) look_(values, slab.planes);
  encode(values, packer_.samples_for(slot), encoding);
  packer_.pack(slab.planes, slot);
  backend_->wait();
}

PassCounts SlabBuilder::counts() const {
  PassCounts counts{chain_.replaced_values(), static_cast<Index>(backend_->download(clipped_, 1)[0]),
                    chain_.harmed_places()};
  if (watch_ != nullptr) counts += {.convergence = watch_->convergence, .iterations_kept = watch_->iterations_kept};
  return counts;
}

}  // namespace hst
