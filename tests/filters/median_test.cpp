#include "hst/median.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "tests/support/backend.hpp"
#include "tests/support/catch.hpp"

using namespace hst;
using namespace hst::test;

namespace {

constexpr Edges all_edges[] = {Edges::nearest, Edges::reflect, Edges::mirror, Edges::constant, Edges::shrink};
// Each network, each padded network, and ranks with the longer side either way.
constexpr std::pair<int, int> windows[] = {{3, 3}, {5, 5},  {7, 7}, {1, 21}, {1, 61}, {1, 1},  {9, 1},
                                           {3, 5}, {1, 31}, {9, 9}, {3, 13}, {15, 5}, {1, 83}, {35, 1}};

using Values = std::vector<long double>;  // It holds every sample of every type.

Index unfolded(Index position, Index size, Edges edges) {
  const auto wrapped = [&](Index period) { return (position % period + period) % period; };
  if (edges == Edges::nearest || (edges == Edges::mirror && size == 1)) return std::clamp<Index>(position, 0, size - 1);
  if (edges == Edges::reflect) return std::min(wrapped(2 * size), 2 * size - 1 - wrapped(2 * size));
  if (edges == Edges::mirror) return std::min(wrapped(2 * size - 2), 2 * size - 2 - wrapped(2 * size - 2));
  return position < size ? position : -1;
}

Values by_sorting(const Values& values, const Shape& shape, const MedianFilter& filter) {
  const View<const long double> in = dense_view(values.data(), shape);
  Values results, window;
  for (Index i = 0; i < shape.size(); ++i) {
    const Index plane = i / shape.columns / shape.rows, row = i / shape.columns % shape.rows,
                column = i % shape.columns;
    window.clear();
    for (Index dy = -filter.rows / 2; dy <= filter.rows / 2; ++dy) {
      const Index y = unfolded(row + dy, shape.rows, filter.edges);
      for (Index dx = -filter.columns / 2; dx <= filter.columns / 2; ++dx) {
        const Index x = unfolded(column + dx, shape.columns, filter.edges);
        const long double value = y >= 0 && x >= 0 ? in(plane, y, x) : filter.edges == Edges::constant ? 0 : NAN;
        if (!std::isnan(value)) window.push_back(value);
      }
    }
    std::nth_element(window.begin(), window.begin() + std::ssize(window) / 2, window.end());
    const long double median = window.empty() ? NAN : window[window.size() / 2], excess = values[i] - median;
    const bool replaced = filter.replace == Replace::all || excess > filter.threshold ||
                          (filter.replace == Replace::outliers && -excess > filter.threshold);
    results.push_back(replaced ? median : values[i]);
  }
  return results;
}

Values values_of(SampleType type, const std::vector<std::byte>& bytes) {
  return visit_type(type, [&]<class T>(T) {
    Values values;
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(T)) {
      T sample;
      std::memcpy(&sample, &bytes[at], sizeof sample);
      values.push_back(static_cast<std::conditional_t<std::is_same_v<T, Half>, float, T>>(sample));
    }
    return values;
  });
}

std::vector<std::byte> bytes_from(const std::vector<float>& values) {
  const auto* first = reinterpret_cast<const std::byte*>(values.data());
  return {first, first + values.size() * sizeof(float)};
}

Values filtered(Backend& device, SampleType type, const std::vector<std::byte>& bytes, const Shape& shape,
                const MedianFilter& filter) {
  const Buffer in = device.upload(bytes), out = device.upload(std::vector<std::byte>(bytes.size(), std::byte{0x5a}));
  device.median({{in.as<void>(), type, shape}, {out.as<void>(), type, shape}, filter});
  return values_of(type, device.download(out.as<std::byte>(), out.bytes()));
}

Index first_difference(const Values& got, const Values& want) {
  const auto same = [](long double a, long double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  const Index at = std::mismatch(got.begin(), got.end(), want.begin(), want.end(), same).first - got.begin();
  return at == std::ssize(want) ? -1 : at;
}

void check_against_sorting(SampleType type, const std::vector<std::byte>& bytes, const Shape& shape,
                           const MedianFilter& filter) {
  const Values want = by_sorting(values_of(type, bytes), shape, filter);
  for (const auto& device : backend_variants()) {
    CAPTURE(device->device().model, name_of(type), shape.planes, shape.rows, shape.columns, filter.rows, filter.columns,
            filter.edges, filter.replace);
    CHECK(first_difference(filtered(*device, type, bytes, shape, filter), want) == -1);
  }
}

}  // namespace

TEST_CASE("the median of a small image, worked out by hand", "[median]") {
  const auto image = bytes_from({1, 9, 2, 8, 7, 3, 50, 4, 5, 6, 0, 2});
  const auto run = [&](Replace replace) {
    return filtered(backend(), SampleType::float32, image, {1, 3, 4}, {.replace = replace, .threshold = 2});
  };
  CHECK(run(Replace::all) == Values{3, 3, 8, 8, 5, 5, 4, 4, 5, 5, 3, 2});
  CHECK(run(Replace::outliers) == Values{1, 3, 8, 8, 7, 3, 4, 4, 5, 6, 3, 2});
  CHECK(run(Replace::bright_outliers) == Values{1, 3, 2, 8, 7, 3, 4, 4, 5, 6, 0, 2});
}

