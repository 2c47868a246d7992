#include "filters/stages/stripes/stripes.hpp"

#include <algorithm>

namespace hst {

Shape StripeSpec::tile() const {
  const Index planes = tile_bytes / (largest.rows * largest.columns * bytes_of<float>);
  return {std::clamp<Index>(planes, 1, largest.planes), largest.rows, largest.columns};
}

Index StripeSpec::device_bytes() const { return method == Stripes::vo ? vo_bytes(tile()) : wavelet_bytes(tile()); }

void StripeRemover::apply(View<float> sinograms) {
  const Shape tile = spec_.tile();
  if (sinograms.shape.rows != tile.rows || sinograms.shape.columns != tile.columns)
    throw Error("stripe removal needs whole sinograms, of the size that it was planned for");
  const Range all{0, sinograms.shape.planes};
  for (Index i = 0; i < ceil_div(all.size(), tile.planes); ++i)
    apply_to_tile(sinograms.planes(all.piece(i, tile.planes)));
}

std::unique_ptr<StripeRemover> make_stripe_remover(Backend& backend, const StripeSpec& spec) {
  return spec.method == Stripes::vo ? make_vo_remover(backend, spec) : make_wavelet_remover(backend, spec);
}

}  // namespace hst
