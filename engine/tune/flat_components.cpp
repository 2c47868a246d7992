#include "engine/tune/flat_components.hpp"

#include <algorithm>

#include "engine/survey/some_rows.hpp"
#include "filters/base/quantile.hpp"
#include "filters/stages/dynamic_flats.hpp"

namespace hst {
namespace {

// More would hardly lower the components' noise.
constexpr Index most_flats_used = 128;

// The mean of the series' beams, at a usual level of 1.
class MeanBeam {
 public:
  MeanBeam(const RawBatch& references, const CellGrid& grid)
      : dark_(references.dark), grid_(grid), columns_(dark_.shape.columns), values_(dark_.shape.size()) {
    for (Index series = 0; series < references.beam.shape.planes; ++series) {
      const std::vector<float> cells = grid.means([&](Index i) { return references.beam.row(series, grid.rows[i]); });
      const float level = std::max(quantile_of(cells, 0.9), FLT_MIN) * static_cast<float>(references.beam.shape.planes);
      const float* beam = references.beam.row(series, 0);
      for (std::size_t i = 0; i < values_.size(); ++i) values_[i] += beam[i] / level;
    }
  }

  const float* row(Index number) const { return &values_[number * columns_]; }

  void subtract_dark(float* flat, Index number) const {
    std::transform(flat, flat + columns_, dark_.row(0, number), flat, std::minus<>());
  }

  // Turns a row of a beam into its shares above the mean's, at this level. A zinger would be in every projection's
  // flat.
  void to_deviations(float* beam, Index number, float level) const {
    const float* mean = row(number);
    for (Index u = 0; u < columns_; ++u) {
      const float share = beam[u] / (level * mean[u]) - 1;
      beam[u] = mean[u] > least_flat_share && std::abs(share) < max_transmission ? share : 0;
    }
    float roughness = 0;
    for (Index u = 1; u < columns_; u += 4) roughness += std::abs(beam[u] - beam[u - 1]);
    const float spike = 6 * roughness / static_cast<float>(ceil_div(columns_, 4));
    for (Index u = 1; u + 1 < columns_; ++u)
      if (beam[u] > std::max(beam[u - 1], beam[u + 1]) + spike) beam[u] = (beam[u - 1] + beam[u + 1]) / 2;
  }

  struct Sketched {
    float level = 0;
    std::vector<float> cells;  // Deviations times the mean, so that dim parts count less.
  };

  // Of a beam in the grid's rows.
  Sketched sketch(std::vector<float> beam) const {
    double sum = 0, mean_sum = 0;
    for (Index i = 0; i < std::ssize(beam); ++i)
      if (const float mean = row(grid_.rows[i / columns_])[i % columns_];
          mean > least_flat_share && is_finite(beam[i]) && !is_marker_as_float(beam[i]))
        sum += beam[i], mean_sum += mean;
    const auto level = static_cast<float>(sum > 0 ? sum / mean_sum : 0);
    return {level, grid_.means([&](Index i) {
              float* pixels = &beam[i * columns_];
              to_deviations(pixels, grid_.rows[i], level);
              std::transform(pixels, pixels + columns_, row(grid_.rows[i]), pixels, std::multiplies<>());
              return pixels;
            })};
  }

  // As the correction fills the projections' bad pixels.
  void fill_bad_pixels(float* values, Index number) const {
    for_each_run(
        {0, columns_}, [mean = row(number)](Index u) { return mean[u] == 0; },
        [&](Range run) {
          if (run.size() == columns_) return;
          const float left = values[run.begin > 0 ? run.begin - 1 : run.end];
          const float right = run.end < columns_ ? values[run.end] : left;
          for (Index u = run.begin; u < run.end; ++u)
            values[u] =
                std::lerp(left, right, static_cast<float>(u - run.begin + 1) / static_cast<float>(run.size() + 1));
        });
  }

