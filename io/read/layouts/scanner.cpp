#include "io/read/layouts/scanner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "hst/source.hpp"
#include "io/base/paths.hpp"
#include "io/read/input/frame_table.hpp"
#include "io/read/layouts/values.hpp"
#include "io/read/layouts/white_level.hpp"
#include "io/read/storage/image_file.hpp"

namespace hst {
namespace {

std::optional<Index> planned_by(const ScannerFacts& facts) {
  const std::optional<double> count = facts.projections.within(1, max_projections);
  return count && *count == std::round(*count) ? std::optional(static_cast<Index>(*count)) : std::nullopt;
}

class ScannerReader {
 public:
  ScannerReader(const ScannerFacts& facts, const Settings& settings)
      : facts_(facts), settings_(settings), file_(facts.projections.file), planned_(planned_by(facts)) {}

  FoundScan read() && {
    scan_.scanner_file = file_;
    scan_.files = {file_};
    scan_.warnings = facts_.warnings;
    scan_.likely_reversed = facts_.likely_reversed;
    scan_.projections.value.frames.resize(planned_.value_or(0));
    scan_.projections.attempt([&] { open_projections(); });
    std::iota(scan_.projections.value.frames.begin(), scan_.projections.value.frames.end(), 0);
    scan_.angles.attempt([&] { read_angles(); });
    if (settings_.flats.empty() && settings_.input == InputKind::counts)
      scan_.flats = flat_of_white_level(facts_.white_level, scan_.projections.value);
    read_cone();
    if (scan_.projections.value.stack) check_size(scan_.projections.value.stack->info().shape);
    if (!facts_.other_path.empty() && !settings_.pitch)
      scan_.problems.push_back(facts_.other_path +
                               ", and hst reads only circles from such a file; give a helix's rise with --pitch ROWS, "
                               "or --pitch 0 for a circle");
    return std::move(scan_);
  }

 private:
  [[noreturn]] void refuse_without_frames() const {
    const FrameNaming& naming = facts_.naming;
    const auto prefix = std::ranges::find_if(naming.prefixes, [](const std::string& one) { return !one.empty(); });
    throw Error(concat("the frames of ", file_, " are not found: there is no ", naming.folders[0],
                       prefix == naming.prefixes.end() ? "" : *prefix, naming.separator,
                       "#.tif. Put them there, or give them as a pattern, with --angles, --flats, --pixel-size and "
                       "--source-distance"));
  }

  void open_projections() {
    const PrefixedFrames found = find_scanner_frames(facts_);
    if (found.files.empty()) refuse_without_frames();
    if (found.is_renamed)
      scan_.warnings.push_back(concat("no frames are named as ", file_, " says; taking ", found.pattern));
    // Not every version of a scanner's software need count from the same number.
    const Index lowest = found.files.begin()->first, highest = found.files.rbegin()->first;
    const Index first = lowest == 1 && highest >= planned_.value_or(0) ? 1 : std::min(lowest, facts_.first_number);
    const Index count = planned_.value_or(highest - first + 1);
    if (first < facts_.first_number && highest >= first + count)
      scan_.warnings.push_back(concat("taking ", found.files.begin()->second, " as the first projection, though this ",
                                      "scanner counts from 1; move it away if it is none"));

    std::vector<ImageInSeries> files;
    Index next = first;
    for (const auto& [number, file] : found.files)
      if (number < first + count) files.push_back({file, number - std::exchange(next, number + 1)});
    if (files.empty()) refuse_without_frames();
    // One more closes the turn.
    if (const Index further = std::ssize(found.files) - std::ssize(files); further > 1)
      scan_.warnings.push_back(
          concat(facts_.projections.fact(), ", so the last ", further, " of ", found.pattern, " are left out"));
    const JoinedImages joined = open_images(found.pattern, files);
    if (joined.stack->info().shape.planes != next - first)
      throw Error(concat(found.pattern, " has files of several pages, where ", file_, " counts one frame for each"));
    scan_.projections.value = {joined.stack, std::vector<Index>(count)};
    scan_.listed_series = {{found.pattern, std::ssize(found.files), SeriesRole::projections}};
  }

  void read_angles() {
    constexpr std::string_view remedy = "; give the angles with --angles FROM:TO or --angles FILE";
    const std::optional<double> first = facts_.first_angle_deg.within(-1e6, 1e6);
    if (!planned_ && !facts_.projections.text.empty()) throw Error(concat(facts_.projections.fault(), remedy));
    if (!first && !facts_.first_angle_deg.text.empty()) throw Error(concat(facts_.first_angle_deg.fault(), remedy));
    const auto table = std::ranges::find_if(facts_.angle_tables, paths::exists);
    try {
      if (table != facts_.angle_tables.end()) return read_angle_table(*table, first.value_or(0));
    } catch (const Error& error) {
      scan_.angles.warnings.push_back(concat(error.what(), "; taking even steps, as ", file_, " plans them"));
    }
    const double step = facts_.step_deg.within(-360, 360).value_or(0);
    if (std::abs(step) < 1e-6) throw Error(concat(facts_.step_deg.fault(), remedy));
    scan_.angles.value = {.unit = "degrees", .origin = file_};
    for (const Index frame : scan_.projections.value.frames)
      scan_.angles.value.values.push_back(first.value_or(0) + step * static_cast<double>(frame));
  }

