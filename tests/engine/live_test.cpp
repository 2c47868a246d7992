// Live reconstruction.
#include <future>

#include "filters/base/ranges.hpp"
#include "filters/device/copy_view.hpp"
#include "tests/engine/ball_scan.hpp"

namespace hst::test::ball {
namespace {

Volume all_slices(Live& live) {
  Volume volume(live.volume_shape());
  std::vector<Cut> cuts;
  cuts.reserve(volume.view.shape.planes);
  for (Index slice = 0; slice < volume.view.shape.planes; ++slice) cuts.push_back(Cut::across(0, slice));
  live.slices(cuts, volume.view);
  return volume;
}

const LiveSpec spec{rows, columns, SampleType::uint16, count, 7};

TEST_CASE("live slices are those of the whole scan") {
  const double tilt = GENERATE(0.0, 20.0);
  const Frames frames(tilt);
  Settings settings = plain();
  settings.tilt_deg = tilt;
  settings.roll_deg = GENERATE(0.0, 3.0);
  if (GENERATE(false, true))
    for (const auto& [name, value] : {std::pair{"bin", "2"},
                                      {"zingers", "0.1"},
                                      {"paganin", "20"},
                                      {"energy", "20"},
                                      {"distance", "0.02"},
                                      {"pixel-size", "2"},
                                      {"filter", "hann"}})
      set(settings, name, value);
  CAPTURE(tilt, settings.roll_deg, settings.bin);
  const Volume wanted = offline(frames, settings);
  Live live(spec, settings);
  frames.feed(live);
  CHECK(relative_error(all_slices(live).values, wanted.values) < 1e-3);
  Volume whole(live.volume_shape());
  CHECK(live.volume(1, whole.view).in_window == count);
  CHECK(relative_error(whole.values, wanted.values) < 1e-3);
}

TEST_CASE("a live cone gives the ball, as the whole scan does") {
  const double tilt = GENERATE(0.0, 15.0), roll = GENERATE(0.0, 2.0);
  Frames frames;
  const PhantomScan scan(
      {{{6, -4, 2, 7, mu}}, rows, columns, even_angles(count, -360), {center, (rows - 1) / 2.0, tilt, roll, 0.01}});
  scan.read(positions_in({0, count}), {0, rows}, std::as_writable_bytes(std::span(frames.counts)));
  frames.angles = even_angles(count, 360);
  Settings settings = plain();
  settings.tilt_deg = tilt;
  settings.roll_deg = roll;
  for (const auto& [name, value] :
       {std::pair{"source-distance", "1e-4"}, {"pixel-size", "1"}, {"units", "pixel"}, {"rotation", "reverse"}})
    set(settings, name, value);
  Live live(spec, settings);
  frames.feed(live);
  const Volume slices = all_slices(live), wanted = offline(frames, settings);
  Volume whole(live.volume_shape()), binned(live.volume_shape(3));
  live.volume(1, whole.view);
  live.volume(3, binned.view);
  CHECK(relative_error(slices.values, wanted.values) < 1e-3);
  CHECK(relative_error(whole.values, wanted.values) < 1e-3);
  if (tilt == 0) {
    CHECK_THAT(slices.view(12, 27, 29), WithinRel(mu, 0.03));
    CHECK_THAT(binned.view(4, 9, 9), WithinRel(mu, 0.03));
  }
}

TEST_CASE("a live region is that part of the whole scan's volume") {
  const double tilt = GENERATE(0.0, 20.0);
  const Frames frames(tilt);
  Settings settings = plain();
  settings.tilt_deg = tilt;
  const Volume whole = offline(frames, settings);
  settings.region = Region{{18, 36}, {14, 40}};
  Live live(spec, settings);
  frames.feed(live);

  const Index depth = whole.view.shape.planes;
  REQUIRE(live.volume_shape() == Shape{depth, 18, 26});
  Volume wanted(live.volume_shape()), got(live.volume_shape()), binned(live.volume_shape(2));
  copy_on_host(wanted.view, whole.view.rows(settings.region->rows).columns(settings.region->columns));
  live.volume(1, got.view);
  CHECK(relative_error(got.values, wanted.values) < 1e-3);
  CHECK(relative_error(all_slices(live).values, wanted.values) < 1e-3);

  // The ball's middle is at row 27 and column 29 of the whole.
  live.volume(2, binned.view);
  double row = 0, column = 0, mass = 0;
  for (Index i = 0; i < binned.view.shape.size(); ++i)
    if (const double value = binned.values[i]; value > mu / 4) {
      row += value * (2 * (i / 13 % 9) + 0.5);
      column += value * (2 * (i % 13) + 0.5);
      mass += value;
    }
  CHECK_THAT(row / mass, WithinAbs(27 - 18, 0.15));
  CHECK_THAT(column / mass, WithinAbs(29 - 14, 0.15));
}

TEST_CASE("a live half acquisition sees a ball that leaves the view") {
  const double axis = GENERATE(11.3, 35.6), roll = GENERATE(0.0, 2.0);
  Frames frames;
  frames.angles = even_angles(count, 360);
  const PhantomScan scan({{{20, 0, 0.5, 7, mu}}, rows, columns, frames.angles, {axis, (rows - 1) / 2.0, 0, roll}});
  scan.read(positions_in({0, count}), {0, rows}, std::as_writable_bytes(std::span(frames.counts)));
  Settings settings = plain();
  settings.center = axis;
  settings.roll_deg = roll;
  std::string heard;
  const Observer observer{.on_message = [&](Severity severity, const std::string& text) {
    if (severity == Severity::warning) heard += text;
  }};

  Live untold(spec, settings, observer);
  frames.feed(untold);
  CHECK(all_slices(untold).view.shape == volume_shape);
  CHECK_THAT(std::exchange(heard, ""), mentions("half-acquisition on"));

  settings.half_acquisition = HalfAcquisition::on;
  Live live(spec, settings, observer);
  frames.feed(live);
  const Volume slices = all_slices(live), wanted = offline(frames, settings);
  const Index middle = slices.view.shape.rows / 2;
  Volume whole(live.volume_shape());
  live.volume(1, whole.view);
  CHECK_THAT(slices.view(11, middle, middle + 20), WithinRel(mu, 0.03));
  CHECK(relative_error(slices.values, wanted.values) < 1e-3);
  CHECK(relative_error(whole.values, wanted.values) < 1e-3);
  CHECK(heard.empty());
  live.set_center(axis);
  CHECK_THROWS_WITH(live.set_center(axis + 1), mentions("keeps its centre"));

  Frames().feed(live);
  all_slices(live);
  CHECK_THAT(heard, mentions("needs a full turn"));
}

TEST_CASE("live cuts go any way, and a binned volume keeps its place") {
  const Frames frames;
  const Volume wanted = offline(frames);
  Live live(spec, plain());
  CHECK(all_slices(live).values == std::vector<float>(volume_shape.size()));
  live.push_darks(frames.scan().darks);
  live.push_flats(OnDevice<float>({1, rows, columns}, frames.flat).view());
  live.push(OnDevice<std::uint16_t>(scan_shape, frames.counts).view(), frames.angles);
  const Cut cuts[] = {Cut::across(1, 27), Cut::across(2, 29), {{0, 40, 3}, {1, -1, 0}, {0, 0, 1}}, Cut::across(0, 7.5)};
  const OnDevice<float> on_device({4, rows, 40}, NAN);
  live.slices(cuts, on_device.view());
  std::vector<float> expected;
  for (Index cut = 0; cut < 4; ++cut)
    for (Index i = 0; i < rows; ++i)
      for (Index j = 0; j < 40; ++j) {
        const View<float> v = wanted.view;
        expected.push_back(
            std::array{v(i, 27, j), v(i, j, 29), v(i, 40 - i, 3 + j), (v(7, i, j) + v(8, i, j)) / 2}[cut]);
      }
  CHECK(relative_error(on_device.values(), expected) < 1e-4);

  const Index bin = GENERATE(2, 3);
  Volume binned(live.volume_shape(bin));
  live.volume(bin, binned.view);
  const auto [depth, side, _] = binned.view.shape;
  std::array<double, 4> moments{};
  for (Index i = 0; i < binned.view.shape.size(); ++i)
    if (const double value = binned.values[i]; value > mu / 10) {
      const Index at[] = {i / side / side, i / side % side, i % side};
      for (int d = 0; d < 3; ++d) moments[d] += value * (at[d] * bin + (bin - 1) / 2.0);
      moments[3] += value;
    }
  CHECK(depth == rows / bin);
  CHECK_THAT(moments[0] / moments[3], WithinAbs(12.5, 0.15));
  CHECK_THAT(moments[1] / moments[3], WithinAbs(27, 0.15));
  CHECK_THAT(moments[2] / moments[3], WithinAbs(29, 0.15));
  CHECK_THAT(binned.view(12 / bin, 27 / bin, 29 / bin), WithinRel(mu, 0.05));
}

TEST_CASE("the window slides, and takes new flats and a new centre") {
  Frames before, after(0, 2 * mu);
  Settings settings = plain();
  settings.center = 10;
  Live live(spec, settings);
  before.feed(live);
  live.push(before.projections().planes({0, 11}), std::span(before.angles).first(11));
  for (float& value : after.flat) value *= 1.1F;
  after.feed(live);
  live.set_center(center);
  CHECK(relative_error(all_slices(live).values, offline(after).values) < 1e-4);
  CHECK(live.status().processed == 2 * count + 11);
  live.clear();
  CHECK(live.status().in_window == 0);
}

TEST_CASE("a new centre moves a rolled axis along the detector's rows") {
  const Frames frames;
  Settings settings = plain();
  settings.roll_deg = 10;
  settings.filter = Window::parzen;
  const Volume wanted = offline(frames, settings);
  settings.center = center - 4;
  Live live(spec, settings);
  frames.feed(live);
  live.set_center(center);
  CHECK(relative_error(all_slices(live).values, wanted.values) < 0.1);  // Rows are interpolated once more.
}

TEST_CASE("a full window of angles in radians gets one warning") {
  Frames frames;
  for (double& angle : frames.angles) angle = radians(angle);
  std::string heard;
  Live live(spec, plain(), {.on_message = [&](Severity severity, const std::string& text) {
              if (severity == Severity::warning) heard += text;
            }});
  frames.feed(live);
  all_slices(live);
  CHECK_THAT(std::exchange(heard, ""), mentions("lacks a wedge of 176.9 degrees"));
  all_slices(live);
  CHECK(heard.empty());
}

TEST_CASE("live frames are filled at dead pixels, and a lit dark is named") {
  Frames frames;
  const Volume wanted = offline(frames);
  constexpr Index pixel = 12 * columns + 30;
  frames.flat[pixel] = frames.dark[pixel];
  for (Index k = 0; k < count; ++k) frames.counts[k * rows * columns + pixel] = 100;
  std::string heard;
  Live live(spec, plain(), {.on_message = [&](Severity severity, const std::string& text) {
              if (severity == Severity::warning) heard += text;
            }});
  frames.feed(live);
  CHECK(relative_error(all_slices(live).values, wanted.values) < 0.02);
  CHECK_THAT(heard, mentions("1 bad pixel"));

  const Scan scan = frames.scan();
  for (const AnyConstView& dark : {scan.darks, scan.flats, scan.darks}) live.push_darks(dark);
  live.push(scan.projections.planes({0, 1}), scan.angles_deg.first(1));
  CHECK_THAT(heard, mentions("1 of 3 darks is unlike the others"));
}

TEST_CASE("a full queue drops frames and counts them") {
  const Frames frames;
  std::function<void()> meanwhile;
  Live live({rows, columns, SampleType::uint16, count, 5, WhenFull::drop}, plain(), {.should_stop = [&] {
              if (meanwhile) std::exchange(meanwhile, nullptr)();
              return false;
            }});
  live.push_flats(frames.scan().flats);
  live.push(frames.projections().planes({0, 1}), std::span(frames.angles).first(1));
  Volume volume;
  live.volume(1, volume.view);
  // A request holds the window while it asks its observer, so the worker can finish none of these.
  Index taken = 0;
  meanwhile = [&] {
    CHECK_THROWS_WITH(live.clear(), mentions("callback"));
    taken = std::async(std::launch::async, [&] { return live.push(frames.projections(), frames.angles); }).get();
  };
  live.volume(1, volume.view);
  const LiveStatus status = live.volume(1, volume.view);
  CHECK(std::vector{taken, status.pushed, status.dropped, status.in_window} ==
        std::vector<Index>{5, count + 1, count - 5, 6});
}

TEST_CASE("the live engine refuses wrong calls and goes on") {
  const Frames frames;
  Settings settings = plain();
  CHECK_THROWS_WITH(Live({rows, columns}, settings), mentions("window must be from 1"));
  settings.memory_bytes = settings.gpu_memory_bytes = 100 * kib;
  CHECK_THROWS_WITH(Live(spec, settings), mentions("but the budget is 100 KiB"));
  settings.center.reset();
  CHECK_THROWS_WITH(Live(spec, settings), mentions("set the center"));

  Live live(spec, plain());
  CHECK_THROWS_WITH(live.push(frames.projections(), frames.angles), mentions("push flats before"));
  live.push_darks(frames.scan().darks);
  live.push_flats(frames.scan().darks);
  CHECK_THROWS_WITH(live.push(frames.projections(), frames.angles), mentions("no brighter than the darks"));
  CHECK_THROWS_WITH(live.push(frames.scan().flats, std::vector{0.0}), mentions("must be uint16, not float32"));
  CHECK_THROWS_WITH(live.push(frames.projections().columns({0, 9}), frames.angles), mentions("22 x 47, not"));
  CHECK_THROWS_WITH(live.slices(std::vector{Cut::across(0, NAN)}, Volume({1, 2, 2}).view), mentions("not finite"));
  frames.feed(live);
  CHECK(relative_error(all_slices(live).values, offline(frames).values) < 1e-4);
}

}  // namespace
}  // namespace hst::test::ball
