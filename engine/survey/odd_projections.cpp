#include "engine/survey/odd_projections.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "filters/base/quantile.hpp"
#include "filters/base/ranges.hpp"
#include "filters/geometry/angles.hpp"

namespace hst {
namespace {

// One number for each projection, in the order of the angles.
class Course {
 public:
  template <class Feature>
  Course(const Profiles& profiles, const std::vector<double>& angles_deg, const Feature& feature)
      : order_(positions_in({0, std::ssize(profiles)})), values_(profiles.size()) {
    std::ranges::stable_sort(order_, {}, [&](Index k) { return reduced_angle(angles_deg[k] - angles_deg[0], 360); });
    std::ranges::transform(order_, values_.begin(), [&](Index k) { return feature(profiles[k]); });
  }

  double usual() const { return quantile_of(values_, 0.75); }

  // Runs below a share of the scan's usual value, with a sudden fall on either side.
  void add_outages(double share, std::vector<Index>& found) const {
    const double limit = share * quantile_of(values_, 0.9);
    for_each_run(
        all(), [&](Index i) { return values_[i] < limit; },
        [&](Range run) {
          // The shutter may have closed in the middle of the frame beside the run.
          const auto is_partial = [&](Index i, Index step) { return at(i) < 0.8 * at(i + step); };
          const Range with_partial{run.begin - (is_partial(run.begin - 1, -1) ? 1 : 0),
                                   run.end + (is_partial(run.end, 1) ? 1 : 0)};
          const Index second = std::min<Index>(run.size() - 1, 1);
          if (falls(with_partial.begin - 1, -1, run.begin + second, 5) ||
              falls(with_partial.end, 1, run.end - 1 - second, 5))
            add(with_partial, found);
        });
  }

  // Runs of any length below a share of the scan's usual value, which come and go from one projection to the next.
  // `is_leaving(projection)` says whether the sample is about to leave the view there.
  template <class Leaving>
  void add_absences(double share, const Leaving& is_leaving, std::vector<Index>& found) const {
    const double limit = share * usual();
    const auto is_low = [&](Index i) { return at(i) < limit; };
    const auto is_sudden = [&](Index outside, Index outwards, Index inside) {
      if (!all().contains(outside)) return true;
      Index next = outside + outwards;
      while (is_low(next)) next += outwards;
      return !(std::abs(at(outside) - at(next)) > 0.15 * at(outside)) && share * at(outside) > at(inside) &&
             !is_leaving(order_[outside]);
    };
    for_each_run(all(), is_low, [&](Range run) {
      if (is_sudden(run.begin - 1, -1, run.begin) && is_sudden(run.end, 1, run.end - 1)) add(run, found);
    });
  }

  // Short runs below a share of the values about them, with a sudden fall on each side.
  void add_dips(double share, std::vector<Index>& found) const {
    const Index longest = std::clamp<Index>(all().size() / 10, 1, 20);
    const std::vector<double> usual = running_median(values_, 2 * longest + 2);
    for_each_run(
        all(), [&](Index i) { return values_[i] < share * usual[i]; },
        [&](Range run) {
          if (run.size() <= longest && (run.begin < 2 || falls(run.begin - 1, -1, run.begin, 0.9 / share)) &&
              (run.end > all().end - 2 || falls(run.end, 1, run.end - 1, 0.9 / share)))
            add(run, found);
        });
  }

 private:
  Range all() const { return {0, std::ssize(values_)}; }
  double at(Index i) const { return all().contains(i) ? values_[i] : NAN; }

  // From a steady value outside to one inside that is this many times smaller.
  bool falls(Index outside, Index outwards, Index inside, double ratio) const {
    return std::abs(at(outside) - at(outside + outwards)) < 0.15 * at(outside) && at(outside) > ratio * at(inside);
  }
  void add(Range run, std::vector<Index>& found) const {
    found.insert(found.end(), order_.begin() + run.begin, order_.begin() + run.end);
  }

  std::vector<Index> order_;
  std::vector<double> values_;
};

// Where the sample is thinnest.
double brightness_of(const std::vector<float>& profile) { return quantile_of(profile, 0.9); }

// Whether what stands out most lies in an outer eighth.
bool is_at_edge(const std::vector<float>& profile) {
  const float usual = median_of(profile);
  const Index place =
      std::ranges::max_element(profile, {}, [&](float value) { return std::abs(value - usual); }) - profile.begin();
  return !Range{0, std::ssize(profile)}.widened(-std::ssize(profile) / 8).contains(place);
}

std::vector<Index> sorted_once(std::vector<Index> positions) {
  std::ranges::sort(positions);
  positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  return positions;
}

}  // namespace

std::vector<Index> find_beamless(const Profiles& profiles, const std::vector<double>& angles_deg) {
  std::vector<Index> found;
  Course(profiles, angles_deg, brightness_of).add_outages(0.15, found);
  return sorted_once(std::move(found));
}

std::vector<Index> find_blank(const Profiles& profiles, const std::vector<double>& angles_deg, InputKind input,
                              bool is_helix, const JumpTest& moved) {
  std::vector<Index> found;
  const Course contrast(profiles, angles_deg, contrast_of);
  contrast.add_dips(0.2, found);
  if (!is_helix)
    contrast.add_absences(
        0.2, [&](Index k) { return is_at_edge(profiles[k]); }, found);
  found = sorted_once(std::move(found));
  for (const Index position : moved(found, contrast.usual() / 2)) std::erase(found, position);
  if (input != InputKind::attenuation) {
    Course(profiles, angles_deg, brightness_of).add_dips(0.7, found);
    Course(profiles, angles_deg, [](const auto& profile) { return 1 / brightness_of(profile); }).add_dips(0.7, found);
    // A frame that was cut short is dark in part.
    Course(profiles, angles_deg, [](const auto& profile) { return quantile_of(profile, 0.15); }).add_dips(0.02, found);
  }
  return sorted_once(std::move(found));
}

}  // namespace hst
