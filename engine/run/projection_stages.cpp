#include "engine/run/projection_stages.hpp"

#include <algorithm>

#include "filters/median/median.hpp"
#include "filters/pixel_job.hpp"

namespace hst {

ProjectionStages::ProjectionStages(Backend& backend, const Job& job, const Plan& plan, const References& references)
    : backend_(backend),
      job_(job),
      plan_(plan),
      references_(references),
      work_(backend.allocate(plan.work_buffers * plan.work_floats * bytes_of<float>)),
      replaced_(backend.upload(std::vector<Counter>{0})),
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
  if (job.widening) widening_weights_ = backend.upload(job.widening->weights);
  if (plan.stripes) stripes_ = make_stripe_remover(backend, *plan.stripes);
  if (plan.phase) phase_.emplace(backend, *plan.phase);
  if (plan.ramp) ramp_.emplace(backend, *plan.ramp);
}

View<float> ProjectionStages::other_than(const View<float>& current, Index rows, Index columns) const {
  const View<float> both = work_.view<float>({2, 1, plan_.work_floats});
  return dense_view(both.row(current.data < both.row(1, 0) ? 1 : 0, 0), {current.shape.planes, rows, columns});
}

View<float> ProjectionStages::correct(const Load& load, Range rows, bool take_log) {
  const Index count = Range{0, std::ssize(plan_.groups.members)}.piece(load.batch, plan_.batch_size()).size();
  const View<float> out = work_.view<float>({count, rows.size(), job_.scan.columns});
  Index& counted_up_to = counted_up_to_[load.batch];
  visit_type(job_.scan.type, [&]<class Raw>(Raw) {
    const auto raw = dense_view(reinterpret_cast<const Raw*>(load.data), {count, load.rows.size(), job_.scan.columns});
    backend_.map({Correct<Raw>{out, raw.rows(rows.shifted(-load.rows.begin)), references_.dark(rows),
                               references_.beam(rows), mixes_.as<FlatMix>() + load.batch * plan_.batch_size(),
                               job_.settings.input == InputKind::attenuation, take_log,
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
  const Settings& settings = job_.settings;
  const RowChain& rows = slab.rows;
  const bool needs_log = settings.input != InputKind::attenuation && job_.product != Product::destriped;
  const bool cleaned = settings.zingers || settings.bin > 1 || stripes_ || phase_;

  View<float> batch = correct(load, rows.raw, needs_log && !cleaned);
  // Each stage writes into the other work buffer.
  const auto next = [&](Index row_count, Index columns, const auto& stage) {
    const View<float> out = other_than(batch, row_count, columns);
    stage(out);
    batch = out;
  };

  if (settings.zingers)
    next(rows.raw.size(), job_.scan.columns, [&](View<float> out) {
      backend_.median({View<const float>(batch),
                       out,
                       {.rows = 3,
                        .columns = 3,
                        .edges = Edges::reflect,
                        .replace = Replace::bright_outliers,
                        .threshold = *settings.zingers}});
    });
  batch = batch.rows(Range{rows.binned.begin * settings.bin, rows.binned.end * settings.bin}.shifted(-rows.raw.begin));
  if (settings.bin > 1)
    next(rows.binned.size(), job_.binned.columns, [&](View<float> out) {
      backend_.map({Bin{out, batch, static_cast<int>(settings.bin)}});
    });
  if (stripes_) stripes_->apply(batch.transposed());
  if (phase_)
    next(rows.turned.size(), job_.binned.columns,
         [&](View<float> out) { phase_->apply(batch, rows.turned.begin - rows.binned.begin, out); });
  if (needs_log && cleaned) backend_.map({MinusLog{batch}});

  const bool rolled = settings.roll_deg != 0;
  if (job_.turn)
    next(rows.working.size(), job_.turned_columns, [&](View<float> out) {
      backend_.map({Turn{out, batch, rows.working.begin, rows.turned.begin, *job_.turn, rolled,
                         rolled && settings.padding == Padding::zero}});
    });
  if (job_.widening)
    next(rows.working.size(), job_.working.columns, [&](View<float> out) {
      backend_.map({Widen{out, batch, widening_weights_.as<float>(), narrow<int>(job_.widening->added_left)}});
    });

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
