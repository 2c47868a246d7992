#include "engine/axis/focus_meter.hpp"

#include <algorithm>

#include "engine/axis/axis_search.hpp"
#include "engine/axis/sweep.hpp"
#include "engine/devices/shortage.hpp"
#include "filters/axis/sharpness_ops.hpp"
#include "filters/base/ranges.hpp"

namespace hst {
namespace {

// Spread evenly over the turn. Their streaks add about the same to every score.
std::vector<Index> some_projections(const Job& volume, Index columns) {
  std::vector<Index> order = volume.projections;
  const std::vector<double>& angles_deg = volume.scan.angles_deg;
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) {
    return reduced_angle(angles_deg[a], 360) < reduced_angle(angles_deg[b], 360);
  });
  std::vector<Index> chosen(std::min(std::ssize(order), std::clamp<Index>(2 * columns, 24, 360)));
  for (Index i = 0; i < std::ssize(chosen); ++i) chosen[i] = order[i * std::ssize(order) / std::ssize(chosen)];
  std::sort(chosen.begin(), chosen.end());
  return chosen;
}

std::vector<double> angles_at(const ScanInfo& scan, const std::vector<Index>& projections) {
  std::vector<double> angles(projections.size());
  std::transform(projections.begin(), projections.end(), angles.begin(), [&](Index k) { return scan.angles_deg[k]; });
  return angles;
}

template <class T>
std::vector<T> values_within(const std::vector<T>& values, Range part) {
  return {values.begin() + part.begin, values.begin() + part.end};
}

Grid grid_for_disc(double radius) { return Grid::centred(2 * (static_cast<Index>(radius) + Blur::radius + 1)); }

}  // namespace

// Keeps a pass's sinograms on the device, as projections.
struct FocusMeter::Collector final : Inspector {
  Look bind(const Shape& /*largest*/, Arena& arena) override {
    return [this, backend = arena.backend()](View<const float> sinograms, Range rows) {
      backend->map({CopyValues{projections.rows(rows), sinograms.transposed()}});
    };
  }

  View<float> projections;
};

FocusMeter::Layout::Layout(const Job& volume, Index binning, const Detector& detector, double disc_radius,
                           Range reached)
    : bin(binning),
      radius(disc_radius),
      grid(grid_for_disc(radius)),
      rows(reached),
      projections(some_projections(volume, detector.columns)),
      weights(angular_weights(angles_at(volume.scan, projections), 180).weights),
      geometry(detector, angles_at(volume.scan, projections)) {
  for (double& weight : weights) weight /= static_cast<double>(bin);
}

FocusMeter::Tools::Tools(Arena& arena, const Layout& layout, const BackprojectorSpec& spec)
    : projections(arena.take<float>(spec.projections.size()).view(spec.projections)),
      slices(arena.take<float>(spec.planes * layout.grid.rows * layout.grid.columns)),
      projector(arena, layout.geometry, spec),
      sharpness(arena, layout.grid, spec.planes, layout.radius, Gradient::squared) {}

FocusMeter::FocusMeter(ScanSession& session, const Job& volume, Index bin, double center_row, const Focus& around,
                       double leeway)
    : session_(session),
      bin_(bin),
      center_row_(center_row),
      vergence_(volume.chain.detectors().front().axis.vergence),
      layout_(layout_around(volume, around, leeway)),
      parts_(plan_parts(volume, layout_, session.aside())),
      held_(session, parts_.held),
      arena_(session.machine(), &session.backend()),
      tools_(arena_, layout_, parts_.spec) {}

void FocusMeter::plan_largest(const Job& volume, const Kept& kept) {
  const Detector detector = volume.chain.for_search(1).output();
  plan_parts(volume, {volume, 1, detector, detector.columns / 2.0, {0, detector.rows}}, kept);
}

FocusMeter::Layout FocusMeter::layout_around(const Job& volume, const Focus& around, double leeway) const {
  const Plane middle = plane_of(around);
  Detector detector = volume.chain.for_search(bin_).output();
  detector.axis = middle.axis;
  const double radius = covered_radius(detector, {&middle, 1});
  const Range rows =
      Geometry(detector, volume.scan.angles_deg).rows_reached({grid_for_disc(radius), middle.z, middle.z});
  return {volume, bin_, detector, radius,
          rows.widened(static_cast<Index>(leeway / bin_) + 2).within({0, detector.rows})};
}

