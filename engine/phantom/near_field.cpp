#include "engine/phantom/near_field.hpp"

#include <algorithm>
#include <complex>
#include <numbers>

#include "filters/cpu/cpu_backend.hpp"
#include "filters/device/fft.hpp"

namespace hst {

void NearField::propagate(std::vector<float>& image, Index columns) const {
  using Wave = std::complex<float>;
  const Index rows = std::ssize(image) / columns;
  const FftShape shape{1, fast_fft_length(rows), fast_fft_length(columns)};
  const auto factors = [&](Index size) {
    std::vector<Wave> along(size);
    for (Index i = 0; i < size; ++i)
      along[i] =
          std::polar(1.0 / size, -std::numbers::pi * zone_area * std::pow(std::min(i, size - i) / double(size), 2));
    return along;
  };
  const std::vector<Wave> down = factors(shape.height), across = factors(shape.length);

  std::vector<Wave> wave(shape.height * shape.length);
  for (Index v = 0; v < shape.height; ++v)
    for (Index u = 0; u < shape.length; ++u) {
      const float half = image[std::min(v, rows - 1) * columns + std::min(u, columns - 1)] / 2;
      wave[v * shape.length + u] = std::polar(std::exp(-half), -half * static_cast<float>(delta_beta));
    }
  const auto backend = make_cpu_backend(1);
  const auto fft = backend->plan_fft(shape);
  fft->forward(reinterpret_cast<float*>(wave.data()));
  for (Index v = 0; v < shape.height; ++v)
    for (Index u = 0; u < shape.length; ++u) wave[v * shape.length + u] *= down[v] * across[u];
  fft->inverse(reinterpret_cast<float*>(wave.data()));
  backend->wait();
  for (Index v = 0; v < rows; ++v)
    for (Index u = 0; u < columns; ++u) image[v * columns + u] = std::norm(wave[v * shape.length + u]);
}

}  // namespace hst
