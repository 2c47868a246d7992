#include "engine/motion/changing_sample.hpp"

#include <algorithm>

#include "engine/plan/beam_path.hpp"
#include "engine/plan/time_windows.hpp"
#include "filters/base/quantile.hpp"
#include "filters/base/ranges.hpp"

namespace hst {
namespace {

// The beam may have changed, so a common offset is no difference.
double difference_of(const std::vector<float>& one, const std::vector<float>& other) {
  std::vector<float> differences(one.size());
  std::ranges::transform(one, other, differences.begin(), std::minus());
  return contrast_of(differences);
}

}  // namespace

void tell_of_changing_sample(const FrameSurvey& survey, const Settings& settings, const Observer& observer) {
  const ScanInfo& scan = survey.scan().info();
  const Profiles& profiles = survey.profiles();
  if (settings.series || profiles.empty() || pitch_of(scan, settings) != 0 ||
      (settings.shifts && !settings.shifts->values.empty()))
    return;
  const std::vector<double> travelled = degrees_travelled(scan.angles_deg);
  const double step = travelled.back() / static_cast<double>(scan.projections);
  if (travelled.back() < 450 || step > 10) return;

  const auto nearest = [&](double degrees) {
    return std::min<Index>(std::ranges::lower_bound(travelled, degrees - step / 2) - travelled.begin(),
                           scan.projections - 1);
  };
  const double last_turn = std::floor((travelled.back() - 90) / 360);
  for (const double turn : {last_turn, std::ceil(last_turn / 2)}) {
    std::vector<double> excess;
    for (const Index k : spread_over({0, nearest(90)}, 32)) {
      const Index later = nearest(travelled[k] + 360 * turn);
      if (std::abs(std::remainder(scan.angles_deg[later] - scan.angles_deg[k], 360)) > step) continue;
      excess.push_back(difference_of(profiles[k], profiles[later]) - 1.5 * difference_of(profiles[k], profiles[k + 1]) -
                       0.03 * contrast_of(profiles[k]));
    }
    if (!excess.empty() && median_of(excess) > 0)
      return observer.note(
          "the turns of this scan differ, so the volume is their blur; --series 180 gives one for each half turn");
  }
}

}  // namespace hst
