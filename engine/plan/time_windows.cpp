#include "engine/plan/time_windows.hpp"

#include <algorithm>

#include "engine/settings/values.hpp"
#include "filters/base/quantile.hpp"
#include "hst/error.hpp"

namespace hst {
namespace {

constexpr Index most_volumes = 100'000;

std::vector<double> steps_between(std::span<const double> angles_deg) {
  std::vector<double> steps;
  for (Index k = 1; k < std::ssize(angles_deg); ++k)
    steps.push_back(std::abs(std::remainder(angles_deg[k] - angles_deg[k - 1], 360)));
  return steps;
}

// Exposures at one angle make no step.
double usual_step(std::vector<double> steps) {
  std::erase_if(steps, [](double step) { return step < 1e-6; });
  return steps.empty() ? 0 : median_of(std::move(steps));
}

// Of values at the projections, for a place on the way.
double value_at(double degrees, const std::vector<double>& travelled, const std::vector<double>& values) {
  const Index next =
      std::clamp<Index>(std::ranges::upper_bound(travelled, degrees) - travelled.begin(), 1, std::ssize(travelled) - 1);
  const double gap = travelled[next] - travelled[next - 1];
  return std::lerp(values[next - 1], values[next], gap > 0 ? (degrees - travelled[next - 1]) / gap : 0);
}

}  // namespace

std::vector<double> degrees_travelled(std::span<const double> angles_deg) {
  const std::vector<double> steps = steps_between(angles_deg);
  const double usual = usual_step(steps);
  std::vector<double> travelled(1);
  // A stage that goes back to its start after each half turn has gone on by a step.
  for (const double step : steps) travelled.push_back(travelled.back() + (step > 150 && usual < 30 ? usual : step));
  return travelled;
}

SeriesWindows windows_of(const ScanInfo& stored, const Settings& settings) {
  const auto [window, advance] = settings.series.value();
  const SliceChoice choice = settings.projections.value_or(SliceChoice{});
  const Range chosen{choice.begin, choice.end.value_or(stored.projections)};
  const auto chosen_of = [&](const std::vector<double>& all) {
    return std::vector(all.begin() + chosen.begin, all.begin() + chosen.end);
  };
  std::vector<double> angles = chosen_of(stored.angles_deg);
  const std::vector<double> travelled = degrees_travelled(angles);
  const double step = usual_step(steps_between(angles)), length = travelled.back() + step;
  const std::string flag = "--series " + to_text(*settings.series);
  if (window > length + step / 2)
    throw UsageError(concat(flag, " has a window longer than the scan: ", stored.name, " turns by ",
                            rounded_text(length, 1), " degrees"));
  if (window < std::max(10.0, 2 * step))
    throw UsageError(concat(flag, " has a window too short to reconstruct; it is in degrees, and mostly 180 or 360"));
  if (advance < step / 2)
    throw UsageError(
        concat(flag, " would repeat its volumes: the projections are ", rounded_text(step, 4), " degrees apart"));
  const auto count = static_cast<Index>((length + step / 2 - window) / advance) + 1;
  if (count > most_volumes) throw UsageError(concat(flag, " gives ", count, " volumes; the limit is ", most_volumes));

  for (std::size_t k = 1; k < angles.size(); ++k)
    angles[k] = angles[k - 1] + std::remainder(angles[k] - angles[k - 1], 360);
  const std::vector<double> times = stored.times_s.empty() ? stored.times_s : chosen_of(stored.times_s);
  const auto first_from = [&](double degrees) {
    return chosen.begin + (std::ranges::lower_bound(travelled, degrees - step / 2) - travelled.begin());
  };
  SeriesWindows windows;
  for (Index volume = 0; volume < count; ++volume) {
    const double start = static_cast<double>(volume) * advance;
    windows.numbers.push_back({first_from(start), first_from(start + window)});
    const auto tidy = [](double value) { return std::round(value * 1e6) / 1e6; };
    windows.axis.angles_deg.push_back(tidy(value_at(start + window / 2, travelled, angles)));
    if (!times.empty())
      windows.axis.times_s.push_back(tidy(value_at(start + window / 2, travelled, times) - stored.times_s.front()));
  }
  return windows;
}

Range projections_numbered(const ScanInfo& scan, Range numbers) {
  if (scan.numbers.empty()) return numbers;
  const auto place = [&](Index number) {
    return std::ranges::lower_bound(scan.numbers, number) - scan.numbers.begin();
  };
  return {place(numbers.begin), place(numbers.end)};
}

}  // namespace hst