FocusMeter::Parts FocusMeter::plan_parts(const Job& volume, const Layout& layout, const Kept& kept) {
  const Range all{0, std::ssize(layout.projections)};
  const Index budget = kept.machine.device_budget(), columns = volume.chain.for_search(layout.bin).output().columns;
  const Index plane_bytes = 3 * bytes_of<float> * layout.grid.rows * layout.grid.columns;
  const Index planes = std::clamp<Index>(std::min(budget / 4, 256 * mib) / plane_bytes, 1, 256);
  // Parts are whole units, so that the ramp filter pairs the same projections in any of them.
  constexpr Index unit = 8;
  const auto with_units = [&](Index units) {
    const BackprojectorSpec spec{
        Projector::exact, {std::min(units * unit, all.size()), layout.rows.size(), columns}, planes};
    return Parts{spec, footprint_of<Tools>(kept.machine, layout, spec), std::make_shared<Collector>(), {}};
  };
  const auto leaves_room = [&](Index units) { return with_units(units).held.on_device() <= budget / 4 * 3; };
  for (Index units = largest_where(1, ceil_div(all.size(), unit), leaves_room);; units /= 2) {
    Parts parts = with_units(units);
    try {
      for (Index number = 0; number * units * unit < all.size(); ++number) {
        const Range part = all.piece(number, units * unit);
        Job job = search_job(volume, layout.bin, values_within(layout.projections, part), layout.rows,
                             Filtering{{.layout = default_fft_layout()}, values_within(layout.weights, part)});
        job.inspector = parts.collector;
        job.has_sink = false;
        parts.passes.push_back(
            plan_passes(job, {kept.reference_rows, kept.cached_rows, kept.machine.less(parts.held)}));
      }
      return parts;
    } catch (const Shortage&) {
      if (units == 1) throw;
    }
  }
}

Plane FocusMeter::plane_of(const Focus& focus) const {
  // A cone's central ray stays where it is.
  if (const auto bin = static_cast<double>(bin_); vergence_ != 0)
    return {{binned_position(focus.center + focus.height * Direction::at(focus.roll_deg).sin, bin_),
             binned_position(center_row_, bin_), focus.tilt_deg, focus.roll_deg, vergence_ * bin},
            focus.height / bin / Direction::at(focus.tilt_deg).cos};
  const double row = center_row_ + focus.height * Direction::at(focus.roll_deg).cos;
  return {{binned_position(focus.center, bin_), binned_position(row, bin_), focus.tilt_deg, focus.roll_deg}};
}

void FocusMeter::backproject(std::span<const Plane> planes, View<float> slices) {
  for (Index number = 0; number < std::ssize(parts_.passes); ++number) {
    const Range part = Range{0, std::ssize(layout_.projections)}.piece(number, parts_.spec.projections.planes);
    const View<float> projections = parts_.collector->projections = tools_.projections.planes({0, part.size()});
    if (std::exchange(part_on_device_, number) != number) session_.run_aside(parts_.passes[number]);
    tools_.projector.run({projections, positions_in(part), layout_.rows.begin}, {layout_.grid, planes, slices},
                         number > 0);
  }
}

std::vector<double> FocusMeter::scores(const std::vector<Focus>& trials) {
  std::vector<Plane> planes(trials.size());
  std::transform(trials.begin(), trials.end(), planes.begin(), [&](const Focus& focus) { return plane_of(focus); });
  std::vector<double> scores;
  while (scores.size() < planes.size()) {
    session_.observer().throw_if_stopped();
    const Index count = std::min(parts_.spec.planes, std::ssize(planes) - std::ssize(scores));
    const View<float> slices = tools_.slices.view({count, layout_.grid.rows, layout_.grid.columns});
    backproject(std::span(planes).subspan(scores.size(), count), slices);
    for (const double score : tools_.sharpness.scores(slices)) scores.push_back(score);
  }
  return scores;
}

}  // namespace hst
