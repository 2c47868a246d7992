#include "engine/survey/beam_course.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "filters/base/quantile.hpp"
#include "filters/base/ranges.hpp"

namespace hst {
namespace {

using Values = std::vector<double>;

template <class Value>
Values for_each_profile(const Profiles& profiles, const Value& value) {
  Values values(profiles.size());
  std::ranges::transform(profiles, values.begin(), value);
  return values;
}

Values steps_of(const Values& values) {
  Values steps(values.size());
  for (std::size_t k = 1; k < values.size(); ++k) steps[k] = values[k] - values[k - 1];
  return steps;
}

double mean_of(const Values& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double rms_about(const Values& values, double middle) {
  return std::sqrt(
      std::accumulate(values.begin(), values.end(), 0.0,
                      [&](double sum, double value) { return sum + (value - middle) * (value - middle); }) /
      static_cast<double>(values.size()));
}

double spread_of(const Values& values) { return rms_about(values, mean_of(values)); }

Values logarithms(Values levels) {
  for (double& level : levels) level = std::log(level);
  return levels;
}

// It stays the same while the whole sample is in view of a steady beam.
double mass_of(const std::vector<float>& profile) { return mean_of(logarithms({profile.begin(), profile.end()})); }

// A change of the beam shows in the whole frame. One that shows at the edges alone is a part of the sample.
bool is_followed(const Profiles& profiles, const Values& levels) {
  const Values air = logarithms(levels), masses = for_each_profile(profiles, mass_of);
  Values rest(air.size());
  std::ranges::transform(masses, air, rest.begin(), std::minus<>());
  return spread_of(air) < std::max(0.005, 2 * noise_in(air)) || spread_of(rest) < 1.5 * spread_of(masses);
}

// The share by which one level lies below another, at its highest and lowest over the scan, beyond what noise explains.
struct Shortfall {
  double most = 0, least = 0;

  Shortfall(const Values& own, const Values& other) {
    Values shares(own.size());
    std::ranges::transform(own, other, shares.begin(),
                           [](double one, double two) { return 2 * (two - one) / (two + one); });
    // Means of a few projections show a faint sample that noise hides in each.
    const Range all{0, std::ssize(shares)};
    const Index together = std::max<Index>(all.size() / 32, 1);
    const double noise = 5 * noise_in(shares) / std::sqrt(together);
    for (Index first = 0; first + together <= all.end; first += together) {
      const double mean = mean_of({shares.begin() + first, shares.begin() + first + together});
      most = std::max(most, mean - noise);
      least = std::min(least, mean + noise);
    }
  }
};

Values level_of_cells(const Profiles& profiles, const std::vector<Index>& cells) {
  return for_each_profile(profiles, [&](const std::vector<float>& profile) {
    double sum = 0;
    for (const Index cell : cells) sum += profile[cell];
    return sum / static_cast<double>(cells.size());
  });
}

// From one edge inwards, the cells that keep level with the outermost. The last may have a trace of the sample.
std::vector<Index> open_cells(const Profiles& profiles, Index edge, Index inwards, double tolerance) {
  std::vector<Index> cells{edge};
  const Values outermost = level_of_cells(profiles, cells);
  for (Index cell = edge + inwards; std::ssize(cells) < std::min<Index>(std::ssize(profiles.front()) / 2, 33);
       cell += inwards) {
    const Shortfall shortfall(level_of_cells(profiles, {cell}), outermost);
    if (std::max(shortfall.most, -shortfall.least) > tolerance) break;
    cells.push_back(cell);
  }
  cells.pop_back();
  return cells;
}

// How much the cells' means differ by chance, as from small errors of the flats.
double scatter_of_cells(const Profiles& profiles) {
  Values means(profiles.front().size()), bends;
  for (const std::vector<float>& profile : profiles)
    for (std::size_t cell = 0; cell < means.size(); ++cell) means[cell] += profile[cell];
  for (std::size_t cell = 2; cell < means.size(); ++cell)
    bends.push_back(std::abs(std::log(means[cell] * means[cell - 2] / (means[cell - 1] * means[cell - 1]))));
  return bends.empty() ? 0 : 1.3 * quantile_of(std::move(bends), 0.25);
}

// Fills a few lost readings from those beside them. Gives whether that was enough.
bool fill_lost(Values& readings) {
  const auto is_lost = [&](Index k) { return !(std::isfinite(readings[k]) && readings[k] > 0); };
  const Range all{0, std::ssize(readings)};
  if (all.empty() || std::ranges::count_if(positions_in(all), is_lost) > all.size() / 10) return false;
  for_each_run(all, is_lost, [&](Range run) {
    const double from = readings[run.begin > 0 ? run.begin - 1 : run.end],
                 to = run.end < all.end ? readings[run.end] : from;
    for (Index k = run.begin; k < run.end; ++k)
      readings[k] = std::lerp(from, to, static_cast<double>(k - run.begin + 1) / static_cast<double>(run.size() + 1));
  });
  return true;
}

}  // namespace

double noise_in(const std::vector<double>& values) {
  Values steps = steps_of(values);
  for (double& step : steps) step = std::abs(step);
  return 1.05 * median_of(std::move(steps));
}

std::vector<double> air_levels(const Profiles& profiles) {
  const Values middle = for_each_profile(profiles, [](const auto& profile) { return median_of(profile); });
  const Values contrasts = for_each_profile(
      profiles, [](const auto& profile) { return 1 - std::ranges::min(profile) / std::ranges::max(profile); });
  // Edges that are never as bright as the flats may be the flanks of a wide sample, so no slope at all is allowed.
  const Values edges =
      for_each_profile(profiles, [](const auto& profile) { return std::max(profile.front(), profile.back()); });
  const double contrast = median_of(contrasts), scatter = 6 * scatter_of_cells(profiles);
  const double tolerance = contrast / (quantile_of(edges, 0.95) > 0.9 ? 200 : 5000) + scatter;
  std::vector<Index> left = open_cells(profiles, 0, 1, tolerance);
  std::vector<Index> right = open_cells(profiles, std::ssize(profiles.front()) - 1, -1, tolerance);
  // An even layer of the sample is level too, but darker than other columns.
  const auto drop_if_darker = [&](std::vector<Index>& cells, const Values& other) {
    if (!cells.empty() && Shortfall(level_of_cells(profiles, cells), other).most > contrast / 20 + scatter)
      cells.clear();
  };
  drop_if_darker(left, middle);
  drop_if_darker(right, middle);
  if (!right.empty()) drop_if_darker(left, level_of_cells(profiles, right));
  if (!left.empty()) drop_if_darker(right, level_of_cells(profiles, left));
  left.insert(left.end(), right.begin(), right.end());
  if (left.empty()) return {};
  Values levels = level_of_cells(profiles, left);
  return is_followed(profiles, levels) ? levels : Values();
}

std::optional<ScanInfo::Monitor> usable_monitor(ScanInfo::Monitor stated, const ScanInfo& scan, InputKind input) {
  Values& readings = stated.projections;
  if (!fill_lost(readings)) return std::nullopt;
  if (input != InputKind::counts) {
    const double first = readings.front();
    for (double& reading : readings) reading /= first;
    stated.flats.clear();
    return stated;
  }
  stated.flats.resize(scan.flat_frames(), NAN);
  Range frames;
  for (const FlatSeries& series : scan.flats) {
    frames = {frames.end, frames.end + series.frames};
    const double nearest = readings[std::clamp<Index>(std::llround(series.position), 0, scan.projections - 1)];
    for (double& reading : std::span(stated.flats).subspan(frames.begin, frames.size())) {
      // A monitor gives a rate or sums over the exposure, and files do not say which.
      const auto distance = [&](double value) { return std::abs(std::log(value / nearest)); };
      if (distance(reading / series.exposure) < distance(reading)) reading /= series.exposure;
      if (!(distance(reading) <= std::log(5))) reading = nearest;
    }
  }
  return stated;
}

bool bears_out(const Profiles& without, const Profiles& with) {
  const Values air_without = logarithms(air_levels(without)), air_with = logarithms(air_levels(with));
  if (!air_without.empty() && !air_with.empty()) return rms_about(air_with, 0) < rms_about(air_without, 0);

  // A sample wider than the view changes the frames too, but slowly. Only a monitor that does far more is refuted.
  const Values before = for_each_profile(without, mass_of), after = for_each_profile(with, mass_of);
  return rms_about(steps_of(after), 0) <= 1.5 * rms_about(steps_of(before), 0) &&
         spread_of(after) <= 2 * spread_of(before);
}

}  // namespace hst
