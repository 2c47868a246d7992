#include "filters/device/fft.hpp"

#include <complex>
#include <numbers>

#include "tests/support/backend.hpp"
#include "tests/support/catch.hpp"

namespace hst::test {
namespace {

using Complexes = std::vector<std::complex<double>>;

// By the definition, of every run of `length` samples that are `stride` apart.
Complexes transformed(const Complexes& samples, Index length, Index stride) {
  Complexes results(samples.size()), roots(length);
  for (Index i = 0; i < length; ++i) roots[i] = std::polar(1.0, -2 * std::numbers::pi * i / length);
  for (Index at = 0; at < std::ssize(samples); ++at) {
    const Index k = at / stride % length;
    for (Index i = 0; i < length; ++i) results[at] += samples[at + (i - k) * stride] * roots[i * k % length];
  }
  return results;
}

void check_transform(const FftShape& shape, unsigned seed) {
  CAPTURE(shape.count, shape.height, shape.length, shape.real);
  const Index rows = shape.count * shape.height, floats = shape.row_floats(), parts = shape.real ? 1 : 2;
  const std::vector<float> values = white_noise(rows * floats, seed);
  Complexes samples;
  for (Index row = 0; row < rows; ++row)
    for (Index at = row * floats; at < row * floats + parts * shape.length; at += parts)
      samples.emplace_back(values[at], shape.real ? 0 : values[at + 1]);
  const Complexes spectra = transformed(transformed(samples, shape.length, 1), shape.height, shape.length);
  std::vector<double> wanted;
  for (Index row = 0; row < rows; ++row)
    for (Index k = 0; k < floats / 2; ++k)
      wanted.insert(wanted.end(), {spectra[row * shape.length + k].real(), spectra[row * shape.length + k].imag()});

  for (const auto& variant : backend_variants()) {
    CAPTURE(variant->device().model);
    const Buffer signals = variant->upload(values);
    const std::unique_ptr<Fft> fft = variant->plan_fft(shape);
    fft->forward(signals.as<float>());
    CHECK(relative_error(variant->download(signals.as<float>(), rows * floats), wanted) < 2e-6);
    fft->inverse(signals.as<float>());
    std::vector<float> back = variant->download(signals.as<float>(), rows * floats);
    for (Index i = 0; i < rows * floats; ++i)
      back[i] =
          i % floats < parts * shape.length ? back[i] / static_cast<float>(shape.height * shape.length) : values[i];
    CHECK(relative_error(back, values) < 2e-6);
  }
}

TEST_CASE("Fourier transforms follow the definition, for any shape", "[fft]") {
  // cuFFT needs no such search for faults, and takes long to plan.
  const unsigned seed = GENERATE(range(backend().device().is_gpu ? 37U : 0U, 40U));
  std::mt19937 random(seed);
  check_transform({random_between(random, 1, 40), 1, 2 + seed}, seed);
  check_transform({random_between(random, 1, 40), 1, 2 * random_between(random, 1, 80), true}, seed);
  check_transform({random_between(random, 1, 3), random_between(random, 2, 40), random_between(random, 2, 40)}, seed);
}

TEST_CASE("long Fourier transforms follow the definition", "[fft]") {
  for (const Index length : {2048, 2 * 3 * 3 * 5 * 5 * 7, 2 * 257}) {
    check_transform({2, 1, length}, 1);
    check_transform({2, 1, length, true}, 2);
  }
  check_transform({1, 600, 18}, 3);
}

}  // namespace
}  // namespace hst::test
