#include "engine/axis/find_axis.hpp"

#include <algorithm>

#include "engine/axis/axis_search.hpp"
#include "engine/axis/check_beam.hpp"
#include "engine/plan/parts.hpp"
#include "engine/settings/table.hpp"

namespace hst {
namespace {

bool needs_sense(const ScanInfo& scan, const Settings& settings) {
  return settings.rotation == Rotation::automatic && source_distance_m(scan, settings);
}

AxisQuestion question_for(const Job& job, const Settings& settings) {
  const auto named = [&](AxisParameter parameter) { return aligns(settings, parameter); };
  AxisQuestion question{job, job.chain.detectors().front().axis};
  if (sweeps(settings, AxisParameter::tilt)) question.start.tilt_deg = sweep_middle(settings);
  if (sweeps(settings, AxisParameter::roll)) question.start.roll_deg = sweep_middle(settings);
  question.center_is_given = settings.center.has_value();
  question.find_center = (!settings.center && !sweeps(settings, AxisParameter::center)) || named(AxisParameter::center);
  question.find_tilt = named(AxisParameter::tilt);
  question.find_roll = named(AxisParameter::roll);
  question.find_sense = needs_sense(job.scan, settings);
  question.likely_reversed = question.find_sense && job.scan.likely_reversed;
  question.doubts_helix = question.start.pitch != 0 && !settings.pitch;
  question.checks_beam = can_check_beam(question.start, settings);
  return question;
}

// A cone in the wrong sense is blurred.
AxisAnswer find_tilted_axis_and_sense(ScanSession& session, const AxisQuestion& question) {
  if (!question.find_sense) return find_tilted_axis(session, question);
  Job negated = question.job;
  for (double& angle : negated.scan.angles_deg) angle = -angle;
  const AxisQuestion other{
      negated, question.start, question.center_is_given, question.find_center, question.find_tilt, question.find_roll};
  const double gain = best_tilted_sharpness(session, other) / best_tilted_sharpness(session, question);
  const std::optional<bool> reversed = std::abs(std::log(gain)) > 0.02 ? std::optional(gain > 1) : std::nullopt;
  AxisAnswer answer{question.start};
  if (question.find_center || question.find_tilt || question.find_roll)
    answer = find_tilted_axis(session, reversed.value_or(question.likely_reversed) ? other : question);
  answer.reversed = reversed;
  return answer;
}

AxisAnswer answer_to(ScanSession& session, const AxisQuestion& question) {
  const Axis& start = question.start;
  if (std::min(session.scan().columns, session.scan().projections) < 8) return {start, "the scan is too small"};
  if (start.pitch == 0 && (start.tilt_deg != 0 || question.find_tilt))
    return find_tilted_axis_and_sense(session, question);
  if (question.find_tilt) throw UsageError("--align cannot find the tilt of a helix; give it with --tilt");
  const auto [least, most] = std::ranges::minmax(question.job.scan.angles_deg);
  if (start.vergence != 0 || (start.pitch != 0 && most - least > 185)) return find_conjugate_axis(session, question);
  return question.find_center || question.find_roll ? find_upright_axis(session, question) : AxisAnswer{start};
}

void settle_sense(Settings& found, const AxisQuestion& question, const AxisAnswer& answer, const Observer& observer) {
  const bool reversed = answer.reversed.value_or(question.likely_reversed);
  found.rotation = reversed ? Rotation::reverse : Rotation::forward;
  const char* flag = reversed ? "--rotation reverse" : "--rotation forward";
  observer.note(answer.reversed ? concat("sense of rotation found: ", flag)
                                : concat("the frames do not show the sense of rotation; going on with ", flag,
                                         ", which may mirror the slices"));
}

// `shown` is by the angles as they are now. `is_turned` says that the user cannot have known their sense.
void settle_pitch(Settings& found, double shown, bool is_sure, bool is_turned, const Observer& observer) {
  if (found.pitch && !is_turned) {
    if (shown != *found.pitch)
      observer.warn(concat("the frames show the sample moving the other way; give --pitch ", shown));
    return;
  }
  if (shown == 0)
    observer.warn(
        "the scan's translation would make it a helix, but the frames do not follow that; going on with --pitch 0");
  else if (!is_sure)
    observer.warn(
        concat("the frames do not show in which direction the helical translation goes. Going on with --pitch ", shown,
               "; if the volume is blurred, give --pitch ", -shown));
  else if (found.pitch != shown)
    observer.note(concat("a helix: --pitch ", shown));
  found.pitch = shown;
}

double rounded(double value, double scale) { return std::round(value * scale) / scale + 0.0; }

}  // namespace

Settings with_trial_center(const ScanInfo& scan, Settings settings) {
  const double last = scan.columns - 1.0;
  if (sweeps(settings, AxisParameter::center)) settings.center = clamped(sweep_middle(settings), 0.0, last);
  if (!settings.center) settings.center = last / 2;
  return settings;
}

Job search_trial(const ScanInfo& scan, const Settings& settings, const Findings& findings) {
  Settings trial = with_trial_center(scan, settings);
  if (trial.sweep && is_made_of_parts(trial)) trial = with_swept_value(trial, middle_value(*trial.sweep));
  trial.region.reset();
  return make_job(scan, trial, {}, findings).job;
}

bool needs_axis_search(const Settings& settings) {
  return !settings.align.empty() || (!settings.center && !sweeps(settings, AxisParameter::center));
}

bool needs_search(const ScanInfo& scan, const Settings& settings) {
  return needs_axis_search(settings) || needs_sense(scan, settings) || pitch_of(scan, settings) != 0;
}

Settings find_axis(ScanSession& session, const Job& trial, const Settings& settings, const Observer& observer) {
  const ScanInfo& scan = session.scan();
  const AxisQuestion question = question_for(trial, settings);
  const AxisAnswer answer = answer_to(session, question);

  Settings found = settings;
  found.align.clear();
  std::string flags;
  if (question.find_center)
    flags += concat(" --center ", *(found.center = rounded(clamped(answer.axis.center, 0.0, scan.columns - 1.0), 100)));
  if (question.find_tilt) flags += concat(" --tilt ", found.tilt_deg = rounded(answer.axis.tilt_deg, 1000));
  if (question.find_roll) flags += concat(" --roll ", found.roll_deg = rounded(answer.axis.roll_deg, 1000));

  if (question.find_sense) settle_sense(found, question, answer, observer);
  if (question.start.pitch != 0) {
    const bool is_turned = question.find_sense && found.rotation == Rotation::reverse;
    const double pitch = (is_turned ? -answer.axis.pitch : answer.axis.pitch) + 0.0;
    const bool misfits = answer.vergence && pitch != 0;
    if (misfits) warn_of_vergence(*answer.vergence, question.start, found, observer);
    // A given pitch's sign goes by the sense, so advice on both would conflict.
    if (!misfits || !settings.pitch || is_turned)
      settle_pitch(found, settings.pitch ? pitch : rounded(pitch, 1e6), answer.shows_pitch, is_turned, observer);
  }
  if (flags.empty()) return found;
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
