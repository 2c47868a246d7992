#include "engine/axis/focus_meter.hpp"

#include <algorithm>

#include "engine/axis/axis_search.hpp"
#include "engine/axis/sweep.hpp"
#include "filters/axis/sharpness_ops.hpp"
#include "filters/base/ranges.hpp"

namespace hst {
namespace {

// Spread evenly over the turn. Their streaks add about the same to every score.
std::vector<Index> some_projections(const std::vector<double>& angles_deg, Index count) {
  std::vector<Index> order = positions_in({0, std::ssize(angles_deg)}), chosen(count);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) {
    return reduced_angle(angles_deg[a], 360) < reduced_angle(angles_deg[b], 360);
  });
  for (Index i = 0; i < count; ++i) chosen[i] = order[i * std::ssize(order) / count];
  std::sort(chosen.begin(), chosen.end());
  return chosen;
}

// Keeps a pass's sinograms on the device, as projections.
struct Collector final : Inspector {
  Look bind(const Shape& /*largest*/, Arena& arena) override {
    return [this, backend = arena.backend()](View<const float> sinograms, Range rows) {
      backend->map({CopyValues{projections.rows(rows), sinograms.transposed()}});
    };
  }

  View<float> projections;
};

}  // namespace

FocusMeter::Tools::Tools(Arena& arena, const Geometry& geometry, const BackprojectorSpec& spec, const Grid& grid,
                         double radius)
    : projections(arena.take<float>(spec.projections.size()).view(spec.projections)),
      slices(arena.take<float>(spec.planes * grid.rows * grid.columns)),
      projector(arena, geometry, spec),
      sharpness(arena, grid, spec.planes, radius, Gradient::squared) {}

FocusMeter::FocusMeter(ScanSession& session, const Job& volume, Index bin, double center_row, const Focus& around,
                       double leeway)
    : session_(session), bin_(bin), center_row_(center_row), arena_(session.machine(), &session.backend()) {
  const ScanInfo& scan = volume.scan;
  const Plane middle = plane_of(around);
  Detector detector = volume.chain.for_search(bin).output();
  detector.axis = middle.axis;
  radius_ = covered_radius(detector, {&middle, 1});
  grid_ = Grid::centred(2 * (static_cast<Index>(radius_) + Blur::radius + 1));
  rows_ = Geometry(detector, scan.angles_deg)
              .reach({grid_})
              .rows.widened(static_cast<Index>(leeway / bin) + 2)
              .within({0, detector.rows});

  const Index budget = arena_.machine().device_budget(), columns = detector.columns;
  const Index affordable = budget / 6 / (rows_.size() * columns * bytes_of<float>);
  const Index count =
      std::min(scan.projections, std::clamp<Index>(affordable, 24, std::clamp<Index>(2 * columns, 24, 360)));
  planes_a_call_ = std::clamp<Index>(std::min(budget / 8, 256 * mib) / (12 * grid_.rows * grid_.columns), 1, 256);

  std::vector<Index> projections = some_projections(scan.angles_deg, count);
  std::vector<double> angles(count);
  std::transform(projections.begin(), projections.end(), angles.begin(), [&](Index k) { return scan.angles_deg[k]; });
  Filtering filtering{{.layout = default_fft_layout()}, angular_weights(angles, 180).weights};
  for (double& weight : filtering.weights) weight /= static_cast<double>(bin);
  const auto collector = std::make_shared<Collector>();
  Job job = search_job(volume, bin, std::move(projections), rows_, std::move(filtering));
  job.inspector = collector;
  job.has_sink = false;

  // Planned first, so that what cannot fit is refused by its cause.
  const Geometry geometry(detector, std::move(angles));
  const BackprojectorSpec spec{Projector::exact, {count, rows_.size(), columns}, planes_a_call_};
  const ScanSession::Hold held(session, footprint_of<Tools>(arena_.machine(), geometry, spec, grid_, radius_));
  const Passes passes = session.plan_aside(job);
  collector->projections = tools_.emplace(arena_, geometry, spec, grid_, radius_).projections;
  session.run_aside(passes);
}

Plane FocusMeter::plane_of(const Focus& focus) const {
  const double row = center_row_ + focus.height * Direction::at(focus.roll_deg).cos;
  return {{binned_position(focus.center, bin_), binned_position(row, bin_), focus.tilt_deg, focus.roll_deg}};
}

std::vector<double> FocusMeter::scores(const std::vector<Focus>& trials) {
  const std::vector<Index> all = positions_in({0, tools_->projections.shape.planes});
  std::vector<Plane> planes(trials.size());
  std::transform(trials.begin(), trials.end(), planes.begin(), [&](const Focus& focus) { return plane_of(focus); });
  std::vector<double> scores;
  while (scores.size() < planes.size()) {
    session_.observer().throw_if_stopped();
    const Index count = std::min(planes_a_call_, std::ssize(planes) - std::ssize(scores));
    const View<float> slices = tools_->slices.view({count, grid_.rows, grid_.columns});
    tools_->projector.run({tools_->projections, all, rows_.begin},
                          {grid_, std::span(planes).subspan(scores.size(), count), slices}, false);
    for (const double score : tools_->sharpness.scores(slices)) scores.push_back(score);
  }
  return scores;
}

}  // namespace hst
