#include <algorithm>

#include "engine/axis/axis_search.hpp"
#include "engine/axis/blended_views.hpp"
#include "filters/axis/conjugate_fit.hpp"
#include "filters/axis/still_stripes.hpp"

namespace hst {
namespace {

// Some rows of evenly spaced views, without their stripes.
class SearchLines {
 public:
  SearchLines(ScanSession& session, const AxisQuestion& question, Range rows, Index rows_a_line, Index most_views)
      : even_(even_views(question.job.scan.angles_deg, most_views, question.start.pitch != 0)),
        blends_(session, question.job, even_.views, rows, rows_a_line),
        smoothed_(session,
                  {.host = std::max<Index>(blends_.view().shape.size() * bytes_of<float> - unbudgeted_view_bytes, 0)}),
        lines_{blends_.view(), even_.step_deg, even_.is_closed,
               static_cast<double>(rows.begin) + (rows_a_line - 1) / 2.0, static_cast<double>(rows_a_line)} {
    for (Index line = 0; line < lines_.values.shape.planes; ++line)
      remove_still_stripes(blends_.view().planes({line, line + 1}));
  }

  static std::unique_ptr<SearchLines> about_source(ScanSession& session, const AxisQuestion& question) {
    const Index all = session.scan().rows, count = std::min<Index>(all, all >= 256 ? 8 : 4);
    const Index first = std::clamp<Index>(std::llround(question.start.center_row - (count - 1) / 2.0), 0, all - count);
    return std::make_unique<SearchLines>(session, question, Range{first, first + count}, count,
                                         conjugate_search_rows / 4);
  }
  static std::unique_ptr<SearchLines> whole(ScanSession& session, const AxisQuestion& question) {
    const Index all = session.scan().rows, rows_a_line = ceil_div(all, 20);
    return std::make_unique<SearchLines>(session, question, Range{all % rows_a_line / 2, all}, rows_a_line,
                                         std::min<Index>(conjugate_search_rows / (all / rows_a_line), 360));
  }

  const EvenLines& lines() const { return lines_; }

 private:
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
  const Axis& start = question.start;
  const Freedoms freedoms{.center_anywhere = !question.center_is_given || question.find_center};
  const std::vector<Axis> candidates = candidates_for(question);
  const auto is_clear = [](const ConjugateFit& fit) { return fit.correlation() > 0.5; };

  std::vector<ConjugateFit> fits;
  if (start.pitch == 0)
    fits = fit_conjugates(SearchLines::about_source(session, question)->lines(), candidates, freedoms, threads);
  const bool middle_serves = !fits.empty() && is_clear(best_of(fits));
  const bool looks_at_roll = session.scan().rows >= 16 && (question.find_roll || question.find_center);
  const std::unique_ptr<SearchLines> whole =
      !middle_serves || looks_at_roll ? SearchLines::whole(session, question) : nullptr;
  if (!middle_serves) fits = fit_conjugates(whole->lines(), candidates, freedoms, threads);
  const ConjugateFit& best = best_of(fits);

  AxisAnswer answer{start};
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
  if (looks_at_roll) {
    const ConjugateFit straight =
        middle_serves ? fit_conjugates(whole->lines(), {best.axis}, {}, threads).front() : best;
    const ConjugateFit leaning = fit_conjugates(whole->lines(), {best.axis}, {.roll = true}, threads).front();
    const double at_ends =
        radians(std::abs(leaning.axis.roll_deg - start.roll_deg)) * static_cast<double>(session.scan().rows) / 2;
    rolled = is_clear(leaning) && (question.find_roll || (at_ends > 0.5 && leaning.beats(straight)));
    if (rolled && !middle_serves) answer.axis.center = leaning.axis.center;
    if (rolled) (question.find_roll ? answer.axis.roll_deg : answer.roll_deg.emplace()) = leaning.axis.roll_deg;
  }
  if (!rolled && question.find_roll && answer.doubt.empty())
    answer.doubt = "too few rows have content to show the roll";
  return answer;
}

}  // namespace hst
