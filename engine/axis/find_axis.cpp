#include "engine/axis/find_axis.hpp"

#include <algorithm>

#include "engine/axis/axis_search.hpp"

namespace hst {
namespace {

bool sweeps(const Settings& settings, AxisParameter parameter) {
  return settings.sweep && settings.sweep->parameter == parameter;
}

double sweep_middle(const Settings& settings) { return (settings.sweep->from + settings.sweep->to) / 2; }

AxisQuestion question_for(const Job& job, const Settings& settings) {
  const auto named = [&](AxisParameter parameter) {
    return std::count(settings.align.begin(), settings.align.end(), parameter) > 0;
  };
  AxisQuestion question{job, job.chain.detectors().front().axis};
  if (sweeps(settings, AxisParameter::tilt)) question.start.tilt_deg = sweep_middle(settings);
  if (sweeps(settings, AxisParameter::roll)) question.start.roll_deg = sweep_middle(settings);
  question.center_is_given = settings.center.has_value();
  question.find_center = !settings.center || named(AxisParameter::center);
  question.find_tilt = named(AxisParameter::tilt);
  question.find_roll = named(AxisParameter::roll);
  return question;
}

double rounded(double value, double scale) { return std::round(value * scale) / scale + 0.0; }

}  // namespace

Settings with_trial_center(const ScanInfo& scan, Settings settings) {
  const double last = scan.columns - 1.0;
  if (sweeps(settings, AxisParameter::center)) settings.center = clamped(sweep_middle(settings), 0.0, last);
  if (!settings.center) settings.center = last / 2;
  return settings;
}

bool needs_axis_search(const Settings& settings) {
  return !settings.align.empty() || (!settings.center && !sweeps(settings, AxisParameter::center));
}

Settings find_axis(ScanSession& session, const Job& trial, const Settings& settings) {
  const ScanInfo& scan = session.scan();
  const AxisQuestion question = question_for(trial, settings);
  const bool tilted = question.start.tilt_deg != 0 || question.find_tilt;
  const AxisAnswer answer = std::min(scan.columns, scan.projections) < 8
                                ? AxisAnswer{question.start, "the scan is too small"}
                            : tilted ? find_tilted_axis(session, question)
                                     : find_upright_axis(session, question);

  Settings found = settings;
  found.align.clear();
  std::string flags;
  if (question.find_center)
    flags += concat(" --center ", *(found.center = rounded(clamped(answer.axis.center, 0.0, scan.columns - 1.0), 100)));
  if (question.find_tilt) flags += concat(" --tilt ", found.tilt_deg = rounded(answer.axis.tilt_deg, 1000));
  if (question.find_roll) flags += concat(" --roll ", found.roll_deg = rounded(answer.axis.roll_deg, 1000));

  const Observer& observer = session.observer();
  if (answer.doubt.empty())
    observer.note("axis found:" + flags);
  else
    observer.warn(concat("the axis is doubtful, since ", answer.doubt, ". Going on with", flags,
                         "; look at the result, compare values with --sweep, and give the right one with --center"));
  if (answer.roll_deg)
    observer.warn(concat("the axis leans on the detector, so no one centre suits all rows; add --roll ",
                         rounded(*answer.roll_deg, 1000)));
  return found;
}

}  // namespace hst
