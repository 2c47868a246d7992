#include "filters/stages/stripes/stripes.hpp"

#include <algorithm>

#include "filters/stages/stripes/guard.hpp"
#include "filters/stages/stripes/steady.hpp"

namespace hst {

Shape StripeSpec::tile() const {
  const Index planes = tile_bytes / (largest.rows * largest.columns * bytes_of<float>);
  return {std::clamp<Index>(planes, 1, largest.planes), largest.rows, largest.columns};
}

int StripeSpec::window(std::optional<Index> given, Index usual, Index share) const {
  return static_cast<int>(given.value_or(std::min(usual, largest.columns / share)) | 1);
}

void StripeRemover::apply(View<float> sinograms) {
  const Shape tile = spec_.tile();
  if (sinograms.shape.rows != tile.rows || sinograms.shape.columns != tile.columns)
    throw Error("stripe removal needs whole sinograms, of the size that it was planned for");
  const Range all{0, sinograms.shape.planes};
  for (Index i = 0; i < ceil_div(all.size(), tile.planes); ++i)
    apply_to_tile(sinograms.planes(all.piece(i, tile.planes)));
}

std::unique_ptr<StripeRemover> make_stripe_remover(Arena& arena, const StripeSpec& spec) {
  if (spec.method == Stripes::sort) return make_sort_remover(arena, spec);
  if (spec.method == Stripes::mean) return make_mean_remover(arena, spec);
  return spec.method == Stripes::vo ? make_vo_remover(arena, spec) : make_wavelet_remover(arena, spec);
}

Range StripeRemoval::rows_needed(Range out) const {
  return method_ == Stripes::automatic ? out.widened(SteadyRemover::rows_beside) : out;
}

Step StripeRemoval::bind(const StageSizes& largest, Arena& arena) const {
  const auto [projections, rows, columns] = largest.in;
  const StripeSpec spec{
      method_, {rows, projections, columns}, is_attenuation_, arena.machine().tile_bytes(gpu_tile_bytes), tuning_};
  if (method_ == Stripes::automatic)
    return [remover = std::make_shared<SteadyRemover>(arena, spec, axis_)](const StageCall& call) {
      const Range wanted = call.out_rows.shifted(-call.in_rows.begin);
      remover->apply(call.in.transposed(), call.in_rows.begin, wanted);
      return call.in.rows(wanted);
    };
  const SampleGuard guard(arena, spec.largest, axis_, is_attenuation_, method_ != Stripes::wavelet);
  return [guard, remover = std::shared_ptr(make_stripe_remover(arena, spec))](const StageCall& call) {
    guard.look_before(call.in.transposed());
    remover->apply(call.in.transposed());
    guard.look_after(call.in.transposed(), call.in_rows.begin, call.harmed);
    return call.in;
  };
}

}  // namespace hst
