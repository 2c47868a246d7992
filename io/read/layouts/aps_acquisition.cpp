#include "io/read/layouts/aps_acquisition.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/settings/parse.hpp"
#include "hst/source.hpp"
#include "io/read/input/table_text.hpp"

namespace hst {
namespace {

constexpr std::string_view frame_numbers_path = "/defaults/NDArrayUniqueId";

const std::vector<Index>* entries_of(const Timeline& log, const Series& series) {
  const auto found = log.entries.find(series.stack);
  return found == log.entries.end() ? nullptr : &found->second;
}

// Appends a series for each run of frames at one position.
void split_flats(const Series& flats, const std::vector<double>& positions, std::vector<Series>& placed) {
  for (std::size_t i = 0; i < positions.size(); ++i) {
    if (i == 0 || positions[i] != positions[i - 1]) placed.push_back({flats.stack, {}, positions[i]});
    placed.back().frames.push_back(flats.frames[i]);
  }
}

}  // namespace

std::string Acquisition::first_path(std::initializer_list<std::string> names) const {
  std::string path;
  for (const std::string& name : names) {
    path = name.starts_with('/') ? name : "/process/acquisition/" + name;
    if (group_.has(path)) break;
  }
  return path;
}

std::string Acquisition::mode(std::string_view kind) const {
  return lower_case(
      group_.text(first_path({concat(kind, "_fields/mode"), concat(kind, "_fields/", kind, "_field_mode")})));
}

std::optional<double> Acquisition::planned_projections() const {
  return metadata_.number(first_path({"rotation/num_angles"}));
}

std::optional<double> Acquisition::degrees(std::initializer_list<std::string> names) const {
  const std::string path = first_path(names);
  const std::optional<double> value = metadata_.number(path);
  return value && lower_case(metadata_.unit(path)).starts_with("rad") ? *value * 180 / std::numbers::pi : value;
}

Acquisition::Constant Acquisition::constant(std::string_view kind) const {
  const std::string path = first_path({concat(kind, "_fields/value"), concat(kind, "_fields/", kind, "_field_value")});
  return {metadata_.number(path).value_or(0), concat(group_.file(), "::", path)};
}

bool Acquisition::took_none(std::string_view kind) const { return mode(kind) == "none"; }

Timeline Acquisition::frame_log() const {
  const std::vector<std::string> places = group_.texts("/defaults/HDF5FrameLocation", max_projections);
  std::map<std::string, std::vector<Index>> by_place;
  for (Index entry = 0; entry < std::ssize(places); ++entry) by_place[places[entry]].push_back(entry);
  std::vector<Series> all = scan_.flats.value;
  all.push_back(scan_.projections.value);

  Timeline log{std::ssize(places)};
  for (const auto& [place, entries] : by_place)
    if (const std::optional<h5::Node> dataset = group_.try_find(place))
      for (const Series& series : all)
        if (series.stack && series.stack->info().name == dataset->name() &&
            series.stack->info().shape.planes == std::ssize(entries))
          log.entries[series.stack] = entries;
  return log;
}

void Acquisition::place_flats(const Timeline& log) const {
  const std::vector<Index>* const projections = entries_of(log, scan_.projections.value);
  const double end = static_cast<double>(scan_.projections.value.frames.size()) - 0.5;
  const std::string when = mode("flat");
  std::vector<Series> placed;
  for (const Series& flats : scan_.flats.value) {
    std::vector<double> positions(flats.frames.size(), flats.position);
    const std::vector<Index>* const entries = entries_of(log, flats);
    if (projections != nullptr && entries != nullptr) {
      std::ranges::transform(*entries, positions.begin(), [&](Index entry) {
        return static_cast<double>(std::ranges::lower_bound(*projections, entry) - projections->begin()) - 0.5;
      });
    } else if (scan_.flats.value.size() == 1 && (when == "end" || when == "both")) {
      const auto count = static_cast<double>(positions.size());
      const double each =
          metadata_.number(first_path({"flat_fields/number", "flat_fields/num_flat_fields"})).value_or(0);
      const double opening = when == "end" ? 0 : each >= 1 ? std::min(each, count) : std::ceil(count / 2);
      std::fill(positions.begin() + static_cast<Index>(opening), positions.end(), end);
    }
    split_flats(flats, positions, placed);
  }
  std::ranges::stable_sort(placed, {}, &Series::position);
  scan_.flats.value = std::move(placed);
}

void Acquisition::weigh_flats() const {
  const std::string camera = "/measurement/instrument/detector/";
  const std::string choice = first_path({"flat_fields/different_flat_exposure", camera + "different_flat_exposure"});
  // A constant is the open beam as the projections see it.
  if (scan_.flats.value.empty() || scan_.flats.value[0].stack->info().name == constant("flat").name) return;
  const std::string chosen = group_.text(choice);
  const std::optional<double> flag = metadata_.number(choice);
  const auto is_one_of = [&](std::string_view words) { return has_any_word(letter_words(lower_case(chosen)), words); };
  if (flag ? *flag == 0 : chosen.empty() || is_one_of("same|no|not|false|off|none")) return;
  if (!flag && !is_one_of("different|yes|true|on")) {
    scan_.flats.warnings.push_back(
        concat(choice, " has the unknown value '", chosen, "'; the flats are taken as exposed like the projections"));
    return;
  }
  const std::string of_flats = first_path({camera + "exposure_time_flat", "flat_fields/flat_exposure_time"});
  const double flat_s =
      first_of({metadata_.seconds(first_path({"flat_fields/flat_exposure_time"})), metadata_.seconds(of_flats)})
          .value_or(0);
  const double projection_s = metadata_.seconds(camera + "exposure_time").value_or(0);
  if (flat_s == 0 || projection_s == 0) {
    scan_.flats.warnings.push_back(concat(choice, " says that the flats have an exposure of their own, but ",
                                          flat_s == 0 ? of_flats : camera + "exposure_time",
                                          " gives no time; they are taken as exposed like the projections"));
    return;
  }
  for (Series& flats : scan_.flats.value) flats.exposure = flat_s / projection_s;
}

void Acquisition::find_dropped_frames(const Timeline& log) const {
  const Index count = std::ssize(scan_.projections.value.frames);
  const std::vector<double> ids = metadata_.numbers(frame_numbers_path);
  const std::optional<double> planned = planned_projections();
  if (count < 2 || planned.value_or(INFINITY) <= static_cast<double>(count)) return;
  // Without a log, the numbers serve only if they are those of the projections alone.
  const std::vector<Index>* const logged = entries_of(log, scan_.projections.value);
  if (std::ssize(ids) != (logged != nullptr ? log.length : count)) return;
  const auto entry = [&](Index projection) { return logged != nullptr ? (*logged)[projection] : projection; };
  // The numbers that were given out between two entries, and that no frame has.
  const auto skipped = [&](Index from, Index to) {
    return from < 0 || to >= std::ssize(ids) ? 0 : ids[to] - ids[from] - static_cast<double>(to - from);
  };

  std::vector<Index> places{0};
  Index gaps = 0;
  for (Index i = 1; i < count; ++i) {
    const double dropped = skipped(entry(i - 1), entry(i));
    if (!(dropped >= 0 && dropped + static_cast<double>(places.back()) < max_projections)) return;
    places.push_back(places.back() + 1 + static_cast<Index>(dropped));
    gaps += dropped > 0 ? 1 : 0;
  }
  Index span = places.back() + 1;
  // Then the camera skips numbers for reasons of its own.
  if (planned ? static_cast<double>(span) > *planned : gaps == count - 1) return;
  // It may also do so as it changes to another kind of frame, so these count only if they make up the plan.
  const double before = skipped(entry(0) - 1, entry(0)), after = skipped(entry(count - 1), entry(count - 1) + 1);
  const double lacking = std::min<double>(planned.value_or(0), max_projections) - static_cast<double>(span);
  if (lacking > 0 && before >= 0 && after >= 0 && before + after == lacking) {
    for (Index& place : places) place += static_cast<Index>(before);
    span += static_cast<Index>(lacking);
  }
  if (span == count) return;
  Index first = 0;
  while (first < count && places[first] == first) ++first;
  scan_.warnings.push_back(concat(group_.file(), "::", frame_numbers_path, " shows that ", span - count, " of ", span,
                                  " projections were dropped, the first at number ", first));
  scan_.angle_plan = {span, std::move(places)};
}

void Acquisition::plan_angles() const {
  const std::string rotation = "/process/acquisition/rotation/";
  const Index projections = std::ssize(scan_.projections.value.frames);
  const std::optional<double> planned = planned_projections();
  const std::optional<double> stated_step = degrees({"rotation/step", "rotation/rotation_step"});
  const Index groups = projections / scan_.exposures;
  // If the groups would hardly turn the sample, both axes count angles.
  const bool counts_groups = planned ? *planned == static_cast<double>(groups)
                                     : !stated_step || std::abs(*stated_step) * static_cast<double>(groups) >= 45;
  const Index count = scan_.angle_plan.count > 0 ? scan_.angle_plan.count : counts_groups ? groups : projections;
  const double start = degrees({"rotation/start", "rotation/rotation_start"}).value_or(0);
  const double range = degrees({"rotation/range"}).value_or(0);
  const double step = stated_step.value_or(range / std::max(planned.value_or(count) - 1, 1.0));
  if (step == 0 || count == 0) return;
  if (scan_.angle_plan.count == 0 && planned.value_or(count) != static_cast<double>(count))
    throw Error(concat(group_.name(), " has no theta, and ", rotation, "num_angles plans ", planned.value_or(0),
                       " projections where there are ", count,
                       "; give the angles with --angles FROM:TO or --angles FILE"));
  StatedAngles& angles = scan_.angles.value = {.unit = "degrees", .origin = concat(group_.file(), "::", rotation)};
  for (Index i = 0; i < count; ++i) angles.values.push_back(start + step * static_cast<double>(i));
  scan_.angles.warnings.push_back(concat(group_.name(), " has no theta; assuming the planned angles, ",
                                         rounded_text(start, 4), " to ", rounded_text(angles.values.back(), 4),
                                         " degrees. --angles gives others"));
}

void Acquisition::read_helix() const {
  const std::string type = first_path({"scan_type"}), rise = first_path({"pixels_y_per_360_deg"});
  const std::optional<double> rows = metadata_.number(rise);
  if (!contains(lower_case(group_.text(type)), "helical") || rows == 0.0) return;
  if (rows && std::abs(*rows) <= 2 * max_detector_side) scan_.pitch = rows;
  scan_.pitch_origin = concat(group_.file(), "::", scan_.pitch ? rise : type);
}

}  // namespace hst
