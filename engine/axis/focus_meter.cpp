#include "engine/axis/focus_meter.hpp"

#include <algorithm>
#include <numeric>

#include "engine/axis/sweep.hpp"
#include "filters/axis/sharpness_ops.hpp"
#include "filters/stages/resample.hpp"

namespace hst {
namespace {

// Spread evenly over the turn. Their streaks add about the same to every score.
std::vector<Index> some_projections(const std::vector<double>& angles_deg, Index count) {
  std::vector<Index> order(angles_deg.size()), chosen(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) {
    return reduced_angle(angles_deg[a], 360) < reduced_angle(angles_deg[b], 360);
  });
  for (Index i = 0; i < count; ++i) chosen[i] = order[i * std::ssize(order) / count];
  std::sort(chosen.begin(), chosen.end());
  return chosen;
}

}  // namespace

FocusMeter::FocusMeter(ScanSession& session, Settings settings, Index bin, double center_row, const Focus& around,
                       double leeway)
    : session_(session), center_row_(center_row) {
  const ScanInfo& scan = session.scan();
  settings.bin = bin;
  job_ = make_job(scan, settings);
  const Plane middle = plane_of(around);
  radius_ = covered_radius(job_.working, {&middle, 1});
  job_.grid = grid_ = Grid::centred(2 * (static_cast<Index>(radius_) + Blur::radius + 1));
  rows_ = job_.rows_reached(middle).widened(static_cast<Index>(leeway / bin) + 2).within({0, job_.working.rows});

  const Machine& machine = session.machine();
  const Index budget = machine.device.is_gpu ? machine.device_bytes : machine.host_bytes;
  const Index columns = job_.working.columns, image_bytes = rows_.size() * columns * bytes_of<float>;
  const Index count = std::min(
      scan.projections, std::clamp<Index>(budget / 6 / image_bytes, 24, std::clamp<Index>(2 * columns, 24, 360)));
  planes_a_call_ = std::clamp<Index>(std::min(budget / 8, 256 * mib) / (12 * grid_.rows * grid_.columns), 1, 256);
  const BackprojectorSpec spec{Projector::exact, {count, rows_.size(), columns}, planes_a_call_};
  const Shape slices{planes_a_call_, grid_.rows, grid_.columns};
  held_ = session.hold_on_device(count * image_bytes + spec.device_bytes(machine.device.is_gpu) +
                                 slices.size() * bytes_of<float> + Sharpness::device_bytes(grid_, planes_a_call_));

  job_ = sinogram_job(make_job(scan, settings, {}, some_projections(scan.angles_deg, count)), Product::filtered,
                      {rows_.begin, rows_.size(), 1});
  session.plan(job_);
  Backend& backend = session.backend();
  projections_ = backend.allocate(count * image_bytes);
  session.run_aside(
      job_, {.inspector = [&](View<const float> sinograms, Range rows) {
        backend.map({CopyValues{projections_.view<float>(spec.projections).rows(rows), sinograms.transposed()}});
      }});
  slices_ = backend.allocate(slices.size() * bytes_of<float>);
  projector_ = backend.make_backprojector(spec);
  sharpness_.emplace(backend, grid_, planes_a_call_, radius_, Gradient::squared);
}

Plane FocusMeter::plane_of(const Focus& focus) const {
  const double row = center_row_ + focus.height * Direction::at(focus.roll_deg).cos;
  return {{binned_position(focus.center, bin()), binned_position(row, bin()) - rows_.begin, focus.tilt_deg,
           focus.roll_deg}};
}

std::vector<double> FocusMeter::scores(const std::vector<Focus>& trials) {
  const std::vector<double> angles = job_.angles_deg();
  std::vector<Plane> planes(trials.size());
  std::transform(trials.begin(), trials.end(), planes.begin(), [&](const Focus& focus) { return plane_of(focus); });
  std::vector<double> scores;
  while (scores.size() < planes.size()) {
    session_.observer().throw_if_stopped();
    const Index count = std::min(planes_a_call_, std::ssize(planes) - std::ssize(scores));
    const View<float> slices = slices_.view<float>({count, grid_.rows, grid_.columns});
    projector_->run({projections_.view<float>(projector_->spec().projections), angles, grid_,
                     std::span(planes).subspan(scores.size(), count), slices});
    for (const double score : sharpness_->scores(slices)) scores.push_back(score);
  }
  return scores;
}

}  // namespace hst
