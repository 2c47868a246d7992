#include <algorithm>

#include "engine/axis/axis_search.hpp"
#include "engine/axis/blended_views.hpp"
#include "filters/axis/mass_center.hpp"
#include "filters/axis/mirror_match.hpp"
#include "filters/axis/opposite_views.hpp"
#include "filters/axis/peak.hpp"
#include "filters/axis/still_stripes.hpp"
#include "filters/axis/trial_slice.hpp"
#include "filters/axis/wedge_metric.hpp"

namespace hst {
namespace {

// Opposite views, and what they say of the axis.
class MirrorSearch {
 public:
  MirrorSearch(ScanSession& session, const AxisQuestion& question, ThreadPool& threads)
      : threads_(threads),
        half_height_(session.scan().rows / 2.0),
        rows_a_line_(ceil_div(session.scan().rows, 256)),
        // Few rows are made up for by many pairs.
        opposite_(opposite_views(session.scan().angles_deg,
                                 std::clamp<Index>(256 * rows_a_line_ / session.scan().rows, 4, 64))),
        blends_(session, question.job, opposite_.views, {0, session.scan().rows}, rows_a_line_),
        views_{blends_.view(), static_cast<double>(rows_a_line_),
               binned_position(question.start.center_row, rows_a_line_),
               is_full_turn(session.scan().angles_deg) ? 0.02 : 0.2} {}

  double gap_steps() const { return opposite_.gap_steps; }
  Range rows_of(Index line) const { return {line * rows_a_line_, (line + 1) * rows_a_line_}; }
  MirrorMatch at(const MirrorTrial& trial) const { return match_mirror(views_, trial, threads_); }

  // For a scan with stripes. If they have drawn the match to themselves, what stands still is ignored from here on.
  MirrorMatch without_stripes(const MirrorMatch& all) {
    views_.moving_only = true;
    const MirrorMatch moving = at({all.roll_deg});
    const double apart = std::abs(moving.center - all.center);
    views_.moving_only =
        !moving.at_end && !moving.has_rival && apart > 0.15 &&
        moving.correlation > std::max(0.6, apart > 1 ? std::min(0.85, all.correlation) : (1 + all.correlation) / 2);
    return views_.moving_only ? moving : all;
  }

  // The roll that moves the detector's ends by this many pixels.
  double roll_for(double pixels) const { return degrees(pixels / half_height_); }
  bool can_show_roll() const { return views_.values.shape.planes >= 32; }

  // Whether the views may match better about another roll.
  bool hints_at_roll(const MirrorMatch& match) const {
    const auto is_better = [&](double by) {
      return at({match.roll_deg + by, match.sigma}).correlation > match.correlation;
    };
    return match.correlation < 0.9 || is_better(roll_for(0.7)) || is_better(-roll_for(0.7));
  }

  // The best match within six degrees, in ever finer steps. The slope of the groups' centres would be quicker, but a
  // round sample is its own mirror image about any roll, and drags that slope towards zero.
  MirrorMatch best_roll(const MirrorMatch& start) const {
    double roll_deg = start.roll_deg;
    Index reach = 6;
    for (double step = 1;; step /= 3, reach = 2) {
      std::vector<double> correlations;
      for (Index i = -reach; i <= reach; ++i)
        correlations.push_back(at({roll_deg + i * step, start.sigma}).correlation);
      roll_deg = std::clamp(roll_deg + (Peak::of(correlations).position - reach) * step, -44.0, 44.0);
      if (step < roll_for(1)) return at({roll_deg, start.sigma});
    }
  }

 private:
  ThreadPool& threads_;
  double half_height_;
  Index rows_a_line_;
  OppositeViews opposite_;
  BlendedViews blends_;
  MirrorViews views_;
};

// Half a turn of the rows about a line, without its stripes.
class TrialSinogram {
 public:
  TrialSinogram(ScanSession& session, const Job& job, Range line)
      : rows_(rows_about(line, session.scan().rows)),
        sinogram_(session, job, views_of(session.scan()), rows_, rows_.size()),
        had_stripes_(remove_still_stripes(sinogram_.view())) {}

  View<const float> view() { return sinogram_.view(); }
  bool had_stripes() const { return had_stripes_; }

 private:
  static Range rows_about(Range line, Index rows) {
    const Index count = std::min<Index>(rows, 8);
    return Range{0, count}.shifted(std::clamp<Index>((line.begin + line.end - count) / 2, 0, rows - count));
  }
  static std::vector<Blend> views_of(const ScanInfo& scan) {
    const auto steps = static_cast<Index>(std::clamp(std::round(180 / typical_step(scan.angles_deg)), 16.0, 4096.0));
    return half_turn_views(scan.angles_deg, std::min(steps, scan.projections));
  }

