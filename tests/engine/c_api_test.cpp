// The C interface.
#include <cstring>

#include "hst/hst.h"
#include "tests/engine/ball_scan.hpp"

namespace hst::test::ball {
namespace {

TEST_CASE("the C interface gives the same values, and codes for exceptions") {
  Frames frames;
  const std::string device = "device=" + device_name();
  const char *settings[] = {device.c_str(), "center = 23.4", "projector=exact", nullptr}, *wrong[] = {"bin=0", nullptr};
  hst_engine* engine = nullptr;
  REQUIRE(hst_engine_create(settings, nullptr, &engine) == HST_OK);
  const hst_scan scan{{frames.counts.data(), HST_UINT16, {count, rows, columns}},
                      frames.angles.data(),
                      {frames.flat.data(), HST_FLOAT32, {1, rows, columns}},
                      {frames.dark.data(), HST_FLOAT32, {1, rows, columns}}};
  Volume volume, other;
  const hst_array out{volume.values.data(), HST_FLOAT32, {rows, columns, columns}};
  const auto refused = [](hst_status status, hst_status code, const char* words) {
    CHECK(status == code);
    CHECK_THAT(hst_last_error(), mentions(words));
  };
  double value = 0;
  refused(hst_result(engine, "center", &value), HST_WRONG_CALL, "before the first");
  refused(hst_engine_configure(engine, wrong), HST_WRONG_CALL, "bin");
  refused(hst_reconstruct(nullptr, &scan, &out, nullptr), HST_WRONG_CALL, "engine: the pointer is null");
  refused(hst_ramp_filter(engine, &scan.projections), HST_WRONG_CALL, "must be float32");
  const hst_callbacks stop{.should_stop = [](void*) { return 1; }},
      thrower{.should_stop = [](void*) -> int { throw 1; }};
  refused(hst_reconstruct(engine, &scan, &out, &stop), HST_CANCELLED, "cancelled");
  refused(hst_reconstruct(engine, &scan, &out, &thrower), HST_FAILED, "callback threw");
  CHECK(hst_reconstruct(engine, &scan, &out, nullptr) == HST_OK);
  CHECK(volume.values == offline(frames).values);
  CHECK((hst_result(engine, "center", &value) == HST_OK && value == center));
  const char* text = nullptr;
  CHECK((hst_result_setting(engine, "center", &text) == HST_OK && std::stod(text) == center));

  using Ends = std::pair<View<const std::uint16_t>, View<float>>;
  Ends ends{frames.projections(), other.view};
  hst_transfer transfer{&ends, [](void*, Index, Index, Index, void*) { return 5; }, nullptr,
                        [](void* user, Index slice, Index row, Index some, const void* samples) {
                          std::memcpy(static_cast<Ends*>(user)->second.row(slice, row), samples, some * columns * 4);
                          return 0;
                        }};
  refused(hst_reconstruct_through(engine, &scan, &transfer, nullptr), HST_FAILED, "read function returned 5");
  transfer.read = [](void* user, Index k, Index row, Index some, void* samples) {
    std::memcpy(samples, static_cast<Ends*>(user)->first.row(k, row), some * columns * 2);
    return 0;
  };
  CHECK(hst_reconstruct_through(engine, &scan, &transfer, nullptr) == HST_OK);
  CHECK(other.values == volume.values);

  hst_live* live = nullptr;
  const hst_live_spec live_spec{rows, columns, HST_UINT16, count};
  const hst_cut cut{{12, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  const hst_array image{other.values.data(), HST_FLOAT32, {1, columns, columns}};
  hst_live_counts counts{};
  REQUIRE(hst_live_create(&live_spec, settings, nullptr, nullptr, &live) == HST_OK);
  CHECK(hst_live_push_darks(live, &scan.darks) + hst_live_push_flats(live, &scan.flats) == HST_OK);
  CHECK(hst_live_push(live, &scan.projections, scan.angles_deg) == HST_OK);
  CHECK((hst_live_slices(live, &cut, &image, &counts) == HST_OK && counts.in_window == count));
  CHECK_THAT(other.view(0, 27, 29), WithinRel(volume.view(12, 27, 29), 1e-4F));
  hst_live_destroy(live);

  frames.flat[100] = 0;
  const char *size[] = {"size=3", nullptr}, *options[] = {"bins=5", "unit=r_mm", "solid_angle=false", nullptr};
  const hst_array cleaned{other.values.data(), HST_FLOAT32, {1, rows, columns}};
  const hst_calibration calibration{0.1, 1e-3, 2e-3, 0, 0, 0, 1e-4, 1e-4};
  hst_integration* integration = nullptr;
  float pattern[5]{};
  CHECK(hst_median(engine, &scan.flats, &cleaned, size) == HST_OK);
  REQUIRE(hst_integration_create(engine, &calibration, rows, columns, options, nullptr, frames.dark.data(), nullptr,
                                 &integration) == HST_OK);
  hst_engine_destroy(engine);
  CHECK(hst_integrate(integration, &cleaned, pattern, nullptr, nullptr, nullptr) == HST_OK);
  for (const float intensity : pattern) CHECK_THAT(intensity, WithinRel(39900.0F, 1e-5F));
  hst_integration_destroy(integration);
}

using EngineHandle = std::unique_ptr<hst_engine, void (*)(hst_engine*)>;

EngineHandle open_engine() {
  const std::string device = "device=" + device_name();
  const char* settings[] = {device.c_str(), nullptr};
  hst_engine* engine = nullptr;
  REQUIRE(hst_engine_create(settings, nullptr, &engine) == HST_OK);
  return {engine, hst_engine_destroy};
}

TEST_CASE("a median from C can spare dark spots") {
  const EngineHandle engine = open_engine();
  std::vector<float> values{5, 5, 9, 5, 5, 1, 5, 5}, out(8);
  const hst_array frame{values.data(), HST_FLOAT32, {1, 1, 8}}, filtered{out.data(), HST_FLOAT32, {1, 1, 8}};
  const char* options[] = {"bright_only=true", "size=1,3", "threshold=2", nullptr};
  CHECK(hst_median(engine.get(), &frame, &filtered, options) == HST_OK);
  CHECK(out == std::vector<float>{5, 5, 5, 5, 5, 1, 5, 5});
  options[2] = nullptr;
  CHECK(hst_median(engine.get(), &frame, &filtered, options) == HST_WRONG_CALL);
  CHECK_THAT(hst_last_error(), mentions("--bright-only needs --threshold"));
}

TEST_CASE("C integrates by the caller's table") {
  const EngineHandle engine = open_engine();
  std::vector<float> values{10, 20, -1, 40}, intensity(2), counts(2), sums(2);
  const hst_array frame{values.data(), HST_FLOAT32, {1, 2, 2}};
  const hst_table_entry entries[] = {{0, 1}, {1, 0.5F}, {2, 1}, {3, 2}};
  const char *options[] = {"dummy=-1", nullptr}, *azimuthal[] = {"bins=2", nullptr};
  hst_table table{entries, 2, 2, GENERATE(0, 1)};
  hst_integration* made = nullptr;
  const auto create = [&](const char* const* with) {
    return hst_integration_from_table(engine.get(), &table, 2, 2, with, nullptr, nullptr, nullptr, &made);
  };
  REQUIRE(create(options) == HST_OK);
  CHECK(hst_integrate(made, &frame, intensity.data(), counts.data(), nullptr, sums.data()) == HST_OK);
  hst_integration_destroy(made);
  CHECK(sums == (table.entry_major != 0 ? std::vector<float>{10, 90} : std::vector<float>{20, 80}));
  CHECK(counts == (table.entry_major != 0 ? std::vector<float>{1, 2.5} : std::vector<float>{1.5, 2}));
  CHECK_THAT(intensity[1], WithinRel(table.entry_major != 0 ? 36.0F : 40.0F, 1e-6F));

  CHECK(create(azimuthal) == HST_WRONG_CALL);
  table.length = INT64_MAX;
  CHECK(create(options) == HST_WRONG_CALL);
  CHECK(made == nullptr);
}

TEST_CASE("a calibration from C says where the first pixel is") {
  const EngineHandle engine = open_engine();
  // The beam meets a corner of 8 x 8 pixels of 1 mm. The one bright pixel is 1 to 2 mm from it, or over 6 mm.
  std::vector<float> values(64), sums(2);
  values[1] = 100;
  const hst_array frame{values.data(), HST_FLOAT32, {1, 8, 8}};
  const int reversed = GENERATE(0, 1, 2);
  const hst_calibration calibration{1, 0, 0, 0, 0, 0, 1e-3, 1e-3, 0, reversed & 1, reversed & 2};
  const char* options[] = {"bins=2", "unit=r_mm", "radial-range=0:10", nullptr};
  hst_integration* made = nullptr;
  REQUIRE(hst_integration_create(engine.get(), &calibration, 8, 8, options, nullptr, nullptr, nullptr, &made) ==
          HST_OK);
  CHECK(hst_integrate(made, &frame, nullptr, nullptr, nullptr, sums.data()) == HST_OK);
  hst_integration_destroy(made);
  CHECK_THAT(sums[reversed == 0 ? 0 : 1], WithinRel(100.0F, 1e-5F));
}

TEST_CASE("the C interface has the transform") {
  const std::string device = "device=" + device_name();
  const char *settings[] = {device.c_str(), "projector=exact", nullptr}, *wrong[] = {"bin=2", nullptr};
  const double angles[] = {0, 90};
  const std::int64_t detector[] = {2, 1, 2};
  hst_transform* transform = nullptr;
  CHECK(hst_transform_create(angles, detector, 0, wrong, nullptr, &transform) == HST_WRONG_CALL);
  CHECK_THAT(hst_last_error(), mentions("'bin'"));
  REQUIRE(hst_transform_create(angles, detector, 0, settings, nullptr, &transform) == HST_OK);
  std::int64_t shape[3]{};
  CHECK((hst_transform_volume_shape(transform, shape) == HST_OK && shape[0] == 1 && shape[1] == 2 && shape[2] == 2));

  std::vector<float> voxels{1, 2, 4, 8}, sums(4);
  const hst_array volume{voxels.data(), HST_FLOAT32, {1, 2, 2}}, projections{sums.data(), HST_FLOAT32, {2, 1, 2}};
  // At 0 degrees the detector has the columns, and at 90 the rows from the bottom up.
  CHECK(hst_forward(transform, &volume, &projections) == HST_OK);
  CHECK(relative_error(sums, std::vector{5, 10, 12, 3}) < 1e-6);
  CHECK(hst_adjoint(transform, &projections, &volume) == HST_OK);
  CHECK(relative_error(voxels, std::vector{8, 13, 17, 22}) < 1e-6);
  CHECK(hst_forward(transform, &projections, &volume) == HST_WRONG_CALL);
  CHECK_THAT(hst_last_error(), mentions("volume: the shape must be"));
  hst_transform_destroy(transform);

  // u is 0.5 - x, and then 0.5 + y at twice the scale.
  const double matrices[] = {-1, 0, 0, 0.5, 0, 0, 1, 0, 0, 0, 0, 1, 0, 2, 0, 1, 0, 0, 2, 0, 0, 0, 0, 2};
  REQUIRE(hst_transform_create_from_matrices(matrices, detector, 0, settings, nullptr, &transform) == HST_OK);
  CHECK(hst_forward(transform, &volume, &projections) == HST_OK);
  CHECK(relative_error(sums, std::vector{35, 25, 39, 21}) < 1e-6);
  hst_transform_destroy(transform);
}

}  // namespace
}  // namespace hst::test::ball