TEST_CASE("the median equals sorting across the seams of tiles", "[median]") {
  int turn = 0;
  for (const auto& [rows, columns] : windows) {
    const Shape shape{1, rows == 1 ? 34 : 70, rows * columns < 64 ? 290 : 100};
    check_against_sorting(SampleType::float32, bytes_from(white_noise(shape.size(), turn)), shape,
                          {rows, columns, all_edges[turn % 4]});
    ++turn;
  }
}

TEST_CASE("the median of large windows equals sorting, on a noisy slope", "[median]") {
  for (const auto& [side, shape] : {std::pair{31, Shape{1, 52, 49}}, {83, {1, 25, 24}}, {83, {1, 2, 130}}}) {
    std::vector<float> values = white_noise(shape.size(), side);
    for (Index i = 0; i < shape.size(); ++i) values[i] += 0.01F * static_cast<float>(i);
    check_against_sorting(SampleType::float32, bytes_from(values), shape, {side, side, Edges::reflect});
  }
}

TEST_CASE("the median leaves out NaN and keeps infinities, at every kind of edge", "[median]") {
  std::mt19937 random(1);
  for (const auto& [rows, columns] : windows)
    for (const Edges edges : all_edges) {
      const Shape shape{random_between(random, 1, 2), random_between(random, 1, 11), random_between(random, 1, 24)};
      std::vector<float> values(shape.size());
      const Index percent_nan = std::array{0, 3, 50, 97}[random() % 4];
      for (float& value : values) {
        const Index whole = random_between(random, -20, 20);  // With ties, and differences without rounding.
        value = random_between(random, 0, 99) < percent_nan ? std::copysign(NAN, whole)
                : std::abs(whole) == 20                     ? whole * INFINITY
                                                            : whole;
      }
      check_against_sorting(SampleType::float32, bytes_from(values), shape,
                            {rows, columns, edges, static_cast<Replace>(random() % 3), 5});
    }
}

TEST_CASE("the median keeps every bit of every type", "[median]") {
  std::mt19937 random(2);
  const Shape shape{2, 9, 21};
  for (int number = 0; number <= static_cast<int>(SampleType::float64); ++number)
    for (const int side : {3, 9})
      for (const Edges edges : {Edges::constant, Edges::shrink}) {
        const auto type = static_cast<SampleType>(number);
        std::vector<std::byte> bytes(shape.size() * sample_bytes(type));
        for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
        std::fill_n(bytes.begin(), 50 * sample_bytes(type), std::byte{0xff});  // As in a gap between modules.
        const Replace replace = is_integer(type) && edges == Edges::constant ? Replace::outliers : Replace::all;
        check_against_sorting(type, bytes, shape, {side, side, edges, replace, std::exp2(8 * sample_bytes(type) - 2)});
      }
}

TEST_CASE("the median takes strided views, and writes nothing else", "[median]") {
  const Shape whole{12, 3, 40}, part{3, 12, 33};
  const std::vector<float> values = white_noise(whole.size(), 3);
  const auto part_of = [](auto view) { return view.transposed().columns({2, 35}); };
  for (const auto& [rows, columns] : {std::pair{3, 3}, {1, 21}, {9, 9}}) {
    const MedianFilter filter{rows, columns, Edges::reflect};
    const OnDevice<float> in(whole, values), out(whole, 7.0F);
    backend().median({part_of(in.view()), part_of(out.view()), filter});

    Values dense, want(whole.size(), 7);
    const auto at = [&](auto view, Index i) -> auto& { return part_of(view)(i / 33 / 12, i / 33 % 12, i % 33); };
    for (Index i = 0; i < part.size(); ++i) dense.push_back(at(dense_view(values.data(), whole), i));
    dense = by_sorting(dense, part, filter);
    for (Index i = 0; i < part.size(); ++i) at(dense_view(want.data(), whole), i) = dense[i];
    CHECK(first_difference(values_of(SampleType::float32, bytes_from(out.values())), want) == -1);
  }
}

TEST_CASE("the median refuses what it cannot run", "[median]") {
  const OnDevice<float> in({1, 4, 4}, 0.0F), out({1, 4, 4}, 0.0F);
  for (const int side : {-1, 0, 4, 85})
    CHECK_THROWS_WITH(backend().median({in.view(), out.view(), {3, side}}), mentions("odd and from 1 to 83"));
  CHECK_THROWS_WITH(backend().median({in.view(), out.view(), {.threshold = NAN}}), mentions("threshold"));
  CHECK_THROWS_WITH(backend().median({in.view(), out.view().columns({0, 3}), {}}), mentions("shape"));
  CHECK_THROWS_WITH(backend().median({in.view(), in.view(), {}}), mentions("in place"));
  CHECK_NOTHROW(backend().median({in.view().planes({0, 0}), out.view().planes({0, 0}), {}}));
}
