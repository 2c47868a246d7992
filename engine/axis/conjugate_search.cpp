#include <algorithm>

#include "engine/axis/axis_search.hpp"
#include "engine/axis/blended_views.hpp"
#include "filters/axis/conjugate_fit.hpp"
#include "filters/axis/still_stripes.hpp"

namespace hst {
namespace {

// Means of rows of evenly spaced views. Rows count after the binning.
struct LineChoice {
  Range rows;
  Index rows_a_line, most_views, bin = 1;

  static LineChoice about_source(const ScanInfo& scan, double center_row) {
    const Index count = std::min<Index>(scan.rows, scan.rows >= 256 ? 8 : 4);
    return {
        Range{0, count}.shifted(std::clamp<Index>(std::llround(center_row - (count - 1) / 2.0), 0, scan.rows - count)),
        count, conjugate_search_rows / 4};
  }
  static LineChoice whole(const ScanInfo& scan, Index bin) {
    const Index rows = scan.rows / bin, rows_a_line = ceil_div(rows, 22 * bin);
    return {{rows % rows_a_line / 2, rows},
            rows_a_line,
            std::min<Index>(conjugate_search_rows * bin / (rows / rows_a_line), bin == 1 ? 360 : 180),
            bin};
  }
  // It is quicker, and has thinner lines: those that are much higher than their cells are wide hold a roll back.
  static LineChoice binned(const ScanInfo& scan) {
    return whole(scan, std::min(ceil_div(scan.columns, 300), ceil_div(scan.rows, 16)));
  }
};

// Without their stripes.
class SearchLines {
 public:
  SearchLines(ScanSession& session, const AxisQuestion& question, const LineChoice& choice,
              std::optional<double> place_in_helix, ThreadPool& threads)
      : threads_(threads),
        even_(even_views(question.job.scan.angles_deg, choice.most_views, place_in_helix)),
        blends_(session, question.job, even_.views, choice.rows, choice.rows_a_line, choice.bin),
        smoothed_(session,
                  {.host = std::max<Index>(blends_.view().shape.size() * bytes_of<float> - unbudgeted_view_bytes, 0)}) {
    const auto bin = static_cast<double>(choice.bin), height = bin * static_cast<double>(choice.rows_a_line);
    lines_ = {blends_.view(),  even_.step_deg,
              even_.is_closed, bin * static_cast<double>(choice.rows.begin) + (height - 1) / 2,
              height,          bin};
    threads.for_each(lines_.values.shape.planes, [&](Index line, int) {
      remove_still_stripes(blends_.view().planes({line, line + 1}));
    });
  }

  std::vector<ConjugateFit> fit(const std::vector<Axis>& starts, const Freedoms& freedoms) const {
    return fit_conjugates(lines_, starts, freedoms, threads_);
  }
  std::optional<double> better_vergence(const Axis& axis) const { return hst::better_vergence(lines_, axis, threads_); }

