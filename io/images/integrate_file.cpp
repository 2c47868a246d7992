#include "io/images/integrate_file.hpp"

#include <algorithm>
#include <mutex>
#include <nlohmann/json.hpp>
#include <numeric>

#include "engine/devices/budgets.hpp"
#include "engine/devices/open_device.hpp"
#include "engine/images/frame_pass.hpp"
#include "engine/settings/parse.hpp"
#include "hst/integrator.hpp"
#include "hst/poni.hpp"
#include "io/base/json_text.hpp"
#include "io/base/paths.hpp"
#include "io/images/frame_source.hpp"
#include "io/images/marked_pixels.hpp"
#include "io/images/monitor_file.hpp"
#include "io/picture/plot.hpp"
#include "io/write/publish/side_file.hpp"

namespace hst {
namespace {

// In the order of RadialUnit.
constexpr std::pair<const char*, const char*> radial_labels[] = {
    {"q", "1/nm"}, {"q", "1/angstrom"}, {"2theta", "degree"}, {"r", "mm"}};

std::string size_of(const Shape& shape) { return concat(shape.rows, " x ", shape.columns); }

void check_fit(const IntegrationCall& call, const PoniFile& poni, const FramesInfo& info) {
  const Shape& shape = info.shape;
  if (const auto detector = poni.detector_shape; detector && *detector != std::array{shape.rows, shape.columns})
    throw Error(
        concat(poni.name, " is for frames of ", (*detector)[0], " x ", (*detector)[1], " (max_shape), but ", info.name,
               " has ", size_of(shape),
               "; if those are binned or cropped, change the pixel sizes, Poni1, Poni2 and max_shape to match"));
  const RadialUnit unit = call.options.azimuthal.unit;
  if (!poni.calibration.wavelength_m && (unit == RadialUnit::q_per_nm || unit == RadialUnit::q_per_angstrom))
    throw Error(concat(poni.name, ": the key Wavelength is missing, and q needs it; add it, or use --unit 2th_deg"));
  if (const auto scan = call.sinograms;
      scan && (std::min(scan->angles, scan->positions) < 1 || shape.planes % scan->angles != 0 ||
               shape.planes / scan->angles != scan->positions))
    throw UsageError(concat("--sinograms ", scan->angles, ',', scan->positions,
                            " needs a frame for each angle and position, but ", info.name, " has ",
                            count_text(shape.planes, "frame")));
}

// A mask, dark or flat: the mean of the frames in a file. Empty without one.
struct MeanImage {
  std::vector<float> mean;
  Index frames = 1;
};

MeanImage read_reference(const std::string& option, const std::string& name, const FramesInfo& data,
                         std::vector<std::string>& inputs, const Observer& observer) {
  if (name.empty()) return {};
  const std::unique_ptr<Frames> frames = open_frames(name, observer);
  const FramesInfo& info = frames->info();
  if (info.shape.rows != data.shape.rows || info.shape.columns != data.shape.columns)
    throw Error(concat(option, ' ', name, " has the shape ", size_of(info.shape), ", but the frames of ", data.name,
                       " have ", size_of(data.shape), "; give one of the same shape"));
  inputs.insert(inputs.end(), info.files.begin(), info.files.end());
  std::vector<double> sums(info.shape.rows * info.shape.columns);
  visit_type(info.type, [&]<class T>(T) {
    using Number = std::conditional_t<std::is_same_v<T, Half>, float, T>;
    std::vector<T> samples(sums.size());
    for (Index frame = 0; frame < info.shape.planes; ++frame) {
      observer.throw_if_stopped();
      frames->read({&frame, 1}, {0, info.shape.rows}, std::as_writable_bytes(std::span(samples)));
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += static_cast<Number>(samples[i]);
    }
  });
  MeanImage reference{std::vector<float>(sums.size()), info.shape.planes};
  std::ranges::transform(sums, reference.mean.begin(), [&](double sum) { return sum / info.shape.planes; });
  return reference;
}

std::vector<std::uint8_t> mask_from(const MeanImage& image, const std::string& name) {
  if (image.frames > 1) throw Error(concat("--mask ", name, " has ", image.frames, " frames; give one"));
  std::vector<std::uint8_t> mask(image.mean.size());
  std::ranges::transform(image.mean, mask.begin(), [](float value) { return value != 0; });
  if (!mask.empty() && std::ranges::count(mask, 0) == 0)
    throw Error(concat("--mask ", name, " leaves out every pixel; those that count must be 0 in it"));
  return mask;
}

void add_own_mask(const Frames& frames, std::vector<std::uint8_t>& mask, const Observer& observer) {
  const Shape& shape = frames.info().shape;
  Index added = 0;
  for (const Index pixel : frames.masked_pixels(observer)) {
    mask.resize(shape.rows * shape.columns);
    added += std::exchange(mask[pixel], 1) == 0 ? 1 : 0;
  }
  if (added > 0) observer.warn(concat("leaving out ", count_text(added, "pixel"), " that the file's pixel_mask marks"));
}

// Counting marks in every frame would cost as much as integrating it. The frame in which the fewest pixels counted has
// the most.
class SparsestFrame {
 public:
  void add(Index first, View<const float> patterns) {
    for (Index frame = 0; frame < patterns.shape.planes; ++frame) {
      const float* const counts = patterns.row(frame, count_row);
      sparsest_ = std::min(sparsest_, {std::accumulate(counts, counts + patterns.shape.columns, 0.0), first + frame});
    }
  }

