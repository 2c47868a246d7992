#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/images/frame_median.hpp"
#include "filters/geometry/axis.hpp"
#include "hst/azimuthal.hpp"
#include "hst/integrator.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/catch.hpp"

using namespace hst;
using namespace hst::test;

namespace {

using Floats = std::vector<float>;
using Bins = std::vector<std::vector<TableEntry>>;

struct Results {
  Floats merged, sum_data, sum_count, errors;
};

IntegrationTable table_of(const Bins& bins, const Shape& shape, TableLayout layout = TableLayout::bin_major) {
  const Index count = std::ssize(bins), length = std::ssize(std::ranges::max(bins, {}, &Bins::value_type::size));
  std::vector<TableEntry> entries(count * length, {1, 99});  // What follows a bin's end must not count.
  for (Index bin = 0; bin < count; ++bin)
    for (Index j = 0; j < std::min(length, std::ssize(bins[bin]) + 1); ++j)
      entries[layout == TableLayout::bin_major ? bin * length + j : j * count + bin] =
          j < std::ssize(bins[bin]) ? bins[bin][j] : TableEntry{-static_cast<int>(bin % 2), 0};
  return convert_table({entries, count, layout}, shape.rows, shape.columns);
}

Results integrated(const IntegrationTable& table, const AnyConstView& frames, const Corrections& corrections = {},
                   Backend& device = backend()) {
  const Floats poison(frames.shape.planes * table.bins, NAN);
  Results got{poison, poison, poison, poison};
  Integrator(device, table, corrections)
      .integrate(frames, {got.merged.data(), got.sum_data.data(), got.sum_count.data(), got.errors.data()},
                 Memory::host);
  return got;
}

// A beam that meets the detector at this row and column, at right angles.
Calibration facing(double row, double column) {
  return {.distance_m = 0.1,
          .poni1_m = (row + 0.5) * 1e-3,
          .poni2_m = (column + 0.5) * 1e-3,
          .pixel1_m = 1e-3,
          .pixel2_m = 1e-3};
}

Results azimuthal(const Calibration& calibration, const Floats& frame, Index side, const AzimuthalSettings& settings) {
  const AzimuthalPlan plan = plan_azimuthal(calibration, side, side, settings, {}, 2);
  return integrated(plan.table, dense_view(frame.data(), {1, side, side}), {.norm = plan.norm});
}

}  // namespace

TEST_CASE("a small table, worked out by hand", "[images]") {
  const Floats image{10, 20, -1, 40};
  const Shape shape{1, 2, 2};
  for (const TableLayout layout : {TableLayout::bin_major, TableLayout::entry_major}) {
    const IntegrationTable table = table_of({{{0, 0.5}, {1, 1}, {2, 1}}, {{2, 1}}, {}}, shape, layout);
    const Results got = integrated(table, dense_view(image.data(), shape), {.dummy = -1});
    CHECK(got.sum_data == Floats{25, 0, 0});
    CHECK(got.sum_count == Floats{1.5, 0, 0});
    CHECK(got.merged == Floats{25 / 1.5F, -1, -1});
    CHECK(got.errors == Floats{static_cast<float>(std::sqrt(22.5) / 1.5), 0, 0});
    CHECK(integrated(table, dense_view(image.data(), shape)).merged == Floats{24 / 2.5F, -1, 0});
  }
  CHECK(integrated(table_of({{}}, shape), dense_view(image.data(), shape)).merged == Floats{0});
}

