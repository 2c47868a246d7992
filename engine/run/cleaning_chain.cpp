#include "engine/run/cleaning_chain.hpp"

#include "filters/stages/correct.hpp"
#include "filters/stages/resample.hpp"
#include "filters/stages/upright.hpp"
#include "hst/median.hpp"

namespace hst {

CleaningChain::CleaningChain(Backend& backend, const Job& job, View<float> work,
                             const std::optional<StripeSpec>& stripes, const std::optional<PhaseSpec>& phase)
    : backend_(backend),
      job_(job),
      work_(work),
      needs_log_(job.settings.input != InputKind::attenuation && job.product != Product::destriped),
      needs_transmissions_(job.settings.zingers || job.settings.bin > 1 || stripes || phase) {
  if (job.widening) widening_weights_ = backend.upload(job.widening->weights);
  if (stripes) stripes_ = make_stripe_remover(backend, *stripes);
  if (phase) phase_.emplace(backend, *phase);
}

View<float> CleaningChain::other_than(const View<float>& current, Index rows, Index columns) const {
  return dense_view(work_.row(current.data < work_.row(1, 0) ? 1 : 0, 0), {current.shape.planes, rows, columns});
}

View<float> CleaningChain::run(View<float> batch, const RowChain& rows) {
  const Settings& settings = job_.settings;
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
  if (needs_log_ && needs_transmissions_) backend_.map({MinusLog{batch}});

  const bool rolled = settings.roll_deg != 0;
  if (job_.turn)
    next(rows.working.size(), job_.turned_columns, [&](View<float> out) {
      backend_.map({Upright{out, batch, rows.working.begin, rows.turned.begin, *job_.turn, rolled,
                            rolled && settings.padding == Padding::zero}});
    });
  if (job_.widening)
    next(rows.working.size(), job_.working.columns, [&](View<float> out) {
      backend_.map({Widen{out, batch, widening_weights_.as<float>(), narrow<int>(job_.widening->added_left)}});
    });
  return batch;
}

}  // namespace hst
