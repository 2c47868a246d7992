#include "engine/plan/parts.hpp"

#include <algorithm>

#include "engine/methods/fbp_series.hpp"
#include "engine/plan/time_windows.hpp"
#include "engine/settings/table.hpp"
#include "engine/settings/values.hpp"
#include "filters/base/ranges.hpp"

namespace hst {

double middle_value(const Sweep& sweep) {
  const std::vector<double> values = sweep_values(sweep);
  return values[values.size() / 2];
}

Parts::Parts(ScanInfo scan, Settings settings, Findings findings, const Observer& observer)
    : scan_(std::move(scan)),
      settings_(std::move(settings)),
      findings_(std::move(findings)),
      swept_(settings_.sweep && is_made_of_parts(settings_) ? sweep_values(*settings_.sweep) : std::vector<double>()),
      count_(settings_.series ? std::ssize(findings_.windows->numbers) : std::max<Index>(std::ssize(swept_), 1)),
      leading_(job(settings_.series ? 0 : count_ / 2, findings_, observer)) {
  if (!is_made_of_parts(settings_)) return;
  VolumeInfo& volume = leading_.volume;
  // All slices must be of one size.
  settings_.half_acquisition = volume.settings->half_acquisition;
  volume.shape.planes = count_ * leading_.job.slices.count;
  if (settings_.series) {
    volume.series = findings_.windows->axis;
    check_windows(observer);
    return;
  }
  const Setting& swept = find_setting(name_of(*settings_.sweep));
  swept.set(*volume.settings, swept.get(settings_));
  volume.settings->sweep = settings_.sweep;
  volume.slice_numbers = {0, count_, 1};
  volume.slice_axis.reset();
  volume.sweep = swept_;
}

Range Parts::window_of(Index part) const {
  const Range window = projections_numbered(scan_, findings_.windows->numbers[part]);
  if (window.size() < 2)
    throw UsageError(concat("--series: volume ", part, " of ", scan_.name, " has no projections left"));
  return window;
}

void Parts::check_windows(const Observer& observer) const {
  const auto missing_in = [&](Index part) {
    const Range window = window_of(part);
    return angular_weights(std::span(scan_.angles_deg).subspan(window.begin, window.size()), 180).missing_deg;
  };
  std::vector<Index> gappy;
  const double usual = missing_in(0);
  for (Index part = 1; part < count_; ++part)
    if (missing_in(part) > usual + 1) gappy.push_back(part);
  if (!gappy.empty())
    observer.warn(concat(count_text(std::ssize(gappy), "volume"), " of the series, from number ", gappy.front(),
                         " on, lack a wedge of projections: expect streaks there"));
}

Settings Parts::settings_of(Index part) const {
  return swept_.empty() ? settings_ : with_swept_value(settings_, swept_[part]);
}

VolumeJob Parts::job(Index part, const Findings& findings, const Observer& observer) const {
  if (settings_.series) {
    if (pitch_of(scan_, settings_) != 0)
      throw UsageError("--series is not for a helix, whose turns see different slices; --pitch 0 says that it is none");
    return make_job(scan_, settings_, observer, findings, window_of(part));
  }
  VolumeJob made = make_job(scan_, settings_of(part), observer, findings);
  if (swept_.empty()) return made;
  Steps& slices = made.job.slices;
  if (settings_.slices && slices.count > 1) throw UsageError("--sweep takes one slice: give --slices one number");
  slices = {slices[slices.count / 2], 1, 1};
  return made;
}

std::vector<Index> Parts::some(Index most) const {
  std::vector<Index> parts(std::min(most, count_));
  for (Index i = 1; i < std::ssize(parts); ++i) parts[i] = i * (count_ - 1) / (std::ssize(parts) - 1);
  return parts;
}

std::vector<Index> Parts::largest() const {
  if (!settings_.series) return some(2);
  return {std::ranges::max(positions_in({0, count_}), {}, [&](Index part) { return window_of(part).size(); })};
}

std::optional<Job> Parts::joint_job() const {
  const Job& first = leading_.job;
  if (!settings_.series || count_ == 1 || !leading_.fbp || !first.method->traits().planes_are_rows ||
      first.chain.needs_all_projections())
    return std::nullopt;
  const Range used = span_of(window_of(0), window_of(count_ - 1));
  SeriesSpec spec{leading_.fbp->spec(), first.slices};
  spec.fbp.geometry = {spec.fbp.detector,
                       {first.scan.angles_deg.begin() + used.begin, first.scan.angles_deg.begin() + used.end}};
  const double period = joins_half_turns(settings_.half_acquisition) ? 360 : 180,
               voxel = voxel_length(scan_, settings_);
  for (Index part = 0; part < count_; ++part) spec.windows.push_back(window_of(part).shifted(-used.begin));
  spec.weights_of = [period, voxel](std::span<const double> angles_deg) {
    std::vector<double> weights = angular_weights(angles_deg, period).weights;
    for (double& weight : weights) weight /= voxel;
    return weights;
  };
  Job joint = first;
  joint.projections = positions_in(used);
  joint.method = std::make_shared<FbpSeries>(std::move(spec));
  joint.slices = {0, leading_.volume.shape.planes, 1};
  return joint;
}

}  // namespace hst