 private:
  View<const float> dark_;
  const CellGrid& grid_;
  Index columns_;
  std::vector<float> values_;
};

struct SeenFlat {
  Index frame = 0, series = 0;
  MeanBeam::Sketched sketch;
};

double overlap_of(const std::vector<float>& one, const std::vector<float>& other) {
  return std::transform_reduce(one.begin(), one.end(), other.begin(), 0.0);
}

// Those with a beam.
std::vector<SeenFlat> sketch_flats(const Source& source, const MeanBeam& mean, const CellGrid& grid,
                                   const Probe& probe) {
  const SomeRows some(source, grid.rows);
  const ScanInfo& scan = some.info();
  std::vector<SeenFlat> flats;
  for (const Index frame : spread_over({0, scan.flat_frames()}, most_flats_used)) {
    SeenFlat& flat = flats.emplace_back(SeenFlat{frame});
    for (Index end = 0; (end += scan.flats[flat.series].frames) <= frame;) ++flat.series;
  }
  probe.for_each(std::ssize(flats), scan.rows * scan.columns * bytes_of<float> + scan.bytes_per_reader, [&](Index m) {
    std::vector<float> beam(scan.rows * scan.columns);
    some.read_reference(Reference::flat, flats[m].frame, {0, scan.rows}, beam);
    for (Index i = 0; i < scan.rows; ++i) mean.subtract_dark(&beam[i * scan.columns], grid.rows[i]);
    flats[m].sketch = mean.sketch(std::move(beam));
  });
  const auto brightness = [&](const SeenFlat& flat) { return flat.sketch.level / scan.flats[flat.series].exposure; };
  const double least = brightness(*std::ranges::max_element(flats, {}, brightness)) / 10;
  std::erase_if(flats, [&](const SeenFlat& flat) { return brightness(flat) < least; });
  return flats;
}

// A beam that moves also gains or loses light in the view. This gives that share for each component's weight, as far as
// it stands out from the flicker.
Vector level_changes(const std::vector<SeenFlat>& flats, SmallMatrix weights) {
  const auto centre_by_series = [&](Vector& values) {
    const Vector own = values;
    for (std::size_t m = 0; m < flats.size(); ++m) {
      double sum = 0, count = 0;
      for (std::size_t other = 0; other < flats.size(); ++other)
        if (flats[other].series == flats[m].series) sum += own[other], ++count;
      values[m] -= sum / count;
    }
  };
  Vector levels(flats.size());
  std::ranges::transform(flats, levels.begin(), [](const SeenFlat& flat) { return std::log(flat.sketch.level); });
  centre_by_series(levels);
  std::ranges::for_each(weights, centre_by_series);
  SmallMatrix normal;
  for (const Vector& one : weights) normal.push_back(product_of(weights, one));
  const Vector overlaps = product_of(weights, levels);
  Vector changes = solved(normal, overlaps);
  const Index freedom = std::ssize(flats) - std::ssize(weights) - (flats.back().series - flats.front().series + 1);
  const double flicker =
      freedom < 2 ? INFINITY : (dot_product(levels, levels) - dot_product(changes, overlaps)) / freedom;
  for (std::size_t j = 0; j < changes.size(); ++j)
    if (changes[j] * changes[j] * normal[j][j] <= 9 * flicker) changes[j] = 0;
  return changes;
}

// The sums of the flats' deviations, each with its share in each component.
void sum_deviations(View<float> images, const Source& source, const MeanBeam& mean, const std::vector<SeenFlat>& flats,
                    const SmallMatrix& shares, const Probe& probe, const Machine& machine) {
  const ScanInfo& scan = source.info();
  const Index pixels = scan.rows * scan.columns, frame_bytes = pixels * bytes_of<float> + scan.bytes_per_reader;
  const Index together = std::clamp<Index>(machine.host_bytes / 4 / frame_bytes, 1, machine.threads);
  std::vector<std::vector<float>> frames(together);
  for (Index part = 0; part < ceil_div(std::ssize(flats), together); ++part) {
    const Range some = Range{0, std::ssize(flats)}.piece(part, together);
    probe.for_each(some.size(), frame_bytes, [&](Index i) {
      frames[i].resize(pixels);
      source.read_reference(Reference::flat, flats[some.begin + i].frame, {0, scan.rows}, frames[i]);
    });
    probe.for_each(scan.rows, 1, [&](Index row) {
      for (Index m = some.begin; m < some.end; ++m) {
        float* deviations = &frames[m - some.begin][row * scan.columns];
        mean.subtract_dark(deviations, row);
        mean.to_deviations(deviations, row, flats[m].sketch.level);
        for (Index j = 0; j < images.shape.planes; ++j)
          std::transform(
              deviations, deviations + scan.columns, images.row(j, row), images.row(j, row),
              [share = static_cast<float>(shares[j][m])](float one, float sum) { return sum + share * one; });
      }
    });
  }
}

}  // namespace

FlatComponents find_flat_components(const Source& source, const RawBatch& references, const CellGrid& grid, Index count,
                                    const Probe& probe, const Machine& machine) {
  const ScanInfo& scan = source.info();
  const MeanBeam mean(references, grid);
  const std::vector<SeenFlat> flats = sketch_flats(source, mean, grid, probe);
  const Index used = std::ssize(flats);
  SmallMatrix overlaps(used, Vector(used));
  probe.for_each(used, 1, [&](Index m) {
    for (Index n = 0; n <= m; ++n)
      overlaps[m][n] = overlaps[n][m] = overlap_of(flats[m].sketch.cells, flats[n].sketch.cells);
  });
  // A component is the sum of the flats' deviations by these shares, and a flat's weight is `used` times its share.
  SmallMatrix shares = leading_eigenvectors(overlaps, count);
  Vector energies;
  for (Vector& of_flats : shares) {
    for (double& share : of_flats) share /= std::sqrt(used);
    energies.push_back(dot_product(of_flats, product_of(overlaps, of_flats)));
  }
  const double energy = trace_of(overlaps) / static_cast<double>(used);
  FlatComponents found{.images = std::vector<float>(count * scan.rows * scan.columns),
                       .variation = std::sqrt(energy / static_cast<double>(grid.size())),
                       .explained = energy > 0 ? std::accumulate(energies.begin(), energies.end(), 0.0) / energy : 0};

  for (Index series = 0; series < references.beam.shape.planes; ++series) {
    std::vector<float> beam;
    for (const Index row : grid.rows)
      beam.insert(beam.end(), references.beam.row(series, row), references.beam.row(series, row) + scan.columns);
    const MeanBeam::Sketched own = mean.sketch(std::move(beam));
    Vector with_flats(used);
    std::ranges::transform(flats, with_flats.begin(),
                           [&](const SeenFlat& flat) { return overlap_of(own.cells, flat.sketch.cells); });
    Vector& weights = found.series.emplace_back(product_of(shares, with_flats));
    for (Index j = 0; j < count; ++j) weights[j] = energies[j] > 0 ? weights[j] / energies[j] : 0;
  }

  const View<float> images = dense_view(found.images.data(), {count, scan.rows, scan.columns});
  sum_deviations(images, source, mean, flats, shares, probe, machine);
  // A monitor, or the air, has the last word on the level.
  const Vector changes = scan.monitor.projections.empty() ? level_changes(flats, shares) : Vector(count);
  probe.for_each(count * scan.rows, 1, [&](Index line) {
    float* values = images.row(line / scan.rows, line % scan.rows);
    mean.fill_bad_pixels(values, line % scan.rows);
    const auto change = static_cast<float>(changes[line / scan.rows] / static_cast<double>(used));
    for (Index u = 0; u < scan.columns; ++u) values[u] += change;
  });
  return found;
}

}  // namespace hst