  void warn_of_marks(const Frames& frames, const Corrections& corrections, const Observer& observer) const {
    const Index marked = count_marked_pixels(frames, sparsest_.second, corrections);
    if (marked == 0) return;
    const bool is_stack = frames.info().shape.planes > 1;
    observer.warn(concat("left out ", is_stack ? "up to " : "", count_text(marked, "pixel"), is_stack ? " a frame" : "",
                         " that the detector marks by ", corrections.negative_is_marked ? "a negative count or " : "",
                         "the largest value of ", name_of(frames.info().type)));
  }

 private:
  std::pair<double, Index> sparsest_{INFINITY, 0};  // Its count, and its number.
};

void warn_of_dead_pixels(const MeanImage& dark, const MeanImage& flat, const std::vector<std::uint8_t>& mask,
                         const Observer& observer) {
  Index dead = 0;
  for (std::size_t i = 0; i < std::max(dark.mean.size(), flat.mean.size()); ++i) {
    const bool alive = (dark.mean.empty() || is_finite(dark.mean[i])) &&
                       (flat.mean.empty() || (is_finite(flat.mean[i]) && flat.mean[i] > 0));
    dead += !alive && (mask.empty() || mask[i] == 0) ? 1 : 0;
  }
  if (dead > 0)
    observer.warn(
        concat("leaving out ", count_text(dead, "pixel"), " whose flat is not above 0 or dark is not finite"));
}

std::string settings_text(const IntegrationCall& call, const std::vector<double>& radial) {
  const AzimuthalSettings& settings = call.options.azimuthal;
  Json json{{"frames", call.input},
            {"poni", call.poni},
            {"bins", radial.size()},
            {"unit", split(radial_unit_names, '|')[static_cast<int>(settings.unit)]},
            {"azimuth-range", Json::array({settings.sector.from_deg, settings.sector.to_deg})},
            {"solid-angle", settings.solid_angle}};
  if (const auto range = settings.radial_range) json["radial-range"] = Json::array({range->low, range->high});
  if (settings.polarization) json["polarization"] = *settings.polarization;
  if (call.options.dummy) {
    json["dummy"] = to_text(*call.options.dummy);  // JSON has no NaN.
    json["delta-dummy"] = call.options.delta_dummy;
  }
  for (const auto& [key, name] :
       {std::pair{"mask", call.mask}, {"dark", call.dark}, {"flat", call.flat}, {"monitor", call.monitor}})
    if (!name.empty()) json[key] = name;
  if (call.sinograms && call.sinograms->is_snake) json["snake"] = true;
  return json_text(json);
}

// Each bin's mean over the frames in which it has pixels.
class MeanPattern {
 public:
  explicit MeanPattern(Index bins) : sums_(bins), counts_(bins) {}

  void add(View<const float> patterns) {
    for (Index frame = 0; frame < patterns.shape.planes; ++frame)
      for (Index bin = 0; bin < patterns.shape.columns; ++bin)
        if (patterns(frame, count_row, bin) > 0) {
          sums_[bin] += patterns(frame, intensity_row, bin);
          ++counts_[bin];
        }
  }
  bool is_empty() const { return std::ranges::max(counts_) == 0; }

