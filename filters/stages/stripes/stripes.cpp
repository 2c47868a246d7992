#include "filters/stages/stripes/stripes.hpp"

#include <algorithm>

#include "filters/stages/stripes/guard.hpp"

namespace hst {

Shape StripeSpec::tile() const {
  const Index planes = tile_bytes / (largest.rows * largest.columns * bytes_of<float>);
  return {std::clamp<Index>(planes, 1, largest.planes), largest.rows, largest.columns};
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
  return spec.method == Stripes::vo ? make_vo_remover(arena, spec) : make_wavelet_remover(arena, spec);
}

Step StripeRemoval::bind(const StageSizes& largest, Arena& arena) const {
  const auto [projections, rows, columns] = largest.in;
  const StripeSpec spec{
      method_, {rows, projections, columns}, is_attenuation_, arena.machine().tile_bytes(gpu_tile_bytes)};
  const SampleGuard guard(arena, spec.largest, axis_, is_attenuation_, method_ == Stripes::vo);
  return [guard, remover = std::shared_ptr(make_stripe_remover(arena, spec))](const StageCall& call) {
    guard.look_before(call.in.transposed());
    remover->apply(call.in.transposed());
    guard.look_after(call.in.transposed(), call.in_rows.begin, call.harmed);
    return call.in;
  };
}

}  // namespace hst
