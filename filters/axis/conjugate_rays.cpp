#include "filters/axis/conjugate_rays.hpp"

#include <algorithm>
#include <numeric>

#include "filters/axis/smoothing.hpp"

namespace hst {

struct ConjugateRays::Sums {
  double products = 0, squares = 0, samples = 0;
};

// One end of a ray, in views, cells and lines. The last two are for the line through the centre row.
struct ConjugateRays::End {
  Index view, next_view;
  float later;
  double cell, cell_a_row, line, line_a_row;
};

ConjugateRays::ConjugateRays(const EvenLines& lines, Index cells_together, ThreadPool& threads) : lines_(lines) {
  const Shape shape{lines.values.shape.planes, lines.values.shape.rows, lines.values.shape.columns / cells_together};
  const Smoother smooth(1);
  values_.resize(shape.size());
  std::vector<double> energies(shape.planes * shape.rows);
  threads.for_each(std::ssize(energies), [&](Index i, int) {
    const float* from = lines.values.row(i / shape.rows, i % shape.rows);
    const std::span<float> row = std::span(values_).subspan(i * shape.columns, shape.columns);
    for (Index cell = 0; cell < shape.columns; ++cell, from += cells_together)
      row[cell] = std::accumulate(from, from + cells_together, 0.0F);
    std::ranges::copy(smooth(row), row.begin());
    double energy = 0;
    for (Index cell = 1; cell < shape.columns; ++cell)
      energy += std::pow(static_cast<double>(row[cell] - row[cell - 1]), 2);
    energies[i] = energy;
  });
  energy_ = std::accumulate(energies.begin(), energies.end(), 0.0) / static_cast<double>(shape.size());
  lines_.values = dense_view<const float>(values_.data(), shape);
  lines_.columns_a_cell *= static_cast<double>(cells_together);
}

inline bool ConjugateRays::sample(const End& end, double along, float& value) const {
  const Shape shape = lines_.values.shape;
  const double cell = end.cell + along * end.cell_a_row,
               line = shape.planes == 1 ? 0 : end.line + along * end.line_a_row;
  // The smoothing has made up what lies beyond the edges.
  if (cell < 1 || cell >= shape.columns - 2.0 || line < -0.25 || line > shape.planes - 0.75) return false;
  const auto left = static_cast<Index>(cell), upper = static_cast<Index>(line),
             lower = std::min(upper + 1, shape.planes - 1);
  const auto right_share = static_cast<float>(cell - static_cast<double>(left)),
             lower_share = static_cast<float>(std::max(line - static_cast<double>(upper), 0.0));
  const auto in_line = [&](Index number) {
    const auto in_view = [&](Index view) {
      const float* pair = lines_.values.row(number, view) + left;
      return pair[0] + right_share * (pair[1] - pair[0]);
    };
    return (1 - end.later) * in_view(end.view) + end.later * in_view(end.next_view);
  };
  value = lower_share == 0 ? in_line(upper) : (1 - lower_share) * in_line(upper) + lower_share * in_line(lower);
  return true;
}

// The parallel rays of one direction, which counts in views. `fans` has their angles to the central ray, in turns.
ConjugateRays::Sums ConjugateRays::sums_at(const Axis& axis, const std::vector<double>& fans, Index direction) const {
  const Shape shape = lines_.values.shape;
  const Direction roll = Direction::at(axis.roll_deg);
  const double width = lines_.columns_a_cell, views_a_turn = 360 / lines_.step_deg;
  const auto place = [&](End& end, double at, double p, double q) {
    if (lines_.is_closed) at += at < 0 ? shape.rows : at >= shape.rows ? -shape.rows : 0;
    const auto whole = static_cast<Index>(at);
    end = {whole,
           whole + 1 < shape.rows ? whole + 1 : 0,
           static_cast<float>(at - static_cast<double>(whole)),
           (axis.center + p * roll.cos - q * roll.sin + 0.5) / width - 0.5,
           -roll.sin / width,
           (axis.center_row + p * roll.sin + q * roll.cos - lines_.first_row) / lines_.rows_a_line,
           roll.cos / lines_.rows_a_line};
    return at >= 0 && at < shape.rows - (lines_.is_closed ? 0 : 1 - 1e-9);
  };
  // Noise is smoothest halfway between two samples, which must favour no axis: each direction has phases of its own.
  const auto phase_by = [&](double step) {
    return std::fmod(step * static_cast<double>(direction + 10 * shape.rows), 1.0);
  };
  const double phase = phase_by(0.819173), view = static_cast<double>(direction) + phase_by(0.671044);
  const double first_line = shape.planes > 1 ? phase_by(0.549700) : 0;
  const Index reach = std::ssize(fans) / 2;
  std::vector<std::pair<float, float>> before(shape.planes, {NAN, NAN});
  Sums sums;
  for (Index j = 0; j + 1 < std::ssize(fans); ++j) {
    const double p = (static_cast<double>(j - reach) + phase) * width, fan = fans[j] + phase * (fans[j + 1] - fans[j]);
    // The two rays cross halfway through the sample.
    const double apart = axis.pitch * (0.5 - 2 * fan) * (1 + std::pow(p * axis.vergence, 2));
    End first{}, second{};
    const bool is_scanned = place(first, view + fan * views_a_turn, p, -apart / 2) &&
                            place(second, view + (0.5 - fan) * views_a_turn, -p, apart / 2);
    for (Index line = 0; line < shape.planes; ++line) {
      const double along =
          lines_.first_row + (first_line + static_cast<double>(line)) * lines_.rows_a_line - axis.center_row;
      std::pair<float, float> now;
      if (!is_scanned || !sample(first, along, now.first) || !sample(second, along, now.second)) now = {NAN, NAN};
      const double one = now.first - before[line].first, other = now.second - before[line].second;
      before[line] = now;
      if (!std::isnan(one))
        sums = {sums.products + 2 * one * other, sums.squares + one * one + other * other, sums.samples + 1};
    }
  }
  return sums;
}

RayMatch ConjugateRays::match(const Axis& axis, ThreadPool& threads) const {
  const Index views = lines_.values.shape.rows;
  const double center = (axis.center + 0.5) / cell_width() - 0.5, views_a_turn = 360 / lines_.step_deg;
  const auto reach = static_cast<Index>(std::max(std::min(center, cells() - 1 - center), 0.0)) + 1;
  std::vector<double> fans(2 * reach + 1);
  for (Index j = -reach; j <= reach; ++j)
    fans[j + reach] = std::atan(static_cast<double>(j) * cell_width() * axis.vergence) / (2 * std::numbers::pi);
  const auto lead = static_cast<Index>(std::abs(fans[0]) * views_a_turn);
  const Range directions = lines_.is_closed ? Range{0, (views + 1) / 2}
                                            : Range{0, views - static_cast<Index>(views_a_turn / 2)}.widened(lead);
  // Wide cells change slowly with the angle.
  const Index stride = directions.size() / (4 * cells()) + 1;
  std::vector<Sums> all(std::max<Index>(directions.size(), 0) / stride);
  threads.for_each(std::ssize(all), [&](Index i, int) { all[i] = sums_at(axis, fans, directions.begin + i * stride); });
  Sums total;
  for (const Sums& sums : all)
    total = {total.products + sums.products, total.squares + sums.squares, total.samples + sums.samples};
  // Mere air matches air.
  const double least = 0.05 * energy_ * total.samples;
  return {total.squares > 0 ? total.products / std::max(total.squares, least) : 0, total.samples};
}

}  // namespace hst
