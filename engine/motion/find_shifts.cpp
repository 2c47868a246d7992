#include "engine/motion/find_shifts.hpp"

#include <algorithm>

#include "engine/axis/find_axis.hpp"
#include "filters/motion/shift_series.hpp"

namespace hst {
namespace {

// Empty if there is none.
std::string obstacle_to_matching(const ScanInfo& scan, const Settings& settings) {
  if (pitch_of(scan, settings) != 0) return "it is a helix";
  return std::min(scan.columns, scan.projections) < 16 ? "it has fewer than 16 columns or projections" : "";
}

// A centre that was given stays, and the shifts take what it lacks.
Settings settings_from(ShiftAnswer answer, const ShiftQuestion& question, const ScanInfo& scan) {
  Settings found = std::move(answer.settings);
  const double center = found.center.value();
  found.center = question.settings.center && !aligns(question.settings, AxisParameter::center)
                     ? *question.settings.center
                     : std::round(clamped(center, 0.0, scan.columns - 1.0) * 100) / 100;
  for (Shift& shift : answer.shifts) shift.column += center - *found.center;
  found.shifts = as_setting(answer.shifts, scan, question.stored_projections);
  return found;
}

Settings align_projections(ScanSession& session, ShiftQuestion question) {
  const ScanInfo& scan = session.scan();
  const Observer& observer = session.observer();
  const Settings asked = question.settings;
  if (const std::string obstacle = obstacle_to_matching(scan, asked); !obstacle.empty())
    throw UsageError(concat("--align cannot find the shifts of ", scan.name, ", as ", obstacle, "; give --shifts"));
  ShiftAnswer answer = match_projections(session, question);
  // Each of the two searches needs the other's answer, roughly.
  if (aligns(asked, AxisParameter::tilt) || aligns(asked, AxisParameter::roll)) {
    const Settings rough = settings_from(answer, question, scan);
    question.settings = find_axis(session, search_trial(scan, rough, question.findings), rough, observer);
    if (!asked.center || aligns(asked, AxisParameter::center)) question.settings.align.assign(1, AxisParameter::center);
    answer = match_projections(session, question);
  }
  Settings found = settings_from(answer, question, scan);
  found.align.clear();

  if (found.rotation != asked.rotation)
    observer.note(concat("going on with --rotation ", found.rotation == Rotation::reverse ? "reverse" : "forward"));
  if (answer.cut_to_bin > 0)
    observer.note(concat("the budget lets the shifts be found only in pixels binned by ", answer.cut_to_bin));
  const Shift size = rms_of(answer.shifts);
  const std::string text = concat(rounded_text(size.column, 2), " columns and ", rounded_text(size.row, 2),
                                  " rows rms, about --center ", *found.center);
  if (answer.doubt.empty())
    observer.note(concat("shifts found: ", text, "; --shifts takes them from the volume or the report"));
  else
    observer.warn(concat("the search for the shifts did not converge, since ", answer.doubt, ". Going on with ", text,
                         "; look at their plot with --preview"));
  return found;
}

// A translation as shifts in one direction. The axis is where the stage has its zero, if it comes near that.
std::vector<Shift> shifts_along(const std::vector<double>& pixels, double Shift::*direction, double sign) {
  const auto [least, most] = std::ranges::minmax(pixels);
  const double zero = least * most <= 0 ? 0 : (least + most) / 2;
  std::vector<Shift> shifts(pixels.size());
  for (std::size_t k = 0; k < pixels.size(); ++k) shifts[k].*direction = sign * (pixels[k] - zero);
  return shifts;
}

// Stages count in any direction, and some move along the beam. Each that explains much of what is seen is taken.
Settings follow_translations(ScanSession& session, ShiftQuestion question) {
  const ScanInfo& scan = session.scan();
  Settings settings = question.settings;
  const Gauge gauge(angles_of(scan.angles_deg, 0, settings), settings.tilt_deg);
  question.most_columns /= 2;
  std::vector<Shift> unexplained, taken(scan.projections);
  if (obstacle_to_matching(scan, settings).empty()) unexplained = match_projections(session, question).shifts;

  bool follows_any = false;
  for (const ScanInfo::Translation& translation : scan.translations) {
    const auto explains = [&](double Shift::*direction, double sign) {
      const std::vector<Shift> stated = shifts_along(translation.pixels, direction, sign);
      std::vector<Shift> visible = stated, rest = unexplained;
      gauge.remove(visible);
      for (Index k = 0; k < std::ssize(rest); ++k) rest[k].*direction -= visible[k].*direction;
      const double size = rms_of(visible).*direction;
      // A true translation takes its own square from what is left, and one of the wrong size less.
      if (rest.empty() || size < 0.05 ||
          std::pow(rms_of(unexplained).*direction, 2) - std::pow(rms_of(rest).*direction, 2) < 0.6 * size * size ||
          rms_of(rest).*direction > 0.7 * rms_of(unexplained).*direction)
        return false;
      unexplained = rest;
      for (Index k = 0; k < scan.projections; ++k) taken[k].*direction += stated[k].*direction;
      session.observer().note(concat("the frames follow ", translation.name, " along the ",
                                     direction == &Shift::row ? "axis" : "rows", ", so they are moved back"));
      return follows_any = true;
    };
    if (explains(&Shift::column, 1) || explains(&Shift::column, -1) || explains(&Shift::row, 1) ||
        explains(&Shift::row, -1))
      continue;
    const auto [least, most] = std::ranges::minmax(translation.pixels);
    session.observer().warn(concat("the sample or the detector moves by ", rounded_text(most - least, 1),
                                   " pixels during the projections, says ", translation.name,
                                   "; the frames do not bear that out, so it is not used. --shifts or --align shifts "
                                   "undoes motion, and --shifts none ignores it"));
  }
  if (follows_any) settings.shifts = as_setting(taken, scan, question.stored_projections);
  return settings;
}

}  // namespace

bool needs_shift_search(const ScanInfo& scan, const Settings& settings) {
  return aligns(settings, AxisParameter::shifts) || (!settings.shifts && !scan.translations.empty());
}

Settings find_shifts(ScanSession& session, ShiftQuestion question) {
  return aligns(question.settings, AxisParameter::shifts) ? align_projections(session, std::move(question))
                                                          : follow_translations(session, std::move(question));
}

}  // namespace hst
