#include "engine/run/projection_stages.hpp"

#include <algorithm>

#include "filters/stages/correct.hpp"
#include "filters/stages/upright.hpp"

namespace hst {

ProjectionStages::ProjectionStages(Backend& backend, const Job& job, const Plan& plan, const References& references)
    : backend_(backend),
      job_(job),
      plan_(plan),
      references_(references),
      work_(backend.allocate(plan.work_buffers * plan.work_floats * bytes_of<float>)),
      replaced_(backend.upload(std::vector<Counter>{0})),
      cleaning_(backend, job, work_.view<float>({plan.work_buffers, 1, plan.work_floats}), plan.stripes, plan.phase),
      counted_up_to_(plan.batch_count()) {
  // A plan may be one part of the work. Rows that it shares with the planes before it count there.
  if (const Index first = plan.bands.empty() ? 0 : plan.bands.front().slabs.front().planes.begin; first > 0)
    counted_up_to_.assign(plan.batch_count(), job.rows_for({0, first}).raw.end);
  std::vector<FlatMix> mixes;
  std::vector<float> weights;
  for (Index batch = 0; batch < plan.batch_count(); ++batch)
    for (const Index position : plan.batch(batch)) {
      const bool present = position != AngleGroups::absent;
      mixes.push_back(references.mix_for(present ? job.projections[position] : 0));
      weights.push_back(present ? static_cast<float>(job.weights[position]) : 0);
    }
  mixes_ = backend.upload(mixes);
  weights_ = backend.upload(weights);
  if (plan.ramp) ramp_.emplace(backend, *plan.ramp);
}

View<float> ProjectionStages::correct(const Load& load, Range rows) {
  const Index count = Range{0, std::ssize(plan_.groups.members)}.piece(load.batch, plan_.batch_size()).size();
  const View<float> out = work_.view<float>({count, rows.size(), job_.scan.columns});
  Index& counted_up_to = counted_up_to_[load.batch];
  visit_type(job_.scan.type, [&]<class Raw>(Raw) {
    const auto raw = dense_view(reinterpret_cast<const Raw*>(load.data), {count, load.rows.size(), job_.scan.columns});
    backend_.map({Correct<Raw>{out, raw.rows(rows.shifted(-load.rows.begin)), references_.dark(rows),
                               references_.beam(rows), mixes_.as<FlatMix>() + load.batch * plan_.batch_size(),
                               job_.settings.input == InputKind::attenuation, cleaning_.leaves_log_to_correction(),
                               Range{counted_up_to, rows.end}.shifted(-rows.begin), replaced_.as<Counter>()}});
  });
  const bool is_first = load.batch == 0 && counted_up_to == 0;
  if (is_first && job_.settings.input == InputKind::transmission && replaced_values() > out.shape.size() / 10 * 9)
    throw Error(concat(job_.scan.name,
                       ": nearly all values lie outside 1e-6 to 10, so they are no transmissions; check --input"));
  counted_up_to = std::max(counted_up_to, rows.end);
  return out;
}

View<const float> ProjectionStages::run(const Load& load, const Slab& slab) {
  const RowChain& rows = slab.rows;
  const View<float> batch = cleaning_.run(correct(load, rows.raw), rows);
  const View<float> wanted = job_.upright() ? batch.rows(Steps{0, slab.planes.size(), job_.slices.step}) : batch;
  if (!ramp_) return wanted;
  ramp_->apply(wanted.transposed(), weights_.as<float>() + load.batch * plan_.batch_size());
  if (job_.turn) backend_.map({CropToDetector{batch, rows.working.begin, job_.visible()}});
  return wanted;
}

Index ProjectionStages::replaced_values() {
  return static_cast<Index>(backend_.download(replaced_.as<Counter>(), 1)[0]);
}

}  // namespace hst