  Plot plot(const PatternsInfo& info, const std::string& name) const {
    Plot made{concat(paths::name_of(name.substr(0, name.find("::"))),
                     info.frames > 1 ? concat(", mean of ", info.frames, " frames") : ""),
              concat(info.radial_name, " (", info.radial_unit, ')'), "intensity", info.radial};
    for (std::size_t bin = 0; bin < sums_.size(); ++bin)
      made.y.push_back(counts_[bin] > 0 ? sums_[bin] / counts_[bin] : NAN);
    return made;
  }

 private:
  std::vector<double> sums_;
  std::vector<Index> counts_;
};

}  // namespace

PatternsInfo integrate_file(const IntegrationCall& call, const Observer& observer) {
  const PoniFile poni = read_poni(call.poni);
  const std::unique_ptr<Frames> frames = open_frames(call.input, observer);
  const FramesInfo& data = frames->info();
  check_fit(call, poni, data);

  OutputRequest request{.name = call.settings.output, .inputs = data.files, .overwrite = call.settings.overwrite};
  request.inputs.push_back(call.poni);
  std::vector<std::uint8_t> mask =
      mask_from(read_reference("--mask", call.mask, data, request.inputs, observer), call.mask);
  const MeanImage dark = read_reference("--dark", call.dark, data, request.inputs, observer);
  const MeanImage flat = read_reference("--flat", call.flat, data, request.inputs, observer);
  std::vector<double> monitor;
  if (!call.monitor.empty()) monitor = read_monitor(call.monitor, data.shape.planes, request.inputs);
  const Index bins = call.options.azimuthal.bins;
  const auto file = open_pattern_file(request, data.shape.planes * bins, call.sinograms, observer);
  if (!call.preview.empty()) check_side_file("--preview", call.preview, ".png", request);
  add_own_mask(*frames, mask, observer);
  warn_of_dead_pixels(dark, flat, mask, observer);
  const Calibration calibration = calibration_for(poni, data.shape.rows, data.shape.columns, observer);

  const std::unique_ptr<Backend> backend = open_backend(call.settings.device, call.threads(), observer);
  AzimuthalPlan plan = plan_azimuthal(calibration, data.shape.rows, data.shape.columns, call.options.azimuthal,
                                      flat.mean, call.threads());
  const FrameSource source(*frames);
  const FramePass pass(source, pattern_rows * bins * bytes_of<float>,
                       machine_of(std::array{backend.get()}, Budgets::of(call.settings)));
  Corrections corrections = call.options.applied_to({mask, dark.mean, dark.frames, plan.norm});
  corrections.negative_is_marked = calibration.negative_is_marked || marks_by_negative_values(*frames);
  Integrator integrator(*backend, plan.table, corrections);
  plan.table = {};
  const auto [radial_name, radial_unit] = radial_labels[static_cast<int>(call.options.azimuthal.unit)];
  PatternsInfo info{data.shape.planes, plan.radial,       radial_name, radial_unit, settings_text(call, plan.radial),
                    poni.text,         std::move(monitor)};

  MeanPattern mean(bins);
  SparsestFrame sparsest;
  std::mutex writing;
  file->begin(info);
  pass.run(
      *backend,
      [&](const AnyConstView& some, std::byte* results) {
        const View<float> out = dense_view(reinterpret_cast<float*>(results), {pattern_rows, some.shape.planes, bins});
        integrator.integrate(
            some,
            {.merged = out.row(intensity_row, 0), .sum_count = out.row(count_row, 0), .errors = out.row(errors_row, 0)},
            Memory::device);
      },
      [&](Range numbers, const std::byte* results) {
        const View<const float> patterns =
            dense_view(reinterpret_cast<const float*>(results), {pattern_rows, numbers.size(), bins}).transposed();
        const std::lock_guard lock(writing);
        file->write(numbers.begin, patterns);
        mean.add(patterns);
        sparsest.add(numbers.begin, patterns);
      },
      observer);
  sparsest.warn_of_marks(*frames, corrections, observer);
  file->finish();
  if (mean.is_empty()) observer.warn("every bin is empty: all pixels in range are masked, dummies or not finite");
  if (!call.preview.empty()) {
    set_foreign_file_aside(call.preview, observer);
    write_plot(mean.plot(info, call.input), call.preview);
  }
  return info;
}

}  // namespace hst
