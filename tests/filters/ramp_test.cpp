// Pack, unpack, the ramp filter and phase retrieval.
#include "filters/stages/ramp.hpp"

#include <algorithm>

#include "filters/stages/pack.hpp"
#include "filters/stages/phase.hpp"
#include "filters/stages/projection_filter.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/catch.hpp"
#include "tools/bench/reference.hpp"

namespace hst::test {
namespace {

using Floats = std::vector<float>;
using std::numbers::pi;

Floats packed(const Floats& rows, Index count, Index length, FftLayout layout, Padding padding) {
  const Shape shape{1, count, std::ssize(rows) / count};
  const Index pairs = ceil_div(count, 2);
  const OnDevice<float> in(shape, rows);
  const OnDevice<float> out(layout == FftLayout::planar ? Shape{1, 2 * pairs, length} : Shape{1, pairs, 2 * length},
                            NAN);
  backend().map({Pack{out.view(), in.view(), layout, padding}});
  return out.values();
}

TEST_CASE("pack pads with nothing, zeros or the nearer edge") {
  const auto planar = [](const Floats& row, Index length, Padding padding) {
    Floats both = packed(row, 1, length, FftLayout::planar, padding);
    CHECK(Floats(both.begin() + length, both.end()) == Floats(length, 0));  // The odd row's partner.
    both.resize(length);
    return both;
  };
  CHECK(planar({1, 2, 3, 4}, 4, Padding::none) == Floats{1, 2, 3, 4});
  CHECK(planar({1, 2, 3, 4}, 8, Padding::zero) == Floats{1, 2, 3, 4, 0, 0, 0, 0});
  CHECK(planar({1, 2, 3, 4}, 8, Padding::edge) == Floats{1, 2, 3, 4, 4, 4, 1, 1});
  CHECK(planar({1, 2, 3}, 8, Padding::edge) == Floats{1, 2, 3, 3, 3, 1, 1, 1});
}

TEST_CASE("the interleaved layout alternates the rows of a pair") {
  CHECK(packed({1, 2, 3, 4, 5, 6}, 3, 4, FftLayout::interleaved, Padding::edge) ==
        Floats{1, 3, 2, 4, 2, 4, 1, 3, 5, 0, 6, 0, 6, 0, 5, 0});
}

TEST_CASE("unpack undoes pack and scales, with pitches on both sides") {
  const FftLayout layout = GENERATE(FftLayout::interleaved, FftLayout::planar);
  const Shape shape{2, 5, 1031};
  const Floats values = white_noise(shape.size(), 1);
  const bool planar = layout == FftLayout::planar;
  const OnDevice<float> in(shape, values), out(shape, 9.0F), middle({2, planar ? 6 : 3, 5000}, NAN);
  const View<float> padded = middle.view().columns({0, planar ? 2048 : 4096});
  backend().map({Pack{padded, in.view().columns({0, 1027}), layout, Padding::edge}});
  backend().map({Unpack{out.view().columns({0, 1027}), padded, layout, 0.25F}});
  Floats want = values;
  for (Index i = 0; i < shape.size(); ++i) want[i] = i % shape.columns < 1027 ? want[i] / 4 : 9;
  CHECK(out.values() == want);
}

TEST_CASE("the ramp filter gives the worked example") {
  const FftLayout layout = GENERATE(FftLayout::interleaved, FftLayout::planar);
  const auto filtered = [&](Padding padding) {
    const OnDevice<float> row({1, 1, 4}, Floats{1, 2, 3, 4});
    Arena arena(backend());
    RampFilter(arena, {{1, 1, 4}, Window::ramp, 1, padding, layout}).apply(row.view());
    return row.values();
  };
  CHECK(relative_error(filtered(Padding::zero), Floats{0.002326F, 0.094715F, 0.142073F, 0.684779F}) < 3e-6);
  CHECK(relative_error(filtered(Padding::edge), Floats{-0.144027F, 0.038426F, 0.085783F, 0.268236F}) < 3e-6);
}

TEST_CASE("the ramp filter is the convolution with its kernel, for any shape and tile") {
  const int seed = GENERATE(range(0, 12));
  std::mt19937 random(seed);
  const Padding padding = static_cast<Padding>(seed % 3);
  const Index columns = padding == Padding::none ? 2 * random_between(random, 1, 40) : random_between(random, 1, 90);
  const Shape shape{random_between(random, 1, 5), random_between(random, 1, 11), columns};
  const RampSpec spec{
      {shape.planes + 1, shape.rows + 2, columns}, Window::ramp, 1, padding, static_cast<FftLayout>(seed % 2),
      random_between(random, 1, 20) * kib};
  const Floats values = white_noise(shape.size(), seed), weights = white_noise(shape.rows, 99);
  const Index length = spec.length();
  REQUIRE(length >= (padding == Padding::none ? 1 : 2) * columns);

  std::vector<double> want;
  for (Index row = 0; row < shape.planes * shape.rows; ++row) {
    const float* samples = &values[row * columns];
    const auto padded = [&](Index i) -> double {
      if (i < columns) return samples[i];
      return padding == Padding::zero ? 0 : samples[i < (columns + length) / 2 ? columns - 1 : 0];
    };
    for (Index u = 0; u < columns; ++u)
      want.push_back(weights[row % shape.rows] * reference::ramp_filtered(padded, length, u));
  }
  for (const auto& variant : backend_variants()) {
    const OnDevice<float> rows(shape, values), factors({1, 1, shape.rows}, weights);
    Arena arena(*variant);
    RampFilter(arena, spec).apply(rows.view(), factors.data());
    CAPTURE(seed, variant->device().model);
    CHECK(relative_error(rows.values(), want) < 3e-6);
  }
}

TEST_CASE("a row that is continued as a chord is filtered as that whole row") {
  const int seed = GENERATE(range(0, 8));
  std::mt19937 random(seed);
  const Index columns = random_between(random, 20, 90);
  const Cylinder cylinder{0.1 * random_between(random, 20, 10 * columns - 30), 1.0 * random_between(random, 95, 900)};
  const Shape shape{3, 2, columns};
  const Floats values = white_noise(shape.size(), seed);
  const auto chord = [&](Index u) {
    return std::sqrt(std::max(std::pow(cylinder.radius, 2) - std::pow(u - cylinder.center, 2), 0.0));
  };
  std::vector<double> want(shape.size());
  for (Index i = 0; i < shape.size(); ++i)
    for (Index u = -1000; u < 1000; ++u) {
      const Index nearest = std::clamp<Index>(u, 0, columns - 1), distance = std::abs(u - i % columns);
      const double tap = distance == 0 ? 0.25 : distance % 2 == 0 ? 0 : -1 / std::pow(pi * distance, 2);
      want[i] += tap * values[i - i % columns + nearest] * chord(u) / chord(nearest);
    }
  const OnDevice<float> rows(shape, values);
  Arena arena(backend());
  const auto pairs = static_cast<ProjectionFilter::Pairs>(seed % 2);
  ProjectionFilter(arena, {.cylinder = cylinder}, shape, pairs).apply(rows.view(), 0);
  CAPTURE(seed);
  CHECK(relative_error(rows.values(), want) < 3e-4);
}

TEST_CASE("windows have their textbook gains") {
  const auto [window, half_way, at_cutoff, beyond] = GENERATE(table<Window, double, double, double>({
      {Window::ramp, 1, 1, 0},
      {Window::shepp_logan, 2 * std::sqrt(2) / pi, 2 / pi, 0},
      {Window::cosine, std::sqrt(0.5), 0, 0},
      {Window::hamming, 0.54, 0.08, 0},
      {Window::hann, 0.5, 0, 0},
      {Window::parzen, 0.25, 0, 0},
      {Window::butterworth, 256.0 / 257, 0.5, 1.0 / 257},
  }));
  const auto plain = ramp_response(64, Window::ramp, 1), windowed = ramp_response(64, window, 0.5);
  for (const auto& [frequency, gain] :
       {std::pair{0, 1.0}, {8, half_way}, {56, half_way}, {16, at_cutoff}, {32, beyond}})
    CHECK_THAT(windowed[frequency] / plain[frequency], WithinAbs(gain, 1e-12));
}

TEST_CASE("Paganin's length is that of the worked example") {
  CHECK_THAT(PhaseKernel::paganin_length(100, 20, 0.1, 1), WithinAbs(7.0237, 1e-4));
}

TEST_CASE("phase retrieval keeps a constant and scales a cosine by its gain, in a band of rows") {
  const double length = 1.5, amount = GENERATE(0.0, 0.5), sigma = 1, fu = 0.06, fv = 0.04;
  const Shape shape{3, 60, 70};
  const auto wave = [&](Index k, Index v, Index u) { return (k + 1) * std::cos(2 * pi * (fu * u + fv * v)); };
  Floats values(shape.size());
  for (Index i = 0; i < shape.size(); ++i)
    values[i] = static_cast<float>(5 + wave(i / (Index{60} * 70), i / 70 % 60, i % 70));
  const Shape band{3, 7, 70};
  const OnDevice<float> in(shape, values), out(band, NAN);
  Arena arena(backend());
  PhaseFilter(arena, {{length, amount, sigma}, {3, 9, 70}, 1}).apply(in.view().rows(Range{5, 52}), 20, out.view());

  const double f2 = fu * fu + fv * fv;
  const double gain =
      (1 + amount - amount * std::exp(-2 * pi * pi * sigma * sigma * f2)) / (1 + 4 * pi * pi * length * length * f2);
  const Floats got = out.values();
  double worst = 0;
  for (Index k = 0; k < 3; ++k)
    for (Index v = 0; v < 7; ++v)
      for (Index u = 20; u < 50; ++u)
        worst = std::max(worst, std::abs(dense_view(got.data(), band)(k, v, u) - 5 - gain * wave(k, v + 25, u)));
  CHECK(worst < 1e-3);
  CHECK(std::all_of(got.begin(), got.end(), is_finite));
}

}  // namespace
}  // namespace hst::test
