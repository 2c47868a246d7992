// The memory that a back end's meter sees is what was planned: no more, and no less.
#include "engine/live/memory.hpp"
#include "engine/api/reconstruction.hpp"
#include "engine/devices/open_device.hpp"
#include "engine/phantom/phantom.hpp"
#include "engine/settings/parse.hpp"
#include "hst/hst.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/catch.hpp"

namespace hst::test {
namespace {

// Such as "bin=2 tilt=20".
Settings settings_from(std::string_view words) {
  Settings settings;
  set(settings, "center", "31");
  for (const auto& [name, value] : {std::pair{"energy", "20"}, {"distance", "0.02"}, {"pixel-size", "2"}})
    set(settings, name, value);
  for (const std::string_view word : split(words, ' '))
    if (!word.empty()) set(settings, word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
  return settings;
}

struct NoVolume final : Sink {
  void begin(const VolumeInfo& /*volume*/) override {}
  void write(Index /*slice*/, Range /*rows*/, std::span<const std::byte> /*samples*/) override {}
};

// On the CPU nothing is left open, so the two are equal.
void check_peak(const Backend& backend, const Footprint& planned) {
  CHECK(backend.memory().peak_bytes() >= planned.buffers);
  CHECK(backend.memory().peak_bytes() <= planned.on_device());
  CHECK((backend.device().is_gpu || planned.allowance == 0));
}

void check_run(std::string_view words, double tilt_deg, std::optional<Index> budget) {
  CAPTURE(words, tilt_deg, budget.value_or(0));
  const PhantomScan scan(
      {tilt_deg == 0 ? grainy_ball(64, 70) : grainy_plate(64), 70, 64, even_angles(72, 360), {31, 34.5, tilt_deg}});
  Settings settings = settings_from(words);
  settings.tilt_deg = tilt_deg;
  const auto backend = open_backend(device_name(), 3);
  Reconstruction reconstruction(std::array{backend.get()}, {budget, budget, 3}, scan, settings, {});
  NoVolume sink;
  reconstruction.complete(sink);
  check_peak(*backend, reconstruction.planned_peak());
  CHECK(backend->memory().peak_bytes() <= budget.value_or(INT64_MAX));
}

const std::vector<const char*> stages{"",
                                      "zingers=0.1",
                                      "bin=2",
                                      "paganin=20",
                                      "unsharp=0.5,1",
                                      "roll=2",
                                      "center=20 half-acquisition=on",
                                      "fft-layout=planar",
                                      "input=attenuation",
                                      "zingers=0.1 bin=2 paganin=20 roll=1 region=3:20,4:30"};

const char* each_pass() {
  return GENERATE(from_range(stages), "stripes=vo", "stripes=wavelet", "dtype=float16", "slices=5", "slices=0:70:20",
                  "sweep=center=29:33:1", "projector=exact", "stripes=auto", "stripes=sort", "stripes=mean", "ctf=20",
                  "hardening=0.1 mask=0.8 rotate=10", "distortion=30,30,1,0,-1e-5", "sample-diameter=200");
}

// With one slice, the search is the largest pass.
const char* each_search() {
  return GENERATE("center=auto slices=30", "align=center,roll zingers=0.1 slices=30", "dtype=uint8",
                  "dtype=uint16 stripes=vo center=auto");
}

TEST_CASE("a pass takes the memory that was planned, with every stage", "[stages]") {
  const char* words = each_pass();
  check_run(words, GENERATE(0.0, 20.0), std::nullopt);
}

TEST_CASE("so does each upright pass in thin slabs", "[long]") { check_run(each_pass(), 0, 1500 * kib); }

TEST_CASE("so does a tilted pass of several stages in thin slabs", "[stages]") {
  check_run(stages.back(), 20, 1500 * kib);
}

TEST_CASE("so does each tilted pass in thin slabs", "[long]") { check_run(each_pass(), 20, 1500 * kib); }

TEST_CASE("the searches take the memory that was planned", "[memory]") {
  const char* words = each_search();
  const auto [tilt_deg, budget] = GENERATE(table<double, std::optional<Index>>({{0, {}}, {20, {}}, {0, 2500 * kib}}));
  check_run(words, tilt_deg, budget);
}

TEST_CASE("so do tilted searches in thin slabs", "[long]") { check_run(each_search(), 20, 2500 * kib); }

TEST_CASE("the solvers take the memory that was planned", "[memory]") {
  const char* words =
      GENERATE("method=sirt iterations=2", "method=cgls iterations=2 roll=1", "method=mlem iterations=2 slices=5",
               "method=tv iterations=2 bin=4 stripes=vo", "method=tv iterations=2 strength=0.1");
  const double tilt_deg = GENERATE(0.0, 20.0);
  check_run(words, tilt_deg, GENERATE(std::optional<Index>(), std::optional(64 * mib)));
}

TEST_CASE("a live window takes the memory that was planned, and its requests what is left", "[memory]") {
  const char* words = GENERATE(from_range(stages));
  CAPTURE(words);
  const PhantomScan scan({grainy_ball(64, 20), 20, 64, even_angles(8, 360), {31, 9.5}});
  const LiveSpec spec{20, 64, SampleType::uint16, 8, 8};
  const LiveJob job = make_live_job(spec, settings_from(words), {});
  const auto backend = open_backend(device_name(), 3);
  const Machine machine = machine_of(std::array{backend.get()}, {.threads = 3});
  const auto planned = footprint_of<LiveMemory>(machine, job, spec);

  Arena arena(machine, backend.get());
  LiveMemory memory(arena, job, spec);
  memory.references.load(*backend, scan, Average::mean, true, machine, {});
  std::vector<std::byte> frames(sizeof(std::uint16_t) * 8 * 20 * 64);
  scan.read(std::vector<Index>{0, 1, 2, 3, 4, 5, 6, 7}, {0, 20}, frames);
  backend->copy({memory.on_device.data, frames.data(), std::ssize(frames)});
  memory.window.add({memory.on_device.data, spec.type, memory.on_device.shape}, scan.info().angles_deg,
                    memory.references);
  const Shape shape = memory.window.volume_shape(1);
  std::vector<float> tight(shape.size()), ample(shape.size());
  const Machine spare{machine.device, 48 * kib, 48 * kib, 3};
  memory.window.slices(std::vector{Cut::across(0, 5)}, dense_view(tight.data(), {1, shape.rows, shape.columns}),
                       Memory::host, spare);
  check_peak(*backend, planned);

  memory.window.volume(1, dense_view(tight.data(), shape), Memory::host, spare, {});
  CHECK(backend->memory().peak_bytes() <= planned.on_device() + 48 * kib);
  memory.window.volume(1, dense_view(ample.data(), shape), Memory::host, machine, {});
  CHECK(relative_error(tight, ample) < 1e-5);
}

}  // namespace
}  // namespace hst::test
