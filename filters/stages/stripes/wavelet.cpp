// The method is linear and changes one band of each level. So only that band and the approximations are computed, and
// what is damped out of them is transformed back and subtracted.
#include <algorithm>

#include "filters/geometry/axis.hpp"
#include "filters/stages/stripes/stripes.hpp"
#include "filters/stages/stripes/wavelet_ops.hpp"

namespace hst {
namespace {

// Of the Fourier modes along the angle, those that lose more than 4e-6.
Index damped_modes(double sigma) { return 2 * static_cast<Index>(std::ceil(5 * sigma)) + 1; }

Shape next_level(const Shape& shape) {
  return {shape.planes, Db5::coefficients(shape.rows), Db5::coefficients(shape.columns)};
}

// Low-pass along the angles only.
Shape half_level(const Shape& shape) { return {shape.planes, Db5::coefficients(shape.rows), shape.columns}; }

// The few Fourier modes along the angle that are damped: the matrix that gives them, or the one that takes them back.
std::vector<float> mode_matrix(Index angles, double sigma, bool to_modes) {
  const Index modes = damped_modes(sigma);
  std::vector<float> matrix(modes * angles);
  for (Index mode = 0; mode < modes; ++mode) {
    const Index k = (mode + 1) / 2;
    const double copies = 2 * k > angles ? 0 : k == 0 || 2 * k == angles ? 1 : 2;
    for (Index i = 0; i < angles; ++i) {
      const Direction phase = Direction::at(360.0 * k * i / angles);
      const double wave = mode % 2 == 1 ? phase.sin : phase.cos;
      if (to_modes)
        matrix[mode * angles + i] = static_cast<float>(wave * copies / angles);
      else
        matrix[i * modes + mode] = static_cast<float>(wave * std::exp(-1.0 * k * k / (2 * sigma * sigma)));
    }
  }
  return matrix;
}

// What one level keeps between the way down and the way up.
struct Level {
  Allocation<float> half, approximation, detail, spectrum;
  Allocation<const float> analysis, synthesis;

  Level(Arena& arena, const Shape& input, double sigma) {
    const Index modes = damped_modes(sigma);
    const Shape next = next_level(input);
    half = arena.take<float>(half_level(input).size());
    approximation = arena.take<float>(next.size());
    detail = arena.take<float>(next.size());
    spectrum = arena.take<float>(next.planes * modes * next.columns);
    analysis = arena.upload<float>(modes * next.rows, [&] { return mode_matrix(next.rows, sigma, true); });
    synthesis = arena.upload<float>(modes * next.rows, [&] { return mode_matrix(next.rows, sigma, false); });
  }
};

class WaveletRemover final : public StripeRemover {
 public:
  WaveletRemover(Arena& arena, const StripeSpec& spec)
      : StripeRemover(spec), backend_(arena.backend()), sigma_(spec.tuning.sigma.value_or(2)) {
    Shape input = spec.tile();
    for (Index reached = 1; reached < spec.tuning.width.value_or(16); reached *= 2)
      levels_.emplace_back(arena, std::exchange(input, next_level(input)), sigma_);
  }

 private:
  void apply_to_tile(View<float> sinograms) override { replace_by_stripes(0, sinograms); }

  // Below the first level, `image` is replaced by the stripes in it. At the first, they are subtracted from it.
  void replace_by_stripes(int number, View<float> image) {
    const Level& level = levels_[number];
    const Shape next = next_level(image.shape);
    const View<float> half = level.half.view(half_level(image.shape)), detail = level.detail.view(next);
    const View<float> approximation = level.approximation.view(next);
    const View<float> spectrum = level.spectrum.view({next.planes, damped_modes(sigma_), next.columns});
    const bool is_last = number + 1 == std::ssize(levels_);

    backend_->map({WaveletSplit{half, image, true, false}});
    backend_->map({WaveletSplit{detail, half, false, true}});
    backend_->map({MixRows{spectrum, detail, level.analysis.data}});
    backend_->map({MixRows{detail, spectrum, level.synthesis.data}});
    if (!is_last) {
      backend_->map({WaveletSplit{approximation, half, false, false}});
      replace_by_stripes(number + 1, approximation);
      backend_->map({WaveletJoin{half, approximation, false, false, false, 1}});
    }
    backend_->map({WaveletJoin{half, detail, false, true, !is_last, 1}});
    backend_->map({WaveletJoin{image, half, true, false, number == 0, number == 0 ? -1.0F : 1.0F}});
  }

  Backend* backend_;
  double sigma_;
  std::vector<Level> levels_;
};

}  // namespace

std::unique_ptr<StripeRemover> make_wavelet_remover(Arena& arena, const StripeSpec& spec) {
  return std::make_unique<WaveletRemover>(arena, spec);
}

}  // namespace hst
