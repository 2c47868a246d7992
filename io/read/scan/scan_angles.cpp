#include "io/read/scan/scan_angles.hpp"

#include <algorithm>

#include "io/read/layouts/values.hpp"
#include "io/read/scan/likeness.hpp"

namespace hst {
namespace {

constexpr std::string_view how_to_give_angles = "; give the angles with --angles FROM:TO or --angles FILE";

std::vector<double> chosen_of(const std::vector<double>& values, const std::vector<Index>& places) {
  std::vector<double> chosen(places.size());
  std::ranges::transform(places, chosen.begin(), [&](Index place) { return values[place]; });
  return chosen;
}

void assume_closed_turn(const std::string& name, FoundScan& scan) {
  const Series& lines = scan.projections.value;
  if (!scan.projections.problem.empty() || lines.stack->info().shape.rows != 1 || !shows_closed_turn(lines))
    throw Error(concat(name, " states no angles", how_to_give_angles));
  StatedAngles& angles = scan.angles.value = {.unit = "degrees", .origin = "the likeness of the lines"};
  const auto last = static_cast<double>(lines.frames.size() - 1);
  for (std::size_t i = 0; i < lines.frames.size(); ++i) angles.values.push_back(360 * static_cast<double>(i) / last);
  angles.guess = name +
                 " states no angles, but its last line repeats its first; assuming a full turn, 0 to 360 degrees with "
                 "both ends. --angles gives others";
}

}  // namespace

std::vector<std::string> plan_groups(FoundScan& scan) {
  const Series& projections = scan.projections.value;
  const Index count = std::ssize(projections.frames), exposures = scan.exposures, groups = count / exposures;
  if (exposures == 1 || scan.angle_plan.count > 0 || !scan.projections.problem.empty() || count % exposures != 0)
    return {};
  const std::vector<double>& own = scan.angles.value.values;
  const Index frames = std::max(count, scan.keyed_frames);
  const bool has_each = std::ssize(own) == frames, has_groups = std::ssize(own) * exposures == frames;
  const bool is_stated = has_groups || (has_each && own.front() != own.back());
  if (is_stated ? has_groups || own[frames - 1] == own[frames - exposures] : shows_groups(projections, exposures)) {
    scan.angle_plan.count = groups;
    for (Index i = 0; i < count; ++i) scan.angle_plan.places.push_back(i / exposures);
  } else if (!is_stated && groups > exposures) {
    return {concat(projections.stack->info().name, " has ", groups, " groups of ", exposures,
                   " frames, and each frame is given an angle of its own. If a group shares one, list ", groups,
                   " angles in a file for --angles")};
  }
  return {};
}

void match_angles(const std::string& name, bool skip_missing, FoundScan& scan) {
  std::vector<double>& values = scan.angles.value.values;
  const Series& projections = scan.projections.value;
  const Index count = std::ssize(projections.frames);
  // The angle of the frame that closes the turn.
  if (!scan.scanner_file.empty() && count > 0 && std::ssize(values) == std::max(count, scan.angle_plan.count) + 1)
    values.pop_back();
  const Index stated = std::ssize(values);
  if (stated == count || count == 0) return;
  if (stated == 0) return assume_closed_turn(name, scan);
  const std::string counts = concat(scan.angles.value.origin, " has ", count_text(stated, "angle"),
                                    ", but the scan has ", count_text(count, "projection"),
                                    scan.keyed_frames > 0 ? concat(" among ", scan.keyed_frames, " frames") : "");
  const AnglePlan& plan = scan.angle_plan;
  const bool outlasts_frames = scan.keyed_frames == 0 && stated > count;
  // Where a scan was cut short, its keys may have been planned and its angles measured.
  const Index stored = projections.stack ? projections.stack->info().shape.planes : 0;
  const auto has_each_frame = [&](Index size) {
    return scan.keyed_frames > 0 && (size == scan.keyed_frames || (size == stored && stored < scan.keyed_frames));
  };
  if (stated == plan.count) {
    values = chosen_of(values, plan.places);
  } else if (stated * scan.exposures == count) {
    values = each_repeated(values, scan.exposures);
  } else if (has_each_frame(stated) || has_each_frame(stated * scan.exposures)) {
    if (!has_each_frame(stated)) values = each_repeated(values, scan.exposures);
    values.resize(scan.keyed_frames, values.back());
    values = chosen_of(values, projections.frames);
  } else if (outlasts_frames && skip_missing && stated > plan.count) {
    if (plan.count > 0) values = chosen_of(values, plan.places);
    values.resize(count);
    scan.angles.warnings.push_back(counts + "; taking the first angles, as for a scan that was cut short");
  } else {
    throw Error(concat(counts, how_to_give_angles,
                       outlasts_frames && !skip_missing ? ", or add --skip-missing if the scan was cut short" : ""));
  }
}

}  // namespace hst
