#include "tools/view/scan_views.hpp"

#include <algorithm>
#include <cstring>

#include "engine/axis/find_axis.hpp"
#include "engine/settings/table.hpp"

namespace hst::view {
namespace {

// A picture shows values as they are computed, and the whole of its plane.
Settings for_pictures(Settings settings) {
  restore_defaults(settings, {"slices", "region", "dtype", "range", "compress", "output"});
  return settings;
}

Place sizes_of(const ScanInfo& scan, const Settings& settings) {
  const Jobs jobs = Jobs::of_stored(scan, settings);
  const VolumeInfo& volume = jobs.main.volume;
  return {volume.volumes(), volume.slices_a_volume(), volume.shape.rows, volume.shape.columns,
          jobs.main.job.scan.projections};
}

// A search is made once, on the scan as it is.
Index possible_coarseness(const PictureRequest& request, const ScanInfo& scan) {
  const Settings& settings = request.settings;
  if (needs_axis_search(settings)) return 1;
  return clamped<Index>(std::min({scan.rows, scan.columns / 32, Index{64}}) / settings.bin, 1, request.coarseness);
}

// So that the planes of the result are the picture's rows, or one of them is the picture.
void narrow_to_view(Settings& settings, ViewKind view, const Place& at, const Place& sizes, const ScanInfo& scan) {
  const auto one = [](Index position) { return Range{position, position + 1}; };
  if (view == ViewKind::slice) settings.slices = {at.slice, at.slice + 1};
  if (view == ViewKind::row) settings.region = {one(at.row), {0, sizes.column}};
  if (view == ViewKind::column) settings.region = {{0, sizes.row}, one(at.column)};
  if (view < ViewKind::projection) return;
  settings.product = Outcome::projections;
  restore_defaults(settings, {"method", "iterations", "strength", "positive", "filter", "cutoff", "padding",
                              "projector", "burst", "depth", "mask", "series", "sample-diameter"});
  // One projection does not show what ring removal makes of all.
  if (view == ViewKind::projection)
    return restore_defaults(settings, {"stripes", "stripe-width", "stripe-snr", "stripe-sigma"});
  const Index rows = scan.rows / settings.bin, row = clamped<Index>(at.slice + (rows - sizes.slice) / 2, 0, rows - 1);
  settings.slices = {row, row + 1};
}

// Keeps some planes of a result, which count from 0 here.
class SomePlanes final : public Sink {
 public:
  SomePlanes(const Shape& shape, Range planes, std::vector<float>& values) : first_(planes.begin) {
    values.resize(planes.size() * shape.rows * shape.columns);
    values_ = dense_view(values.data(), {planes.size(), shape.rows, shape.columns});
  }

  void begin(const VolumeInfo& /*volume*/) override {}
  void write(Index slice, Range rows, std::span<const std::byte> samples) override {
    std::memcpy(values_.row(slice - first_, rows.begin), samples.data(), samples.size());
  }

 private:
  Index first_;
  View<float> values_;
};

}  // namespace

ScanViews::ScanViews(const std::string& name, const Settings& settings, DeviceList& devices, bool stays)
    : devices_(devices),
      opened_with_(settings),
      file_(open_scan(name, settings, observer())),
      budgets_(devices.begin_run()),
      scan_(*file_, *devices.all().front(), stays ? machine_of(devices.all(), budgets_).device_bytes : 0) {
  if (scan_.bytes() > 0) budgets_.gpu_bytes = machine_of(devices.all(), budgets_).device_bytes - scan_.bytes();
}

Observer ScanViews::observer() {
  return {.on_message =
              [this](Severity severity, const std::string& text) {
                (severity == Severity::warning ? listening_->warnings : listening_->notes).push_back(text);
              },
          .should_stop = [this] { return should_stop_ && should_stop_(); }};
}

bool ScanViews::serves(const Settings& settings) const {
  return agree_in(settings, opened_with_,
                  {"input", "angles", "skip-missing", "pixel-size", "source-distance", "pitch"});
}

Reconstruction& ScanViews::revised_for(const Settings& settings) {
  devices_.begin_run();
  if (!reconstruction_ || !Reconstruction::sees_frames_alike(surveyed_with_, settings)) {
    *(listening_ = &of_frames_) = {};
    reconstruction_.emplace(devices_.all().first(1), budgets_, scan_, settings, observer(),
                            Reconstruction::Use::revised);
    surveyed_with_ = settings;
  }
  *(listening_ = &of_picture_) = {};
  reconstruction_->revise(settings);
  return *reconstruction_;
}

Picture ScanViews::picture(const PictureRequest& request, const std::function<bool()>& should_stop) {
  should_stop_ = should_stop;
  validate(request.settings);
  const Settings asked = for_pictures(request.settings);
  const Index step = possible_coarseness(request, info());
  Picture picture{.step_down = request.view == ViewKind::sinogram ? 1 : step,
                  .step_across = step,
                  .sizes = sizes_of(info(), asked)};
  Settings settings = asked;
  settings.bin *= step;
  if (settings.depth) settings.depth = ceil_div(*settings.depth, step);
  const Place full = request.at.within(picture.sizes), sizes = step == 1 ? picture.sizes : sizes_of(info(), settings);
  const Place at =
      Place{full.volume, full.slice / step, full.row / step, full.column / step, full.projection}.within(sizes);
  narrow_to_view(settings, request.view, at, sizes, info());

  Reconstruction& reconstruction = revised_for(settings);
  const VolumeInfo& volume = reconstruction.volume();
  Range planes = Range{0, volume.slices_a_volume()}.shifted(volume.series ? at.volume * volume.slices_a_volume() : 0);
  // The survey may have left projections out.
  if (request.view == ViewKind::projection) planes = Range{0, 1}.shifted(std::min(at.projection, planes.end - 1));
  SomePlanes sink(volume.shape, planes, picture.values);
  reconstruction.finish(sink, reconstruction.make(sink, SliceSet(planes), {}));
  picture.columns = request.view == ViewKind::column ? volume.shape.rows : volume.shape.columns;
  picture.rows = std::ssize(picture.values) / picture.columns;

  picture.units = volume.units;
  if (volume.voxel_size_um) picture.voxel_size_um = *volume.voxel_size_um / static_cast<double>(step);
  for (const char* name : {"center", "tilt", "roll", "rotation", "pitch", "shifts", "align", "hardening", "strength"})
    if (const Setting& setting = find_setting(name); step == 1 && setting.get(*volume.settings) != setting.get(asked))
      picture.found.emplace_back(name, setting.get(*volume.settings));
  // A centre that was found may have widened the slices, and a tilt may have added some.
  if (request.view == ViewKind::slice && step == 1) {
    if (!picture.found.empty()) picture.sizes = sizes_of(info(), for_pictures(*volume.settings));
    picture.sizes.row = picture.rows, picture.sizes.column = picture.columns;
  }
  picture.at = request.at.within(picture.sizes);
  picture.at.slice = full.slice;
  for (const Messages* messages : {&of_file_, &of_frames_, &of_picture_}) {
    std::ranges::copy(messages->warnings, std::back_inserter(picture.warnings));
    std::ranges::copy(messages->notes, std::back_inserter(picture.notes));
  }

  if (!loader_.joinable())
    loader_ = std::jthread([this, threads = machine_of(devices_.all(), budgets_).threads](const std::stop_token& stop) {
      try {
        scan_.load(std::max(threads / 2, 1), stop);
      } catch (const std::exception&) {
        // The frames then come from the file, and the picture that needs a damaged one says so.
      }
    });
  return picture;
}

}  // namespace hst::view