TEST_CASE("random tables with every correction agree with double precision", "[images]") {
  std::mt19937 random(1);
  for (int turn = 0; turn < 6; ++turn) {
    const Shape shape{random_between(random, 1, 3), random_between(random, 2, 70), random_between(random, 2, 140)};
    const Index pixels = shape.rows * shape.columns;
    Bins bins(random_between(random, 1, 90));
    for (auto& bin : bins) {
      bin.resize(random_between(random, 0, turn % 2 == 0 ? 20 : 700));
      for (TableEntry& entry : bin)
        entry = {static_cast<int>(random_between(random, 0, pixels - 1)), random_between(random, 1, 100) / 100.0F};
    }
    Floats frames = white_noise(shape.size(), turn), dark = white_noise(pixels, 10), norm = white_noise(pixels, 11);
    for (float& value : frames)
      value = random() % 9 == 0 ? std::array{NAN, INFINITY, -7.0F, -7.5F}[random() % 4] : 50 + 52 * value;
    for (float& value : norm) value += 0.9F;  // A few are below 0.
    std::vector<std::uint8_t> mask(pixels);
    for (auto& value : mask) value = random() % 5 == 0 ? 200 : 0;

    std::vector<double> merged, sum_data, sum_count, errors;
    for (Index frame = 0; frame < shape.planes; ++frame)
      for (const auto& bin : bins) {
        double signal = 0, count = 0, weight = 0, variance = 0;
        for (const auto [i, coefficient] : bin) {
          const double c = coefficient, value = frames[frame * pixels + i];
          if (mask[i] != 0 || !std::isfinite(value) || std::abs(value + 7) <= 0.5 || norm[i] <= 0) continue;
          signal += c * (value - dark[i]), count += c, weight += c * norm[i];
          variance += c * c * (std::max(value, 1.0) + std::max(dark[i], 0.0F) / 4);
        }
        merged.push_back(count > 0 ? signal / weight : -7), sum_data.push_back(signal), sum_count.push_back(count);
        errors.push_back(count > 0 ? std::sqrt(variance) / weight : 0);
      }
    const IntegrationTable table = table_of(bins, shape, static_cast<TableLayout>(turn / 3));
    for (const auto& device : backend_variants()) {
      CAPTURE(turn, device->device().model);
      const Results got = integrated(table, dense_view(frames.data(), shape), {mask, dark, 4, norm, -7, 0.5}, *device);
      CHECK(relative_error(got.merged, merged) < 2e-7);
      CHECK(relative_error(got.sum_data, sum_data) < 1e-7);
      CHECK(relative_error(got.sum_count, sum_count) < 1e-7);
      CHECK(relative_error(got.errors, errors) < 2e-7);
    }
  }
}