  void read_angle_table(const std::string& name, double first_deg) {
    scan_.files.push_back(name);
    const FrameTable table(name, " \t:;\"");
    const std::map<Index, double> angles = table.column(table.column_headed("RotPos").value_or(1));
    const std::optional<std::size_t> use_column = table.column_headed("Use");
    const std::map<Index, double> uses = use_column ? table.column(*use_column) : std::map<Index, double>();
    std::vector<Index>& frames = scan_.projections.value.frames;
    const Index count = std::ssize(frames), first = std::min<Index>(angles.begin()->first, 1);
    if (angles.rbegin()->first > first + count ||
        !std::ranges::all_of(frames, [&](Index frame) { return angles.contains(first + frame); }))
      throw Error(concat(name, " lists ", count_text(std::ssize(angles), "frame"), ", not the scan's ", count));

    std::erase_if(frames, [&](Index frame) { return use_column && uses.at(first + frame) == 0; });
    if (std::ssize(frames) < count) {
      scan_.angle_plan = {count, frames};
      scan_.warnings.push_back(concat(name, " marks ", count - std::ssize(frames), " of ", count,
                                      " projections as not to be used, so they are left out"));
    }
    // A table that starts near 0 counts from the scan's first angle.
    const double start = angles.begin()->second;
    const double offset = std::abs(start) < std::abs(start - first_deg) ? first_deg : 0;
    scan_.angles.value = {.unit = "degrees", .origin = name};
    for (const Index frame : frames) scan_.angles.value.values.push_back(offset + angles.at(first + frame));
  }

  void read_cone() {
    constexpr double nearest_m = 1e-5, farthest_m = 1e3;
    const std::optional<double> detector = facts_.detector_m.within(nearest_m, farthest_m);
    std::optional<double>& source = scan_.source_distance_m = facts_.source_m.within(nearest_m, farthest_m);
    const bool is_crossed = source && detector && *source > *detector;
    std::string fault = facts_.source_m.fault();
    if (is_crossed) {
      fault = concat(facts_.source_m.fact(), ", which is beyond ", facts_.detector_m.key, '=', facts_.detector_m.text);
      source.reset();
    }
    if (!source) source = settings_.source_distance_m;
    if (!source)
      scan_.problems.push_back(fault + "; give the distance from the source to the axis with --source-distance METRES");
    if (source && detector > source) scan_.distance_m = *detector - *source;

    // One fault is enough, where the pixel's size only waits for the source's distance.
    if (facts_.pixel_is_at_detector && !source) return;
    const bool lacks_detector = facts_.pixel_is_at_detector && !(detector >= source);
    const double shrinking = facts_.pixel_is_at_detector && !lacks_detector ? *source / *detector : 1;
    if (!lacks_detector) scan_.pixel_size_um = believable_pixel_size(facts_.pixel_um.times(shrinking).number());
    if (!scan_.pixel_size_um) require_pixel_size((lacks_detector ? facts_.detector_m : facts_.pixel_um).fault());
  }

  void require_pixel_size(const std::string& fault) {
    if (!settings_.pixel_size_um)
      scan_.problems.push_back(fault + "; give the size of a pixel at the sample with --pixel-size MICRONS");
  }

  // Frames that were binned or cropped afterwards have another geometry than the stated one.
  void check_size(const Shape& shape) {
    const auto differs = [](const IniValue& stated, Index size) {
      return !stated.text.empty() && stated.number() != static_cast<double>(size);
    };
    const bool rows_differ = differs(facts_.rows, shape.rows);
    const std::string misfit = concat((rows_differ ? facts_.rows : facts_.columns).fact(), ", but the frames have ",
                                      shape.rows, " rows and ", shape.columns, " columns");
    if (rows_differ || differs(facts_.columns, shape.columns)) require_pixel_size(misfit);

    const double last_row = facts_.rows.number().value_or(static_cast<double>(shape.rows)) - 1;
    const double row = facts_.center_row.value_or(-1);
    if (row < -0.5 || row > last_row + 0.5 || std::abs(row - last_row / 2) <= 1) return;
    if (!rows_differ)
      scan_.center_row = row;
    else if (!settings_.center_row)
      scan_.warnings.push_back(misfit + ", so the stated row of the central ray is not used; --center-row gives it");
  }

  const ScannerFacts& facts_;
  const Settings& settings_;
  std::string file_;
  std::optional<Index> planned_;
  FoundScan scan_;
};

}  // namespace

PrefixedFrames find_scanner_frames(const ScannerFacts& facts) {
  return find_prefixed_frames(facts.naming, planned_by(facts));
}

FoundScan scan_of_scanner(const ScannerFacts& facts, const Settings& settings) {
  return ScannerReader(facts, settings).read();
}

void warn_of_stated_tilt(const IniValue& tilt_deg, const Settings& settings, ScannerFacts& facts) {
  if (std::abs(tilt_deg.number().value_or(0)) >= 0.1 && settings.tilt_deg == 0)
    facts.warnings.push_back(tilt_deg.fact() + ", which hst does not apply; --tilt gives the axis a tilt");
}

}  // namespace hst