  Range rows_;
  BlendedViews sinogram_;
  bool had_stripes_;
};

// Of two answers, the one with the better slice. It is beyond doubt if slices about the columns near it agree.
AxisAnswer settle(const TrialSlices& slices, AxisAnswer answer, double other, double tolerance) {
  const double gain = slices.flaws(other).gain_over(slices.flaws(answer.axis.center));
  double& center = answer.axis.center;
  if (gain > (answer.doubt.empty() ? 0.02 : 0)) center = other;
  const double smoothest = slices.smoothest_near(center, tolerance);
  if (std::abs(smoothest - center) <= tolerance / 2) {
    if (std::abs(gain) > 0.005) answer.doubt.clear();
  } else if (slices.flaws(smoothest).gain_over(slices.flaws(center)) > 0.2) {
    center = smoothest;
  }
  return answer;
}

std::string doubt_of(const MirrorMatch& match, double gap_steps) {
  if (gap_steps > 3) return "the scan has no views 180 degrees apart";
  if (match.correlation < 0.5) return "opposite views do not match, as with noise, an empty view or an axis outside it";
  if (match.at_end) return "the best match is at the end of the range searched";
  if (match.has_rival) return "opposite views match about as well at two places";
  return "";
}

}  // namespace

AxisAnswer find_upright_axis(ScanSession& session, const AxisQuestion& question) {
  const ScanInfo& scan = session.scan();
  ThreadPool threads(session.machine().threads);
  MirrorSearch mirror(session, question, threads);
  const double given_roll = question.start.roll_deg;

  MirrorMatch match = mirror.at({given_roll});
  TrialSinogram sinogram(session, question.job, mirror.rows_of(match.richest_line));
  if (sinogram.had_stripes()) match = mirror.without_stripes(match);
  bool rolled = false;
  if (mirror.can_show_roll() && (question.find_roll || mirror.hints_at_roll(match))) {
    const MirrorMatch best = mirror.best_roll(match);
    const bool matters = std::abs(best.roll_deg - given_roll) > mirror.roll_for(0.5) &&
                         1 - best.correlation < 0.9 * (1 - match.correlation);
    rolled = best.groups_agree && (question.find_roll || matters);
    if (rolled) match = best;
  }
  AxisAnswer answer{question.start, doubt_of(match, mirror.gap_steps())};

  // The sinogram's metric knows nothing of roll, and searches only the middle half.
  const bool in_reach = std::abs(match.center - (scan.columns - 1) / 2.0) < scan.columns / 4.0 - 2;
  const double step_deg = typical_step(scan.angles_deg);
  const bool has_gap = mirror.gap_steps() > 3;
  const bool checks = !rolled && given_roll == 0 && (in_reach || !answer.doubt.empty());
  const WedgeMinimum wedge = checks && !has_gap ? minimise_wedge_metric(sinogram.view(), threads) : WedgeMinimum{};
  const std::optional<MassCenter> fit = checks && !has_gap ? fit_mass_center(sinogram.view()) : std::nullopt;
  const double mass = fit && fit->standard_error < 0.25 ? fit->center : NAN;  // NaN fails every comparison.
  // The streaks of fewer views hide the arcs of a wrong axis.
  const bool can_try = checks && sinogram.view().shape.rows >= 32 && mirror.gap_steps() * step_deg <= 20;
  // It is off by up to the way that the sample moves in one step.
  const double tolerance = std::max(1.0, scan.columns / 4.0 * radians(std::min(step_deg, 180.0 / 16)));

  std::optional<double> rival;
  if (can_try && has_gap && match.correlation >= 0.5) {
    match.center = TrialSlices(sinogram.view(), threads).smoothest_near(match.center, 2 * tolerance);
  } else if (wedge.is_clear() && !answer.doubt.empty()) {
    // Noise hides the best match of opposite views, but either of these can still confirm the sinogram's answer.
    match = mirror.at({.roll_deg = given_roll, .near = wedge.center});
    const bool by_mirror = match.correlation >= 0.5 && std::abs(match.center - wedge.center) <= tolerance;
    const bool by_mass = std::abs(mass - wedge.center) <= 2 * tolerance;
    if (!by_mirror) match.center = by_mass ? mass : wedge.center;
    if (by_mirror || by_mass) answer.doubt.clear();
  } else if (wedge.is_clear() && std::abs(match.center - wedge.center) > tolerance) {
    answer.doubt = concat("opposite views give column ", rounded_text(match.center, 2), " and the sinogram ",
                          rounded_text(wedge.center, 2));
    rival = wedge.center;
  } else if (can_try && std::abs(match.center - mass) > 3 * tolerance) {
    // The other two rest on the frames at the ends of the half turn.
    rival = mass;
  } else if (!wedge.is_clear() && !match.groups_agree && answer.doubt.empty()) {
    answer.doubt = "neither the sinogram nor separate rows confirm what opposite views give";
  } else if (match.correlation < 0.5 && !wedge.is_clear()) {
    return answer;  // Nothing speaks for any other column.
  }

  answer.axis.center = match.center;
  if (rival && can_try) answer = settle({sinogram.view(), threads}, answer, *rival, tolerance);
  if (rolled && question.find_roll) answer.axis.roll_deg = match.roll_deg;
  if (rolled && !question.find_roll) answer.roll_deg = match.roll_deg;
  if (!rolled && question.find_roll && answer.doubt.empty())
    answer.doubt = "too few rows have content to show the roll";
  return answer;
}

}  // namespace hst