TEST_CASE("a bin of a million entries keeps single precision", "[images]") {
  const Shape shape{2, 100, 100};
  Floats frames = white_noise(shape.size(), 2);
  std::fill_n(frames.begin(), 10'000, 0.1F);  // Every plain addition would round the same way.
  for (float& value : frames) value += 3;
  Bins bins(1);
  std::array<double, 2> want{};
  for (int i = 0; i < 1'000'000; ++i) {
    bins[0].push_back({i % 10'000, 0.3F});
    for (Index frame = 0; frame < 2; ++frame) want[frame] += double{0.3F} * frames[frame * 10'000 + i % 10'000];
  }
  const Results got = integrated(table_of(bins, shape), dense_view(frames.data(), shape));
  for (Index frame = 0; frame < 2; ++frame) CHECK_THAT(got.sum_data[frame], WithinRel(want[frame], 2e-7));
  CHECK_THAT(got.sum_count[0], WithinRel(1e6 * 0.3F, 2e-7));
}

TEST_CASE("integration takes frames of every type", "[images]") {
  const Shape shape{2, 1, 3};
  const IntegrationTable table = table_of({{{0, 1}, {2, 2}}}, shape);
  for (int number = 0; number <= static_cast<int>(SampleType::float64); ++number)
    visit_type(static_cast<SampleType>(number), [&]<class T>(T) {
      const std::array<T, 6> frames{T(1.0F), T(2.0F), T(3.0F), T(40.0F), T(50.0F), T(60.0F)};
      CHECK(integrated(table, dense_view(frames.data(), shape)).sum_data == Floats{7, 160});
    });
}

TEST_CASE("host and device memory give the same results, with any strides", "[images]") {
  const Shape whole{3, 2, 4}, part{2, 3, 3};
  Floats values(whole.size());
  std::iota(values.begin(), values.end(), 0);
  // Element (p, r, c) is 8 (2 - r) + 4 p + c + 1.
  const auto part_of = [](auto view) { return view.transposed().rows(Steps{2, 3, -1}).columns({1, 4}); };
  const OnDevice<float> on_device(whole, values), sums({1, 2, 1}, NAN), medians(part, NAN);

  const IntegrationTable table = table_of({{{0, 1}, {5, 10}}}, part);
  Integrator(backend(), table).integrate(part_of(on_device.view()), {.sum_data = sums.data()}, Memory::device);
  CHECK(sums.values() == Floats{127, 171});
  CHECK(integrated(table, part_of(dense_view(values.data(), whole))).sum_data == Floats{127, 171});

  FrameMedian median(backend(), {1, 3, Edges::constant});
  median.apply(part_of(on_device.view()), medians.view(), Memory::device);
  CHECK(medians.values() == Floats{17, 18, 18, 9, 10, 10, 1, 2, 2, 21, 22, 22, 13, 14, 14, 5, 6, 6});
  Floats out(whole.size(), -1);
  median.apply(dense_view(values.data(), whole).transposed().columns({1, 4}),
               dense_view(out.data(), whole).transposed().columns({1, 4}), Memory::host);
  CHECK(out == Floats{-1, 1, 2, 2, -1, 5, 6, 6, -1, 9, 10, 10, -1, 13, 14, 14, -1, 17, 18, 18, -1, 21, 22, 22});
}

TEST_CASE("a relay carries frames with any strides both ways", "[images]") {
  const Shape whole{3, 2, 4};
  Floats values(whole.size()), back(whole.size(), -1);
  std::iota(values.begin(), values.end(), 0);
  const Steps rows = GENERATE(Steps{0, 3, 1}, Steps{2, 3, -1});
  const auto part_of = [&](Floats& all) {
    return dense_view(all.data(), whole).transposed().rows(rows).columns({1, 3});
  };
  ScratchBuffer relay(backend());
  const AnyConstView there = relay.upload(part_of(values));
  CHECK(backend().download(there.as<float>().data, 12) == (rows.step > 0
                                                               ? Floats{1, 2, 9, 10, 17, 18, 5, 6, 13, 14, 21, 22}
                                                               : Floats{17, 18, 9, 10, 1, 2, 21, 22, 13, 14, 5, 6}));
  relay.download(part_of(back));
  backend().wait();
  for (Index i = 0; i < whole.size(); ++i) CHECK(back[i] == (i % 4 == 1 || i % 4 == 2 ? i : -1));
}

TEST_CASE("a stack that takes several rounds keeps its order", "[images]") {
  const Shape shape{300, 1, 1};
  Floats frames(shape.size());
  std::iota(frames.begin(), frames.end(), 0);
  CHECK(integrated(table_of({{{0, 1}}}, shape), dense_view(frames.data(), shape)).merged == frames);
}

TEST_CASE("wrong tables and corrections are refused by name", "[images]") {
  const Shape shape{1, 2, 2};
  const Floats three(3);
  CHECK_THROWS_WITH(table_of({{{4, 1}}}, shape), mentions("index 4, outside"));
  CHECK_THROWS_WITH(table_of({{{-1, 1}}}, shape), mentions("index -1, outside"));
  CHECK_THROWS_WITH(table_of({{{1, NAN}}}, shape), mentions("coefficient"));
  CHECK_THROWS_WITH(convert_table({std::vector<TableEntry>(3), 2}, 2, 2), mentions("same length"));
  CHECK_THROWS_WITH(convert_table({}, 2, 2), mentions("bins"));
  const IntegrationTable table = table_of({{{1, 1}}}, shape);
  CHECK_THROWS_WITH(Integrator(backend(), table, {.dark = three}), mentions("dark has 3 pixels"));
  CHECK_THROWS_WITH(integrated(table, dense_view(three.data(), {1, 1, 3})), mentions("table is for 2 x 2"));
  CHECK_THROWS_WITH(plan_azimuthal(facing(1, 1), 4, 4, {}), mentions("wavelength"));
  CHECK_THROWS_WITH(plan_azimuthal({}, 4, 4, {}), mentions("distance"));
  CHECK_THROWS_WITH(plan_azimuthal(facing(1, 1), 4, 4, {.unit = RadialUnit::radius_mm, .radial_range = {{50, 60}}}),
                    mentions("no pixel"));
}

TEST_CASE("the diffraction geometry agrees with pyFAI", "[images]") {
  Calibration calibration{0.2, 0.03, 0.04, 0.1, -0.2, 0.3, 1e-4, 1.5e-4, 1e-10};
  const auto in = [&](RadialUnit unit) { return DiffractionGeometry(calibration, 500, 600, unit); };
  const auto check = [&](double row, double column, const std::array<double, 5>& want) {
    const auto geometry = in(RadialUnit::two_theta_deg);
    CHECK_THAT(geometry.radial(row, column), WithinAbs(want[0], 1e-6));
    CHECK_THAT(degrees(geometry.polar(row, column).azimuth_rad), WithinAbs(want[1], 1e-6));
    CHECK_THAT(in(RadialUnit::q_per_nm).radial(row, column), WithinAbs(want[2], 1e-6));
    CHECK_THAT(in(RadialUnit::q_per_angstrom).radial(row, column), WithinAbs(want[2] / 10, 1e-7));
    CHECK_THAT(geometry.solid_angle(row, column), WithinAbs(want[3], 1e-6));
    CHECK_THAT(geometry.polarization(row, column, 0.95), WithinAbs(want[4], 1e-6));
  };
  check(100, 400, {12.722483, 8.931836, 13.923119, 0.970697, 0.953822});
  const std::array corner{6.294965, 133.763108, 6.899730, 0.913365, 0.994235};
  check(0, 0, corner);
  calibration.rows_reversed = true;
  check(499, 0, corner);
  calibration.columns_reversed = true;
  check(499, 599, corner);
}

TEST_CASE("the shares of every pixel sum to 1, wherever the beam lies", "[images]") {
  for (const auto& [row, column] : {std::pair{20.0, 30.0}, {19.5, 29.5}, {19.5, 30.2}, {7.31, 66.77}, {-30.0, 100.0}}) {
    Calibration calibration = facing(row, column);
    calibration.rot1_rad = row == 7.31 ? 0.2 : 0;
    const AzimuthalSettings settings{.bins = 77, .unit = RadialUnit::two_theta_deg};
    const IntegrationTable table = plan_azimuthal(calibration, 40, 70, settings, {}, 2).table;
    std::vector<double> sums(Index{40} * 70);
    for (const integration::TableTile& tile : table.tiles)
      for (Index number = tile.first_segment; number < tile.end_segment; ++number)
        for (Index j = 0, i = table.segments[number].first_entry; j < table.segments[number].length; ++j, ++i)
          sums.at((tile.top + table.places[i] / integration::tile_pitch) * 70 + tile.left +
                  table.places[i] % integration::tile_pitch) += table.coefficients[i];
    CAPTURE(row, column);
    CHECK_THAT(std::ranges::min(sums), WithinAbs(1, 1e-6));
    CHECK_THAT(std::ranges::max(sums), WithinAbs(1, 1e-6));
  }
}

TEST_CASE("a bin counts the area of its ring, and of its sector across 180 degrees", "[images]") {
  constexpr Index side = 128;
  Floats frame(side * side);
  for (Index i = 0, row = 0; row < side; ++row)
    for (Index column = 0; column < side; ++column)
      frame[i++] = std::abs(degrees(std::atan2(row - 63.5, column - 63.5))) > 160 ? 9 : 7;
  for (const Sector sector : {Sector{}, Sector{170, 190}, Sector{170, -170}, Sector{-550, -530}, Sector{0.1, 360}}) {
    const Results got =
        azimuthal(facing(63.5, 63.5), frame, side, {20, RadialUnit::radius_mm, Interval{0, 60}, sector, false});
    const bool is_narrow = sector.width_deg() == 20;
    for (Index bin = 0; bin < 20; ++bin) {
      CAPTURE(sector.from_deg, bin);
      const double area = radians(sector.width_deg()) / 2 * 9 * (2 * bin + 1);
      // A pixel's edges are curved in polar coordinates, by less and less away from the beam.
      CHECK_THAT(got.sum_count[bin], WithinRel(area, bin < 4 ? 0.08 : 0.003));
      if (is_narrow && bin >= 4) CHECK_THAT(got.merged[bin], WithinAbs(9, 1e-5));
    }
  }
}

TEST_CASE("the corrections undo what they stand for", "[images]") {
  constexpr Index side = 64;
  Floats frame(side * side);
  for (Index i = 0, row = 0; row < side; ++row)
    for (Index column = 0; column < side; ++column) {
      const double two_theta = std::atan(std::hypot(row - 10, column - 20) / 100),
                   chi = std::atan2(row - 10, column - 20);
      const double cos = std::cos(two_theta), sin = std::sin(two_theta);
      frame[i++] = 5 * cos * cos * cos * (1 + cos * cos - 0.9 * std::cos(2 * chi) * sin * sin) / 2;
    }
  const Results got =
      azimuthal(facing(10, 20), frame, side, {.bins = 30, .unit = RadialUnit::two_theta_deg, .polarization = 0.9});
  CHECK(relative_error(got.merged, Floats(30, 5)) < 2e-7);
}
