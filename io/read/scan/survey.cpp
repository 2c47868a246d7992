// Applies the settings to what a layout has found, and checks that the parts make a scan.
#include "io/read/scan/survey.hpp"

#include <algorithm>
#include <cmath>

#include "engine/settings/parse.hpp"
#include "engine/settings/table.hpp"
#include "io/read/layouts/motion.hpp"
#include "io/read/scan/bad_pixels.hpp"
#include "io/read/scan/file_scan.hpp"
#include "io/read/scan/given_parts.hpp"
#include "io/read/scan/likeness.hpp"
#include "io/read/scan/scan_angles.hpp"

namespace hst {
namespace {

using References = Part<std::vector<Series>>;

class Surveyor {
 public:
  Surveyor(const std::string& name, const Settings& settings)
      : name_(name), settings_(settings), scan_(find_named_scan(name, settings)), input_(settings.input) {}

  ScanSurvey survey() && {
    apply_settings();
    const bool lists_others = scan_.keyed_frames > 0 || scan_.angle_plan.count > 0;
    result_.planned_projections = std::max(std::ssize(projections().frames),
                                           lists_others ? 0 : std::ssize(scan_.angles.value.values) * scan_.exposures);
    if (scan_.projections.problem.empty()) scan_.projections.attempt([&] { check_projections(); });
    if (scan_.angles.problem.empty()) scan_.angles.attempt([&] { match_angles(name_, settings_.skip_missing, scan_); });
    if (scan_.projections.problem.empty()) scan_.projections.attempt([&] { leave_out_missing_projections(); });
    if (scan_.angles.problem.empty()) scan_.angles.attempt([&] { settle_angles(); });
    check_references(scan_.flats, "flats");
    check_references(scan_.darks, "darks");
    if (input_ == InputKind::counts) require_references();
    if (scan_.projections.problem.empty())
      replace(bad_pixels_, "--bad-pixels", [&] { bad_pixels_.value = find_bad_pixels(settings_.bad_pixels, scan_); });
    settle_motion(result_.info.angles_deg, settings_, scan_);
    describe();
    if (result_.problems.empty()) result_.scan = make_file_scan(std::move(scan_), result_.info, result_.files);
    return std::move(result_);
  }

 private:
  Series& projections() { return scan_.projections.value; }

  template <class T, class Step>
  static void replace(Part<T>& part, std::string_view option, const Step& step) {
    part = {};
    part.attempt(step);
    if (!part.problem.empty()) part.problem = concat(option, ": ", part.problem);
  }

  // Flats that the user names make the frames counts, whatever the scan says.
  void take_stated_input() {
    if (!scan_.input || !settings_.flats.empty()) return;
    if (input_ == InputKind::counts) input_ = *scan_.input;
    if (input_ != *scan_.input)
      scan_.warnings.push_back(
          concat(name_, " says that it holds ", name_of(*scan_.input), ", but is taken as --input ", name_of(input_)));
  }

  void apply_settings() {
    take_stated_input();
    if (input_ != InputKind::counts) {
      if (!settings_.flats.empty() || !settings_.darks.empty())
        throw UsageError(
            settings_.input == InputKind::counts
                ? concat("--darks corrects counts, but ", name_, " holds ", name_of(input_), "; leave it out")
                : "--flats and --darks correct counts; leave them out, or use --input counts");
      scan_.flats = scan_.darks = {};
    }
    if (!settings_.flats.empty())
      replace(scan_.flats, "--flats", [&] { scan_.flats = given_references(settings_.flats, Reference::flat, scan_); });
    if (!settings_.darks.empty())
      replace(scan_.darks, "--darks", [&] { scan_.darks = given_references(settings_.darks, Reference::dark, scan_); });
    if (settings_.angles.empty()) return;
    const std::vector<std::string> doubts = plan_groups(scan_);
    replace(scan_.angles, "--angles", [&] { scan_.angles.value = given_angles(settings_.angles, scan_); });
    if (scan_.angles.value.origin.starts_with("--angles")) scan_.angles.warnings = doubts;
  }

  void check_projections() {
    const StackInfo& stack = projections().stack->info();
    if (projections().frames.empty() || stack.shape.rows == 0 || stack.shape.columns == 0)
      throw Error(stack.name + " holds no projections");
    if (stack.shape.rows > max_detector_side)
      throw Error(concat(stack.name, " has ", stack.shape.rows, " rows, beyond the limit of ", max_detector_side));
  }

  // Removes the frames that the series lacks, and says which of its frames they were.
  static std::vector<bool> remove_missing(Series& series, bool blank_is_missing, std::string& cause) {
    const StackInfo& stack = series.stack->info();
    const std::vector<Index> all = series.frames;
    std::erase_if(series.frames, [&](Index frame) { return stack.lacks_plane(frame); });
    if (series.frames.size() < all.size())
      cause = stack.missing_planes.empty() ? concat("it ends after ", stack.shape.planes, " frames")
                                           : stack.missing_because;
    if (blank_is_missing) {
      const Index written = frames_before_blank_tail(series);
      if (cause.empty() && written < std::ssize(series.frames)) cause = "they are blank, as if never written";
      series.frames.resize(written);
    }
    std::vector<bool> missing(all.size());
    for (std::size_t i = 0; i < all.size(); ++i) missing[i] = !std::ranges::binary_search(series.frames, all[i]);
    return missing;
  }

