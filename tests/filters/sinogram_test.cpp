// Angular weights, column sorting and stripe removal.
#include <algorithm>
#include <array>
#include <cfloat>
#include <numeric>

#include "filters/device/sort.hpp"
#include "filters/geometry/angles.hpp"
#include "filters/stages/stripes/stripes.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/catch.hpp"

namespace hst::test {
namespace {

using std::numbers::pi;

std::vector<double> steps(double first, double step, Index count) {
  std::vector<double> angles(count);
  for (Index k = 0; k < count; ++k) angles[k] = first + step * k;
  return angles;
}

double sum_of(const AngularWeights& found) { return std::accumulate(found.weights.begin(), found.weights.end(), 0.0); }

TEST_CASE("even steps weigh the same, over any number of turns and in either direction") {
  for (const auto& angles : {steps(0, 1, 180), steps(16740.3, -0.5, 360), steps(-90, 3, 360), steps(0, 45, 4)})
    CHECK(relative_error(angular_weights(angles, 180).weights, std::vector(angles.size(), pi / angles.size())) < 1e-9);
}

TEST_CASE("0 and 180 degrees share one step, and a missing wedge is not hidden") {
  const AngularWeights closed = angular_weights(steps(0, 1, 181), 180),
                       partial = angular_weights(steps(0, 1, 120), 180);
  CHECK(closed.weights.front() == Approx(pi / 360));
  CHECK(closed.weights.back() == Approx(pi / 360));
  CHECK(sum_of(partial) == Approx(2 * pi / 3));
  CHECK(partial.missing_deg == Approx(60));
}

TEST_CASE("weights sum to pi and follow their angles through a shuffle") {
  std::mt19937 random(1);
  for (const double period : {180, 360}) {
    const std::vector<double> golden = steps(7, 111.246, 300);
    std::vector<Index> order(300);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);
    const AngularWeights plain = angular_weights(golden, period);
    std::vector<double> angles, want;
    for (const Index k : order) {
      angles.push_back(golden[k]);
      want.push_back(plain.weights[k]);
    }
    CHECK(sum_of(plain) == Approx(pi));
    CHECK(relative_error(angular_weights(angles, period).weights, want) < 1e-12);
  }
}

TEST_CASE("columns sort stably, at any length") {
  const Shape shape{2, GENERATE(1, 2, 37, 64, 2049, 4100, 17000), GENERATE(3, 21)};
  std::vector<float> values = white_noise(shape.size(), 2);
  for (float& value : values) value = std::round(value * 300);  // Many ties.
  if (shape.rows > 4)
    std::ranges::copy(std::array{INFINITY, FLT_MAX, -0.0F, -INFINITY, FLT_MIN, -FLT_MAX}, values.begin());

  std::vector<float> want(values.size());
  std::vector<std::int32_t> want_ranks(values.size()), order(shape.rows);
  const auto at = dense_view(values.data(), shape);
  for (Index line = 0; line < 2 * shape.columns; ++line) {
    const Index plane = line / shape.columns, column = line % shape.columns;
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](Index a, Index b) { return at(plane, a, column) < at(plane, b, column); });
    for (std::int32_t rank = 0; rank < shape.rows; ++rank) {
      dense_view(want.data(), shape)(plane, rank, column) = at(plane, order[rank], column);
      dense_view(want_ranks.data(), shape)(plane, order[rank], column) = rank;
    }
  }
  for (const auto& variant : backend_variants()) {
    const OnDevice<float> in(shape, values), sorted(shape, NAN), scratch(shape, NAN);
    const OnDevice<std::int32_t> ranks(shape, -1);
    backend().wait();
    variant->sort_columns({in.view(), sorted.view(), ranks.view(), scratch.view()});
    variant->wait();
    CHECK((sorted.values() == want && ranks.values() == want_ranks));
  }
}

std::vector<float> destriped(Stripes method, const Shape& shape, const std::vector<float>& values) {
  const OnDevice<float> sinograms(shape, values);
  Arena arena(backend());
  make_stripe_remover(arena, {method, shape, false, 2 * shape.rows * shape.columns * bytes_of<float>})
      ->apply(sinograms.view());
  return sinograms.values();
}

TEST_CASE("a sinogram that is constant along its rows has no stripes to lose, at any size") {
  const Stripes method = GENERATE(Stripes::vo, Stripes::wavelet, Stripes::sort, Stripes::mean);
  const Shape shape = GENERATE(Shape{3, 90, 131}, Shape{1, 2, 1}, Shape{2, 7, 3});
  std::vector<float> values(shape.size());
  for (Index i = 0; i < shape.size(); ++i)
    values[i] = 0.5F + 0.3F * std::sin(static_cast<float>(Index{i / shape.columns}));
  CHECK(relative_error(destriped(method, shape, values), values) < 1e-6);
}

TEST_CASE("wavelets leave about a sixteenth of a one-column stripe") {
  const Shape shape{1, 200, 256};
  std::vector<float> values(shape.size(), 1);
  for (Index k = 0; k < shape.rows; ++k) values[k * 256 + 100] = 1.1F;
  const std::vector<float> got = destriped(Stripes::wavelet, shape, values);
  const double left = (*std::max_element(got.begin(), got.end()) - 1) / 0.1;
  CHECK(left > 1.0 / 64);
  CHECK(left < 1.0 / 10);
}

TEST_CASE("Vo's method takes out gain noise, a stuck column and a wide band") {
  const Shape shape{1, 360, 300};
  const std::vector<float> gains = white_noise(300, 3), noise = white_noise(shape.size(), 4);
  std::vector<float> clean(shape.size()), damaged(shape.size());
  for (Index i = 0; i < shape.size(); ++i) {
    const Index k = i / 300, u = i % 300;
    const double offset = (u - 150 - 60 * std::cos(pi * k / 360)) / 70;
    clean[i] = static_cast<float>(std::exp(-0.5 * std::exp(-offset * offset))) + 0.003F * noise[i];
    damaged[i] = u == 200 ? 0.95F : clean[i] * (1 + 0.017F * gains[u]) * (u >= 50 && u < 60 ? 0.85F : 1);
  }
  // The size of the steps, from column to column, in the mean error.
  const auto roughness = [&](const std::vector<float>& values) {
    std::vector<double> errors(300), changes(300);
    for (Index i = 0; i < shape.size(); ++i) errors[i % 300] += values[i] - clean[i];
    std::adjacent_difference(errors.begin(), errors.end(), changes.begin());
    return std::sqrt(std::inner_product(changes.begin() + 1, changes.end(), changes.begin() + 1, 0.0));
  };
  CHECK(roughness(destriped(Stripes::vo, shape, damaged)) < roughness(damaged) / 10);
}

}  // namespace
}  // namespace hst::test
