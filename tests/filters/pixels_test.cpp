// Correction, conversion, resampling and the min/max reduction.
#include <algorithm>
#include <numeric>

#include "filters/stages/binning.hpp"
#include "filters/stages/correct.hpp"
#include "filters/stages/pack.hpp"
#include "filters/stages/quantize.hpp"
#include "filters/stages/upright.hpp"
#include "filters/stages/widening.hpp"
#include "hst/statistics.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/catch.hpp"

namespace hst::test {
namespace {

using Floats = std::vector<float>;

// One row, between two flat series.
template <class Raw>
std::pair<Floats, Counter> corrected(Backend& on, const std::vector<Raw>& values, float dark, const Floats& beams,
                                     float share_after = 0, bool is_attenuation = false) {
  const Shape shape{1, 1, std::ssize(values)};
  Floats beam(2 * values.size(), beams[1]);
  std::fill_n(beam.begin(), values.size(), beams[0]);
  const OnDevice<Raw> raw(shape, values);
  const OnDevice<float> out(shape, NAN), darks(shape, dark), flats({2, 1, shape.columns}, beam);
  const OnDevice<FlatMix> mix({1, 1, 1}, FlatMix{0, 1, share_after});
  const OnDevice<Counter> altered({1, 1, 1}, 0);
  on.map({Correct<Raw>{out.view(),
                       raw.view(),
                       darks.view(),
                       flats.view(),
                       mix.data(),
                       is_attenuation,
                       !is_attenuation,
                       {0, 1},
                       altered.data()}});
  return {out.values(), altered.values()[0]};
}

TEST_CASE("correction recovers Beer-Lambert attenuation from every number type") {
  for (int type = 0; type <= static_cast<int>(SampleType::float64); ++type)
    visit_type(static_cast<SampleType>(type), [&]<class Raw>(Raw) {
      std::vector<Raw> counts;
      std::vector<double> want;
      for (int i = 0; i < 1027; ++i) {
        counts.push_back(static_cast<Raw>(static_cast<float>(11 + i % 116)));
        want.push_back(-std::log((1 + i % 116) / 90.0));  // A quarter of the way from a beam of 100 to one of 60.
      }
      for (const auto& variant : backend_variants()) {
        const auto [got, altered] = corrected(*variant, counts, 10, {100, 60}, 0.25F);
        CAPTURE(type, variant->device().model);
        CHECK(relative_error(got, want) < 2e-7);
        CHECK(altered == 0);
      }
    });
}

TEST_CASE("the logarithm is precise over the whole range of transmissions") {
  for (double value = 1e-6; value < 10; value *= 1.01) {
    const double want = std::log(static_cast<float>(value));
    REQUIRE_THAT(logarithm(static_cast<float>(value)), WithinAbs(want, 2.5e-7 * std::abs(want) + 1e-9));
  }
}

TEST_CASE("values that make no sense become finite and are counted") {
  const double darkest = -std::log(1e-6), brightest = -std::log(10);
  const auto [below_dark, low] = corrected<std::uint16_t>(backend(), {0, 50, 100, 1100, 65535}, 100, {1000, 1000});
  CHECK(relative_error(below_dark, std::vector{darkest, darkest, darkest, 0.0, brightest}) < 1e-6);
  CHECK(low == 4);
  CHECK(corrected<float>(backend(), {NAN, INFINITY, -INFINITY, 1}, 0, {1, 1}) ==
        std::pair{Floats{0, 0, 0, 0}, Counter{3}});
  CHECK(corrected<float>(backend(), {NAN, -7e20F, 3}, 0, {1, 1}, 0, true) ==
        std::pair{Floats{0, -7e20F, 3}, Counter{1}});
  // Dead pixels are counted from the references.
  CHECK(corrected<std::uint16_t>(backend(), {100, 500, 3}, 100, {0, 0}) == std::pair{Floats{0, 0, 0}, Counter{0}});
}

TEST_CASE("integers are rounded and saturate") {
  const OnDevice<float> values({1, 1, 6}, Floats{-5, 1, 1.24F, 1.26F, 128.5F, 1e9F});
  const OnDevice<std::uint8_t> out({1, 1, 6}, 77);
  const OnDevice<Counter> altered({1, 1, 1}, 0);
  backend().map({Quantize<std::uint8_t>{out.view(), values.view(), 1, 2, altered.data()}});
  CHECK(out.values() == std::vector<std::uint8_t>{0, 0, 0, 1, 255, 255});
  CHECK(altered.values()[0] == 2);
}

TEST_CASE("half precision follows IEEE 754") {
  const OnDevice<float> values({1, 1, 7}, Floats{1, -2, 1 + 0x1p-11F, 1 + 0x3p-11F, 0x1p-24F, 0x1p-14F, 1e9F});
  const OnDevice<Half> out({1, 1, 7}, Half(0.0F));
  const OnDevice<Counter> altered({1, 1, 1}, 0);
  backend().map({Quantize<Half>{out.view(), values.view(), 0, 1, altered.data()}});
  std::vector<int> bits;
  for (const Half half : out.values()) bits.push_back(half.bits);
  CHECK(bits == std::vector{0x3c00, 0xc000, 0x3c00, 0x3c02, 0x0001, 0x0400, 0x7bff});
  CHECK(altered.values()[0] == 1);

  Index wrong = 0;
  for (int pattern = 0; pattern < 0x7c00; ++pattern) {
    const int exponent = pattern >> 10, digits = pattern & 1023;
    const double value = exponent == 0 ? std::ldexp(digits, -24) : std::ldexp(1024 + digits, exponent - 25);
    const auto half = same_bits<Half>(static_cast<std::uint16_t>(pattern));
    wrong += static_cast<float>(half) != value || Half(static_cast<float>(value)).bits != pattern ? 1 : 0;
  }
  CHECK(wrong == 0);
}

TEST_CASE("binning averages blocks and drops the remainder") {
  Floats ramp(15);
  std::iota(ramp.begin(), ramp.end(), 0);
  const OnDevice<float> in({1, 3, 5}, ramp), out({1, 1, 2}, NAN);
  backend().map({Bin{out.view(), in.view(), 2}});
  CHECK(out.values() == Floats{3, 5});
}

TEST_CASE("the cubic turn reproduces a quadratic image exactly") {
  const auto image = [](double u, double v) { return 1 + 0.1 * u - 0.2 * v + 0.01 * u * v - 0.02 * u * u; };
  Floats values;
  for (int i = 0; i < 40 * 30; ++i) values.push_back(static_cast<float>(image(i % 40, 5 + std::floor(i / 40.0))));
  const Direction roll = Direction::at(10);
  const UprightMap map{{9.3, roll.cos, -roll.sin}, {8.6, roll.sin, roll.cos}, 40, 50};
  const OnDevice<float> in({1, 30, 40}, values), out({1, 12, 20}, NAN);
  backend().map({Upright{out.view(), in.view(), 3, 5, map, true, false}});
  std::vector<double> want;
  for (int row = 3; row < 15; ++row)
    for (int column = 0; column < 20; ++column)
      want.push_back(image(9.3 + column * roll.cos - row * roll.sin, 8.6 + column * roll.sin + row * roll.cos));
  CHECK(relative_error(out.values(), want) < 1e-6);
}

TEST_CASE("the reduction finds an extreme at every position") {
  // Plane p has its extremes at p and just before it, so that one call tries every lane, warp and load.
  const Index length = 2100;
  Floats values(length * length, 7);
  for (Index p = 0; p < length; ++p) {
    values[p * length + p] = 9;
    values[p * length + (p + length - 1) % length] = -3;
  }
  const OnDevice<float> planes({length, 1, length}, values);
  const OnDevice<Statistics> results({1, 1, length}, Statistics{});
  backend().statistics(planes.view(), results.data());
  const auto all = results.values();
  CHECK(std::count_if(all.begin(), all.end(),
                      [](const Statistics& plane) { return plane.min == -3 && plane.max == 9; }) == length);
}

TEST_CASE("the reduction agrees with a plain loop on any length, and skips what is not finite") {
  const int seed = GENERATE(range(0, 6));
  std::mt19937 random(seed);
  const Shape shape =
      seed < 3 ? Shape{1, 1, random_between(random, 1, seed == 0 ? 40 : 3'000'000)}
               : Shape{random_between(random, 1, 9), random_between(random, 1, 300), random_between(random, 2, 1500)};
  Floats values = white_noise(shape.size(), seed);
  for (const float bad : {NAN, INFINITY, -INFINITY}) values[random() % values.size()] = bad;
  const Index skipped = seed < 3 ? 0 : 1;
  values[skipped] = NAN;

  Statistics want;
  for (Index i = 0; i < shape.size(); ++i) {
    if (i % shape.columns < skipped) continue;
    if (std::isfinite(values[i]))
      want = {std::min(want.min, values[i]), std::max(want.max, values[i]), want.sum + values[i], want.finite + 1,
              want.non_finite};
    else
      ++want.non_finite;
  }
  const OnDevice<float> memory(shape, values);
  for (const auto& variant : backend_variants()) {
    const Statistics got = statistics_of(*variant, memory.view().columns({skipped, shape.columns}));
    CHECK(std::tuple(got.min, got.max, got.finite, got.non_finite) ==
          std::tuple(want.min, want.max, want.finite, want.non_finite));
    CHECK_THAT(got.sum, WithinAbs(want.sum, 1e-8));
  }
}

TEST_CASE("with no finite value the reduction gives plus and minus infinity") {
  const Statistics got = statistics_of(backend(), OnDevice<float>({2, 3, 50}, NAN).view());
  CHECK(std::tuple(got.min, got.max, got.finite, got.non_finite) == std::tuple(INFINITY, -INFINITY, 0, 300));
}

}  // namespace
}  // namespace hst::test