  template <class T>
  void report_missing(Part<T>& part, const std::string& stack, std::string_view kind, Index missing, Index planned,
                      const std::string& cause) const {
    const std::string fact = concat(stack, " lacks ", missing, " of its ", planned, " ", kind, ": ", cause);
    if (missing == planned && kind == "projections") throw Error(fact);
    if (missing == planned && !settings_.skip_missing) throw Error(concat(fact, ". Name others with --", kind));
    if (!settings_.skip_missing)
      throw Error(concat(fact, ". --skip-missing reconstructs from the ", planned - missing, " that exist"));
    part.warnings.push_back(concat(fact, ". Using the ", planned - missing, " that exist"));
  }

  void leave_out_missing_projections() {
    Series present = projections();
    std::string cause;
    // Line integrals can be all zero.
    const std::vector<bool> missing = remove_missing(present, input_ != InputKind::attenuation, cause);
    result_.missing_projections = std::ranges::count(missing, true);
    if (result_.missing_projections == 0) return;
    report_missing(scan_.projections, present.stack->info().name, "projections", result_.missing_projections,
                   std::ssize(missing), cause);
    projections() = std::move(present);

    std::vector<double>& angles = scan_.angles.value.values;
    if (angles.size() == missing.size()) {
      std::size_t next = 0;
      for (std::size_t i = 0; i < missing.size(); ++i)
        if (!missing[i]) angles[next++] = angles[i];
      angles.resize(next);
    }
    for (Series& flats : scan_.flats.value) {
      const auto before = std::min(static_cast<Index>(std::ceil(flats.position)), std::ssize(missing));
      flats.position -= static_cast<double>(std::count(missing.begin(), missing.begin() + before, true));
    }
  }

  void settle_angles() {
    StatedAngles& angles = scan_.angles.value;
    const bool has_frames = scan_.projections.problem.empty();
    const auto last_written =
        std::find_if(angles.values.rbegin(), angles.values.rend(), [](double value) { return std::abs(value) < 1e12; });
    if (has_frames && last_written != angles.values.rend()) leave_out_tail(last_written - angles.values.rbegin());
    std::vector<double> degrees = to_degrees(angles, scan_.angles.warnings);
    if (has_frames) leave_out_tail(unwritten_angles(projections(), degrees));
    degrees.resize(angles.values.size());
    result_.info.angles_deg = std::move(degrees);
  }

  // The last projections, whose angles were never written.
  void leave_out_tail(Index count) {
    if (count == 0) return;
    std::vector<double>& angles = scan_.angles.value.values;
    const Index kept = std::ssize(angles) - count;
    const std::string fact = concat(scan_.angles.value.origin, " ends in a tail of ", count_text(count, "angle"),
                                    " of ", angles.back(), ", as if never written, from projection ", kept, " on");
    if (!settings_.skip_missing)
      throw Error(
          concat(fact, ". Give the true angles with --angles; --skip-missing reconstructs from the ", kept, " before"));
    scan_.angles.warnings.push_back(concat(fact, ". Using the ", kept, " before"));
    result_.missing_projections += count;
    angles.resize(kept);
    projections().frames.resize(kept);
    for (Series& flats : scan_.flats.value) flats.position = std::min(flats.position, static_cast<double>(kept) - 0.5);
  }

  void check_references(References& part, std::string_view kind) {
    if (!part.problem.empty() || !projections().stack) return;
    part.attempt([&] {
      const StackInfo& frames = projections().stack->info();
      Index planned = 0, missing = 0;
      std::string cause, name;
      std::vector<Series> present = part.value;
      for (Series& series : present) {
        const StackInfo& stack = series.stack->info();
        if (stack.shape.rows != frames.shape.rows || stack.shape.columns != frames.shape.columns)
          throw Error(concat("the ", kind, " in ", stack.name, " have ", stack.shape.rows, " x ", stack.shape.columns,
                             " pixels, but the projections ", frames.shape.rows, " x ", frames.shape.columns,
                             "; name matching ones with --", kind));
        planned += std::ssize(series.frames);
        const Index lacking = std::ranges::count(remove_missing(series, kind == "flats", cause), true);
        if (lacking > 0) name = stack.name;
        missing += lacking;
      }
      if (missing > 0) report_missing(part, name, kind, missing, planned, cause);
      std::erase_if(present, [](const Series& series) { return series.frames.empty(); });
      part.value = std::move(present);
    });
  }

