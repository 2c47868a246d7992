#include "engine/survey/look_at_sample.hpp"

#include <algorithm>

#include "engine/survey/profiles.hpp"
#include "filters/base/quantile.hpp"
#include "filters/base/ranges.hpp"

namespace hst {
namespace {

// One row of one projection.
struct SeenLine {
  double peak = 0, noise = 0, left = 0, right = 0, contrast = 0;
  double above = 0, below = 0;  // The sums of what stands out of the noise.
};

SeenLine see_line(std::vector<float> values, bool is_attenuation) {
  if (!is_attenuation) std::ranges::transform(values, values.begin(), [](float value) { return -std::log(value); });
  const Index columns = std::ssize(values);
  const auto at = [&](Index u) { return values[std::clamp<Index>(u, 0, columns - 1)]; };
  // Of three columns, so that one faulty column is no sample.
  const auto least_near = [&](Index u) -> double {
    return std::min({std::abs(at(u - 1)), std::abs(at(u)), std::abs(at(u + 1))});
  };
  const auto noise_factor = [&](Index u) { return is_attenuation ? 1 : std::exp(at(u) / 2); };
  SeenLine line{.left = least_near(1), .right = least_near(columns - 2), .contrast = contrast_of(values)};
  std::vector<float> bends(columns);
  for (Index u = 0; u < columns; ++u) bends[u] = std::abs(at(u - 1) - 2 * at(u) + at(u + 1)) / noise_factor(u);
  line.noise = median_of(std::move(bends)) / (0.6745 * std::sqrt(6.0));
  for (Index u = 0; u < columns; ++u) {
    line.peak = std::max(line.peak, least_near(u));
    (at(u) > 0 ? line.above : line.below) += std::max(std::abs(at(u)) - 3 * line.noise * noise_factor(u), 0.0);
  }
  return line;
}

double usual_beam(const Probe& probe, const Source& scan) {
  std::vector<float> stretches;
  for (const std::vector<float>& row : probe.beam_map(scan)) stretches.insert(stretches.end(), row.begin(), row.end());
  const double most = quantile_of(stretches, 0.999);
  std::erase_if(stretches, [&](float beam) { return beam < most / 20; });
  const double exposure = probe.input() == InputKind::counts ? scan.info().flats.front().exposure : 1;
  return most > 0 ? quantile_of(std::move(stretches), 0.8) / exposure : 1;
}

}  // namespace

SampleLook look_at_sample(const Probe& probe, const Source& scan, const std::vector<Index>& rows) {
  const std::vector<Index> projections = spread_over({0, scan.info().projections}, 24);
  const Index row_count = std::ssize(rows);
  std::vector<SeenLine> lines(projections.size() * row_count);
  probe.look_at(scan, projections, rows, [&](Index k, View<const float> values) {
    for (Index row = 0; row < row_count; ++row)
      lines[k * row_count + row] = see_line({values.row(0, row), values.row(0, row) + values.shape.columns},
                                            probe.input() == InputKind::attenuation);
  });
  const auto all = [&](double SeenLine::*part) {
    std::vector<double> values(lines.size());
    std::ranges::transform(lines, values.begin(), [&](const SeenLine& line) { return line.*part; });
    return values;
  };

  SampleLook look{quantile_of(all(&SeenLine::peak), 0.99), median_of(all(&SeenLine::noise)), usual_beam(probe, scan)};
  if (look.peak == 0) look.peak = std::ranges::max(all(&SeenLine::contrast));
  if (look.peak < 1e-30) look.peak = 1;
  const double shows = 0.03 * look.peak + 2 * look.noise;
  look.passes_left = quantile_of(all(&SeenLine::left), 0.98) > shows;
  look.passes_right = quantile_of(all(&SeenLine::right), 0.98) > shows;
  look.rows = rows;
  look.contrasts.resize(rows.size());
  double above = 0, below = 0;
  for (Index i = 0; i < std::ssize(lines); ++i) {
    const SeenLine& line = lines[i];
    const Index row = i % row_count;
    above += line.above;
    below += line.below;
    look.contrasts[row] += std::max(line.contrast - line.noise, 0.0);
    if ((row == 0 || row == row_count - 1) && line.peak > shows + 2 * line.noise) look.passes_an_end = true;
  }
  look.has_negative_values = below > above / 10 && below > 1e-3 * look.peak * static_cast<double>(lines.size());
  return look;
}

}  // namespace hst
