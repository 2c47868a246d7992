// Uses the names that the headers of 0.1.0 declared, through the paths that they had.
#include <hst/engine/engine.hpp>
#include <hst/engine/images/azimuthal.hpp>
#include <hst/engine/images/integrator.hpp>
#include <hst/engine/images/relay.hpp>
#include <hst/files.hpp>
#include <hst/filters/base/backend.hpp>
#include <hst/filters/integrate/splitting.hpp>
#include <hst/filters/median/median.hpp>
#include <vector>

namespace {

// Every frame is 1, and so the volume is 0.
class EmptyBeam final : public hst::Source {
 public:
  const hst::ScanInfo& info() const override { return info_; }
  void read(std::span<const hst::Index>, hst::Range, std::span<std::byte> out) const override {
    for (std::byte& count : out) count = std::byte{1};
  }
  void read_reference(hst::Reference, hst::Index, hst::Range, std::span<float> out) const override {
    for (float& count : out) count = 1;
  }

 private:
  hst::ScanInfo info_{"empty", 4, 6, 8, hst::SampleType::uint8, {0, 45, 90, 135}, {{1, -0.5, 1}}, 0};
};

class LaterSlices final : public hst::Sink {
 public:
  void begin(const hst::VolumeInfo& volume) override { written.assign(volume.shape.planes, 0); }
  bool has(hst::Range slices) const override { return slices.end <= 2; }
  void write(hst::Index slice, hst::Range, std::span<const std::byte>) override { written[slice] = 1; }

  std::vector<int> written;
};

static_assert(std::is_constructible_v<hst::Relay, hst::Backend&>);
static_assert(std::is_constructible_v<hst::Integrator, hst::Backend&, hst::IntegrationTable>);

}  // namespace

int main() {
  // By position, as an aggregate allows: fields may only be appended.
  hst::Settings settings{hst::InputKind::counts, "", "", "", false, hst::Average::mean, 1, 0.5, hst::Stripes::none};
  settings.center = 3.5;
  settings.filter = hst::Window::hann;
  settings.projector = hst::Projector::exact;
  const EmptyBeam scan;
  LaterSlices sink;
  const hst::Report report = hst::reconstruct(scan, sink, settings, hst::Observer{});

  hst::validate(hst::MedianFilter{3, 5, hst::Edges::reflect, hst::Replace::outliers, 1});
  const hst::Calibration calibration{0.1, 0.004, 0.004, 0, 0, 0, 1e-3, 1e-3, 1e-10};
  const hst::AzimuthalPlan plan = hst::plan_azimuthal(calibration, 8, 8, {4});
  hst::ThreadPool threads(1);
  const hst::DiffractionGeometry geometry(calibration, 8, 8, hst::RadialUnit::radius_mm);
  const hst::IntegrationTable table = hst::split_pixels(geometry, hst::RadialBins{3, 0, 4}, hst::Sector{}, threads);

  const bool right = report.volume.shape == hst::Shape{6, 8, 8} && sink.written == std::vector{0, 0, 1, 1, 1, 1} &&
                     !hst::describe_plan(scan, settings).empty() && plan.radial.size() == 4 && table.bins == 3;
  return right ? 0 : 1;
}