  void require_references() {
    if (scan_.flats.value.empty() && scan_.flats.problem.empty())
      scan_.flats.problem = name_ +
                            " has no flats. Name some with --flats, or, if its frames are already normalised, add "
                            "--input transmission or --input attenuation";
    else if (scan_.darks.value.empty() && scan_.darks.problem.empty() && scan_.scanner_file.empty())
      scan_.darks.warnings.push_back(name_ + " has no darks, so they are taken as 0. --darks names some");
  }

  std::string describe_series(const Series& series) {
    if (!series.stack) return {};
    const StackInfo& stack = series.stack->info();
    add_new(result_.files, stack.files);
    add_new(result_.warnings, stack.warnings);
    result_.info.bytes_per_reader = std::max(result_.info.bytes_per_reader, stack.bytes_per_reader);
    return stack.name;
  }

  template <class T>
  void describe_doubts(const Part<T>& part) {
    if (!part.problem.empty()) add_new(result_.problems, {&part.problem, 1});
    add_new(result_.warnings, part.warnings);
  }

  void describe_monitor() {
    const auto has_readings = [](const std::vector<double>& values) {
      return std::ranges::any_of(values, [](double value) { return !std::isnan(value); });
    };
    ScanInfo::Monitor monitor{scan_.monitor.name, scan_.monitor.at(projections())};
    if (!has_readings(monitor.projections)) return;
    for (const Series& series : scan_.flats.value)
      for (const double reading : scan_.monitor.at(series)) monitor.flats.push_back(reading);
    if (std::ssize(monitor.flats) != result_.info.flat_frames() || !has_readings(monitor.flats)) monitor.flats.clear();
    result_.info.monitor = std::move(monitor);
  }

  void describe_times() {
    const std::vector<double> times = scan_.times.at(projections());
    if (times.empty() || !std::ranges::all_of(times, [](double time) { return std::isfinite(time); })) return;
    result_.info.times_s = times;
    result_.times_origin = scan_.times.name;
  }

  void describe() {
    ScanInfo& info = result_.info;
    info.name = name_;
    info.projections = std::ssize(projections().frames);
    result_.projections_origin = describe_series(projections());
    if (projections().stack) {
      const StackInfo& stack = projections().stack->info();
      info.rows = stack.shape.rows;
      info.columns = stack.shape.columns;
      info.type = stack.type;
      info.block_projections = std::clamp<Index>(info.projections, 1, std::max<Index>(stack.block_planes, 1));
      info.block_rows = stack.block_rows;
      info.decodes_rows_apart = stack.decodes_rows_apart;
      result_.storage = stack.storage;
      result_.compression = stack.compression;
    }
    for (const Series& series : scan_.flats.value) {
      info.flats.push_back({std::ssize(series.frames), series.position, series.exposure});
      result_.flats_origin = describe_series(series);
    }
    for (const Series& series : scan_.darks.value) {
      info.darks += std::ssize(series.frames);
      result_.darks_origin = describe_series(series);
    }
    describe_monitor();
    describe_times();
    info.input = scan_.input;
    info.row_axis = scan_.row_axis;
    info.bad_pixels = std::move(bad_pixels_.value);
    info.pixel_size_um = scan_.pixel_size_um;
    info.energy_kev = scan_.energy_kev;
    info.distance_m = scan_.distance_m;
    info.distance_is_effective = scan_.distance_is_effective;
    info.source_distance_m = scan_.source_distance_m;
    info.center_row = scan_.center_row;
    info.likely_reversed = scan_.likely_reversed;
    info.pitch = scan_.pitch;
    info.translations = scan_.translations;
    if (scan_.pitch) result_.pitch_origin = scan_.pitch_origin;
    result_.scanner_file = scan_.scanner_file;
    result_.layout = scan_.layout;
    result_.series = scan_.listed_series;
    result_.angles_origin = scan_.angles.value.origin;
    result_.flip_rows = scan_.flip_rows;
    result_.flip_columns = scan_.flip_columns;
    add_new(result_.files, scan_.files);
    add_new(result_.warnings, scan_.warnings);
    describe_doubts(scan_.projections);
    describe_doubts(scan_.flats);
    describe_doubts(scan_.darks);
    describe_doubts(scan_.angles);
    describe_doubts(bad_pixels_);
    add_new(result_.problems, scan_.problems);
  }

  const std::string& name_;
  const Settings& settings_;
  FoundScan scan_;
  InputKind input_;
  Part<std::vector<Index>> bad_pixels_;
  ScanSurvey result_;
};

}  // namespace

std::string_view name_of(InputKind kind) {
  return split(find_setting("input").values, '|').at(static_cast<std::size_t>(kind));
}

ScanSurvey survey_scan(const std::string& name, const Settings& settings) { return Surveyor(name, settings).survey(); }

std::unique_ptr<FileScan> open_scan(const std::string& name, const Settings& settings, const Observer& observer) {
  ScanSurvey survey = survey_scan(name, settings);
  if (!survey.problems.empty()) throw Error(survey.problems.front());
  for (const std::string& warning : survey.warnings) observer.warn(warning);
  return std::move(survey.scan);
}

}  // namespace hst