 private:
  ThreadPool& threads_;
  EvenViews even_;
  BlendedViews blends_;
  ScanSession::Hold smoothed_;  // The fit's copy.
  EvenLines lines_;
};

// The first is the one to take where the frames show no difference.
std::vector<Axis> candidates_for(const AxisQuestion& question) {
  const Axis& start = question.start;
  std::vector<double> senses{question.likely_reversed ? -1.0 : 1.0}, pitches{start.pitch};
  if (question.find_sense) senses.push_back(-senses[0]);
  if (start.pitch != 0) pitches.push_back(-start.pitch);
  if (question.doubts_helix) pitches.push_back(0);
  std::vector<Axis> candidates;
  for (const double pitch : pitches)
    for (const double sense : senses)
      candidates.push_back({start.center, start.center_row, 0, start.roll_deg, sense * start.vergence, pitch});
  return candidates;
}

const ConjugateFit& best_of(const std::vector<ConjugateFit>& fits) {
  const ConjugateFit* best = fits.data();
  for (const ConjugateFit& fit : fits)
    if (fit.beats(*best)) best = &fit;
  return *best;
}

bool shows_sense(const std::vector<ConjugateFit>& fits, const ConjugateFit& best) {
  return std::ranges::all_of(
      fits, [&](const ConjugateFit& fit) { return fit.axis.vergence == best.axis.vergence || best.beats(fit); });
}

}  // namespace

AxisAnswer find_conjugate_axis(ScanSession& session, const AxisQuestion& question) {
  ThreadPool threads(session.machine().threads);
  const ScanInfo& scan = session.scan();
  const Axis& start = question.start;
  const Freedoms freedoms{.center_anywhere = !question.center_is_given || question.find_center,
                          .most_cells = question.find_center ? INT64_MAX : 256};
  const std::vector<Axis> candidates = candidates_for(question);
  const auto is_clear = [](const ConjugateFit& fit) { return fit.correlation() > 0.5; };

  AxisAnswer answer{start};
  std::optional<double> place;
  const auto fits_for = [&](const LineChoice& choice) {
    const SearchLines lines(session, question, choice, place, threads);
    std::vector<ConjugateFit> fits = lines.fit(candidates, freedoms);
    if (const Axis& axis = best_of(fits).axis; question.checks_beam && axis.pitch != 0 && !answer.vergence)
      if (const auto better = lines.better_vergence(axis)) answer.vergence = axis.vergence < 0 ? -*better : *better;
    return fits;
  };
  std::vector<ConjugateFit> fits;
  if (start.pitch == 0) fits = fits_for(LineChoice::about_source(scan, start.center_row));
  const bool middle_serves = !fits.empty() && is_clear(best_of(fits));
  const LineChoice all_rows = question.find_center ? LineChoice::whole(scan, 1) : LineChoice::binned(scan);
  if (start.pitch == 0 && !middle_serves) fits = fits_for(all_rows);
  // The sample may fill only a part of a helix.
  for (const double along : {0.5, 0.25, 0.75, 0.0, 1.0}) {
    if (start.pitch == 0 || (!fits.empty() && is_clear(best_of(fits)))) break;
    const std::optional<double> before = std::exchange(place, along);
    std::vector<ConjugateFit> there = fits_for(all_rows);
    if (fits.empty() || best_of(there).correlation() > best_of(fits).correlation())
      fits = std::move(there);
    else
      place = before;
  }
  const ConjugateFit& best = best_of(fits);

  if (!is_clear(best)) {
    answer.doubt =
        "opposite rays do not match, as with noise, an empty view, too short an arc, or a wrong source distance or "
        "pitch";
    if (best.correlation() < 0.2) return answer;
  }
  answer.axis.center = best.axis.center;
  answer.axis.pitch = best.axis.pitch;
  answer.shows_pitch = is_clear(best) || std::ranges::any_of(fits, [&](const ConjugateFit& fit) {
                         return fit.axis.pitch != best.axis.pitch && best.beats(fit);
                       });
  if (question.find_sense && shows_sense(fits, best)) answer.reversed = best.axis.vergence < 0;

  bool rolled = false;
  if (scan.rows >= 16 && (question.find_roll || question.find_center)) {
    const SearchLines lines(session, question, LineChoice::binned(scan), place, threads);
    const ConjugateFit straight = lines.fit({best.axis}, {}).front(),
                       leaning = lines.fit({best.axis}, {.roll = true}).front();
    const double at_ends =
        radians(std::abs(leaning.axis.roll_deg - start.roll_deg)) * static_cast<double>(scan.rows) / 2;
    rolled = is_clear(leaning) && (question.find_roll || (at_ends > 0.5 && leaning.beats(straight)));
    if (rolled && !middle_serves) answer.axis.center += leaning.axis.center - straight.axis.center;
    if (rolled) (question.find_roll ? answer.axis.roll_deg : answer.roll_deg.emplace()) = leaning.axis.roll_deg;
  }
  if (!rolled && question.find_roll && answer.doubt.empty())
    answer.doubt = "too few rows have content to show the roll";
  return answer;
}

}  // namespace hst
