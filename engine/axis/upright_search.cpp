#include <algorithm>
#include <mutex>

#include "engine/axis/axis_search.hpp"
#include "filters/axis/mass_center.hpp"
#include "filters/axis/mirror_match.hpp"
#include "filters/axis/opposite_views.hpp"
#include "filters/axis/peak.hpp"
#include "filters/axis/wedge_metric.hpp"

namespace hst {
namespace {

// Blends of projections, averaged over groups of rows, as [line][view][column].
class BlendedViews final : public Sink {
 public:
  // Rows that do not fill a line are left out.
  BlendedViews(ScanSession& session, const Job& job, std::vector<Blend> views, Range rows, Index rows_a_line)
      : views_(std::move(views)),
        rows_a_line_(rows_a_line),
        shape_{rows.size() / rows_a_line, std::ssize(views_), session.scan().columns},
        arena_(session.machine(), &session.backend()),
        sums_(arena_.take_on_host<double>(shape_.size()).view(shape_)),
        values_(arena_.take_on_host<float>(shape_.size()).view(shape_)),
        held_(session, arena_.footprint()),
        locks_(shape_.planes) {
    std::vector<Index> projections;
    for (const Blend& view : views_) projections.insert(projections.end(), {view.first, view.second});
    std::sort(projections.begin(), projections.end());
    projections.erase(std::unique(projections.begin(), projections.end()), projections.end());
    uses_.resize(projections.size());
    for (Index view = 0; view < shape_.rows; ++view) {
      const auto use = [&](Index projection, double share) {
        uses_[std::lower_bound(projections.begin(), projections.end(), projection) - projections.begin()].emplace_back(
            view, share / rows_a_line);
      };
      use(views_[view].first, 1 - views_[view].share_of_second);
      use(views_[view].second, views_[view].share_of_second);
    }
    const Range used{rows.begin, rows.begin + shape_.planes * rows_a_line};
    session.run_aside(session.plan_aside(search_job(job, 1, std::move(projections), used)), this);
    std::copy_n(sums_.data, shape_.size(), values_.data);
  }

  View<const float> view() const { return values_; }

 private:
  void begin(const VolumeInfo& /*volume*/) override {}

  // The sums are doubles, so that the order in which the threads come does not show.
  void write(Index row, Range projections, std::span<const std::byte> samples) override {
    const auto* values = reinterpret_cast<const float*>(samples.data());
    const std::lock_guard lock(locks_[row / rows_a_line_]);
    for (Index k = projections.begin; k < projections.end; ++k, values += shape_.columns)
      for (const auto& [view, share] : uses_[k]) {
        double* sums = sums_.row(row / rows_a_line_, view);
        for (Index u = 0; u < shape_.columns; ++u) sums[u] += share * values[u];
      }
  }

  std::vector<Blend> views_;
  Index rows_a_line_;
  Shape shape_;
  Arena arena_;
  View<double> sums_;
  View<float> values_;
  ScanSession::Hold held_;
  std::vector<std::vector<std::pair<Index, double>>> uses_;  // For each projection: a view, and its share in it.
  std::vector<std::mutex> locks_;
};

// How many rows of views the host can spare.
Index affordable_rows(const ScanSession& session) {
  return session.machine().host_bytes / 4 / (12 * session.scan().columns);
}

// Opposite views, and what they say of the axis.
class MirrorSearch {
 public:
  MirrorSearch(ScanSession& session, const AxisQuestion& question, ThreadPool& threads)
      : threads_(threads),
        half_height_(session.scan().rows / 2.0),
        rows_a_line_(ceil_div(session.scan().rows, std::clamp<Index>(affordable_rows(session) / 8, 1, 256))),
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

struct SinogramCheck {
  WedgeMinimum wedge;
  std::optional<MassCenter> mass;
};

SinogramCheck check_on_sinogram(ScanSession& session, const Job& job, Range line, ThreadPool& threads) {
  const ScanInfo& scan = session.scan();
  const Index count = std::min<Index>(scan.rows, 8),
              first = std::clamp<Index>((line.begin + line.end - count) / 2, 0, scan.rows - count);
  const auto steps = static_cast<Index>(std::clamp(std::round(180 / typical_step(scan.angles_deg)), 16.0, 4096.0));
  const Index angles = std::max<Index>(std::min({steps, scan.projections, affordable_rows(session)}), 1);
  const BlendedViews sinogram(session, job, half_turn_views(scan.angles_deg, angles), {first, first + count}, count);
  return {minimise_wedge_metric(sinogram.view(), threads), fit_mass_center(sinogram.view())};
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
  const MirrorSearch mirror(session, question, threads);
  const double given_roll = question.start.roll_deg;

  MirrorMatch match = mirror.at({given_roll});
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
  SinogramCheck check;
  const auto& [wedge, mass] = check;
  if (!rolled && given_roll == 0 && mirror.gap_steps() <= 3 && (in_reach || !answer.doubt.empty()))
    check = check_on_sinogram(session, question.job, mirror.rows_of(match.richest_line), threads);
  // It is off by up to the way that the sample moves in one step.
  const double tolerance =
      std::max(1.0, scan.columns / 4.0 * radians(std::min(typical_step(scan.angles_deg), 180.0 / 16)));

  if (wedge.is_clear() && !answer.doubt.empty()) {
    // Noise hides the best match of opposite views, but either of these can still confirm the sinogram's answer.
    match = mirror.at({.roll_deg = given_roll, .near = wedge.center});
    const bool by_mirror = match.correlation >= 0.5 && std::abs(match.center - wedge.center) <= tolerance;
    const bool by_mass = mass && mass->standard_error < 0.25 && std::abs(mass->center - wedge.center) <= 2 * tolerance;
    if (!by_mirror) match.center = by_mass ? mass->center : wedge.center;
    if (by_mirror || by_mass) answer.doubt.clear();
  } else if (wedge.is_clear() && std::abs(match.center - wedge.center) > tolerance) {
    answer.doubt = concat("opposite views give column ", rounded_text(match.center, 2), " and the sinogram ",
                          rounded_text(wedge.center, 2));
  } else if (!wedge.is_clear() && !match.groups_agree && answer.doubt.empty()) {
    answer.doubt = "neither the sinogram nor separate rows confirm what opposite views give";
  } else if (match.correlation < 0.5 && !wedge.is_clear()) {
    return answer;  // Nothing speaks for any other column.
  }

  answer.axis.center = match.center;
  if (rolled && question.find_roll) answer.axis.roll_deg = match.roll_deg;
  if (rolled && !question.find_roll) answer.roll_deg = match.roll_deg;
  if (!rolled && question.find_roll && answer.doubt.empty())
    answer.doubt = "too few rows have content to show the roll";
  return answer;
}

}  // namespace hst
