#include <algorithm>

#include "engine/axis/axis_search.hpp"
#include "engine/axis/focus_meter.hpp"
#include "filters/axis/peak.hpp"

namespace hst {
namespace {

struct Freedom {
  std::string_view name;
  double Focus::*value;
  bool is_angle;
};

// What moves the edge of the scored disc by one binned pixel on the detector.
double natural_step(const FocusMeter& meter, const Freedom& freedom) {
  return freedom.is_angle ? degrees(1 / meter.radius()) : static_cast<double>(meter.bin());
}

Focus moved(Focus focus, const Freedom& freedom, double by) {
  focus.*freedom.value += by;
  focus.tilt_deg = std::clamp(focus.tilt_deg, -89.0, 89.0);
  focus.roll_deg = std::clamp(focus.roll_deg, -44.0, 44.0);
  return focus;
}

// Moves to the sharpest value within `reach` steps. Gives the share of the score that is lost at the better end.
double climb(FocusMeter& meter, Focus& focus, const Freedom& freedom, Index reach) {
  const double step = natural_step(meter, freedom);
  std::vector<Focus> trials;
  for (Index i = -reach; i <= reach; ++i) trials.push_back(moved(focus, freedom, i * step));
  const std::vector<double> scores = meter.scores(trials);
  const Peak peak = Peak::of(scores);
  if (!(peak.height > 0)) return 0;
  focus = moved(focus, freedom, (peak.position - reach) * step);
  return 1 - std::max(scores.front(), scores.back()) / peak.height;
}

// Height and centre are searched together: out of focus, a wrong centre can look sharper than the right one.
// Gives the best score over the median.
double find_structure(FocusMeter& meter, Focus& focus, double height_reach, double center_reach) {
  const auto step = static_cast<double>(meter.bin());
  const auto heights = static_cast<Index>(height_reach / step), centers = static_cast<Index>(center_reach / step);
  const Index stride = heights / 24 + 1;
  std::vector<Focus> trials;
  for (Index j = -centers; j <= centers; ++j)
    for (Index i = -heights / stride * stride; i <= heights; i += stride)
      trials.push_back({focus.center + j * step, focus.height + i * step, focus.tilt_deg, focus.roll_deg});
  std::vector<double> scores = meter.scores(trials);
  const Peak peak = Peak::of(scores);
  if (peak.height > 0) focus = trials[peak.at];
  const auto median = scores.begin() + std::ssize(scores) / 2;
  std::nth_element(scores.begin(), median, scores.end());
  return peak.height / *median;
}

Index coarsest_bin(const ScanInfo& scan) {
  Index bin = 1;
  while (scan.columns / (2 * bin) >= 48 && scan.rows / (2 * bin) >= 12) bin *= 2;
  return bin;
}

// The point in focus slides along the rolled axis, even where the centre is fixed.
bool center_follows(const AxisQuestion& question) {
  return !question.find_center && (question.find_roll || question.start.roll_deg != 0);
}

double find_first_focus(FocusMeter& meter, Focus& focus, const AxisQuestion& question) {
  const ScanInfo& scan = question.job.scan;
  const double center_reach = !question.center_is_given                          ? scan.columns / 4.0
                              : question.find_center || center_follows(question) ? scan.columns / 12.0
                                                                                 : 0;
  return find_structure(meter, focus, 0.4 * scan.rows, center_reach);
}

}  // namespace

double best_tilted_sharpness(ScanSession& session, const AxisQuestion& question) {
  const Axis& start = question.start;
  Focus focus{start.center, 0, start.tilt_deg, start.roll_deg};
  FocusMeter meter(session, question.job, coarsest_bin(session.scan()), start.center_row, focus, session.scan().rows);
  find_first_focus(meter, focus, question);
  return meter.scores({focus}).front();
}

AxisAnswer find_tilted_axis(ScanSession& session, const AxisQuestion& question) {
  const ScanInfo& scan = session.scan();
  const Axis& start = question.start;
  std::vector<Freedom> freedoms{{"height", &Focus::height, false}};
  if (question.find_center) freedoms.push_back({"centre", &Focus::center, false});
  if (question.find_tilt) freedoms.push_back({"tilt", &Focus::tilt_deg, true});
  if (question.find_roll) freedoms.push_back({"roll", &Focus::roll_deg, true});
  if (center_follows(question)) freedoms.push_back({"centre", &Focus::center, false});

  const Index coarsest = coarsest_bin(scan);
  Focus focus{start.center, 0, start.tilt_deg, start.roll_deg};
  std::string doubt = is_full_turn(scan.angles_deg) ? "" : "a tilted axis can be placed only from a full turn";
  for (Index bin = coarsest; bin >= 1; bin /= 2) {
    FocusMeter meter(session, question.job, bin, start.center_row, focus, bin == coarsest ? scan.rows : 12 * bin);
    if (bin == coarsest) {
      if (!(find_first_focus(meter, focus, question) > 1.3)) return {start, "no depth shows structure"};
      for (const Freedom& freedom : freedoms)
        if (freedom.is_angle)
          climb(meter, focus, freedom, static_cast<Index>(angle_reach_deg / natural_step(meter, freedom)) + 1);
    }
    for (int round = 0, rounds = bin == coarsest || bin == 1 ? 3 : 2; round < rounds; ++round)
      for (const Freedom& freedom : freedoms) {
        const double drop = climb(meter, focus, freedom, 2);
        if (bin == 1 && round + 1 == rounds && freedom.value != &Focus::height && drop < 0.002 && doubt.empty())
          doubt = concat("the sharpness has no clear peak in the ", freedom.name);
      }
  }
  if (doubt.empty() &&
      std::max(std::abs(focus.tilt_deg - start.tilt_deg), std::abs(focus.roll_deg - start.roll_deg)) > angle_reach_deg)
    doubt = "an angle ended far from where it started";
  return {{focus.center + focus.height * Direction::at(focus.roll_deg).sin, start.center_row, focus.tilt_deg,
           focus.roll_deg},
          doubt};
}

}  // namespace hst
