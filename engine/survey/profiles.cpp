#include "engine/survey/profiles.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "filters/base/quantile.hpp"
#include "filters/base/ranges.hpp"

namespace hst {

Profiles measure_profiles(const Probe& probe, const Source& scan, std::vector<Index> rows, Index most_cells) {
  const Index columns = scan.info().columns, count = scan.info().projections;
  const Index cells = std::clamp<Index>(std::min(columns / 2, std::max<Index>(mib / count, 16)), 1, most_cells);
  Profiles profiles(count, std::vector<float>(cells));
  probe.look_at(scan, positions_in({0, count}), std::move(rows), [&](Index k, View<const float> values) {
    std::vector<float> means(values.shape.rows);
    for (Index cell = 0; cell < cells; ++cell) {
      const Range some{cell * columns / cells, (cell + 1) * columns / cells};
      for (Index row = 0; row < values.shape.rows; ++row)
        means[row] = std::accumulate(values.row(0, row) + some.begin, values.row(0, row) + some.end, 0.0F);
      std::ranges::sort(means);
      profiles[k][cell] =
          std::midpoint(means[(means.size() - 1) / 2], means[means.size() / 2]) / static_cast<float>(some.size());
    }
  });
  return profiles;
}

double contrast_of(std::span<const float> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [&](double sum, float value) { return sum + std::abs(value - mean); }) /
         count;
}

std::vector<double> contrast_by_row(const Probe& probe, const Source& scan, std::vector<Index> rows, double share) {
  const std::vector<Index> projections = spread_over({0, scan.info().projections}, 5);
  std::vector<std::vector<double>> all(rows.size(), std::vector<double>(projections.size()));
  probe.look_at(scan, projections, std::move(rows), [&](Index k, View<const float> values) {
    for (Index row = 0; row < values.shape.rows; ++row)
      all[row][k] = contrast_of({values.row(0, row), values.row(0, row) + values.shape.columns});
  });
  std::vector<double> contrasts(all.size());
  std::ranges::transform(all, contrasts.begin(), [&](const auto& row) { return quantile_of(row, share); });
  return contrasts;
}

std::vector<Index> showing_sample_elsewhere(const Probe& probe, const Source& scan, const std::vector<Index>& rows,
                                            std::vector<Index> projections, double contrast) {
  if (projections.empty()) return {};
  const std::vector<double> usual = contrast_by_row(probe, scan, rows, 0.25);
  const std::vector<Index> all = projections;
  probe.look_at(scan, all, rows, [&](Index k, View<const float> values) {
    for (Index row = 0; row < values.shape.rows; ++row)
      if (contrast_of({values.row(0, row), values.row(0, row) + values.shape.columns}) > contrast + 2 * usual[row])
        return;
    projections[k] = -1;
  });
  std::erase(projections, -1);
  return projections;
}

bool passes_near_edge(const Probe& probe, const Source& scan, std::vector<Index> rows, double center) {
  const Index columns = scan.info().columns, row_count = std::ssize(rows);
  const std::vector<Index> projections = spread_over({0, scan.info().projections}, 48);
  const bool near_is_left = 2 * center < static_cast<double>(columns - 1);
  struct Line {
    double near = 0, far = 0, mean = 0, noise = 0;
  };
  std::vector<Line> lines(projections.size() * row_count);
  probe.look_at(scan, projections, std::move(rows), [&](Index k, View<const float> values) {
    for (Index row = 0; row < row_count; ++row) {
      const auto at = [&](Index from_near_edge) -> double {
        const float value = values(0, row, near_is_left ? from_near_edge : columns - 1 - from_near_edge);
        return probe.input() == InputKind::attenuation ? value : -std::log(value);
      };
      Line& line = lines[k * row_count + row];
      // The least of three columns, so that one faulty column is no sample.
      line = {std::min({at(0), at(1), at(2)}), std::min({at(columns - 1), at(columns - 2), at(columns - 3)}), 0,
              std::abs(at(0) - 2 * at(1) + at(2))};
      for (const Index u : spread_over({0, columns}, 64))
        line.mean += at(u) / static_cast<double>(std::min<Index>(columns, 64));
    }
  });
  const auto all = [&](double Line::*part) {
    std::vector<double> values(lines.size());
    std::ranges::transform(lines, values.begin(), [&](const Line& line) { return line.*part; });
    return values;
  };
  const double near = quantile_of(all(&Line::near), 0.99), far = quantile_of(all(&Line::far), 0.99);
  if (far > std::max(near / 2, 0.1)) return false;  // It passes both, and the values are only relative anyway.
  const double sample = quantile_of(all(&Line::mean), 0.99) - std::min(median_of(all(&Line::far)), far);
  return near - far > std::min(std::abs(sample) / 10, probe.input() == InputKind::attenuation ? INFINITY : 0.03) +
                          2 * median_of(all(&Line::noise));
}

}  // namespace hst
