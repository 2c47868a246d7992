#include "filters/motion/shift_series.hpp"

#include <algorithm>

#include "filters/geometry/axis.hpp"

namespace hst {
namespace {

double inner_product(std::span<const Shift> one, std::span<const Shift> other) {
  double sum = 0;
  for (std::size_t k = 0; k < one.size(); ++k) sum += one[k].column * other[k].column + one[k].row * other[k].row;
  return sum;
}

// The factors by which the parts add up to the target most nearly. Of parts that are alike, the earlier is used.
std::vector<double> nearest_mix(std::vector<std::vector<Shift>> parts, std::span<const Shift> target) {
  const Index count = std::ssize(parts);
  std::vector<double> factors(count), shares(count * count);
  for (Index i = 0; i < count; ++i) {
    const double before = inner_product(parts[i], parts[i]);
    for (Index j = 0; j < i; ++j) {
      const double size = inner_product(parts[j], parts[j]);
      add_times(parts[i], -(shares[j * count + i] = size > 0 ? inner_product(parts[i], parts[j]) / size : 0), parts[j]);
    }
    const double own = inner_product(parts[i], parts[i]);
    if (own > 1e-6 * before)
      factors[i] = inner_product(parts[i], target) / own;
    else
      std::ranges::fill(parts[i], Shift{});
  }
  for (Index i = count - 1; i >= 0; --i)
    for (Index j = i + 1; j < count; ++j) factors[i] -= shares[i * count + j] * factors[j];
  return factors;
}

}  // namespace

Shift rms_of(std::span<const Shift> shifts) {
  Shift sum;
  for (const Shift& shift : shifts) sum = {sum.column + shift.column * shift.column, sum.row + shift.row * shift.row};
  const auto count = static_cast<double>(shifts.size());
  return {std::sqrt(sum.column / count), std::sqrt(sum.row / count)};
}

Shift largest_of(std::span<const Shift> shifts) {
  Shift most;
  for (const Shift& shift : shifts)
    most = {std::max(most.column, std::abs(shift.column)), std::max(most.row, std::abs(shift.row))};
  return most;
}

std::vector<Shift> scaled(std::vector<Shift> shifts, const Shift& by) {
  for (Shift& shift : shifts) shift = {shift.column * by.column, shift.row * by.row};
  return shifts;
}

void add_times(std::span<Shift> to, double factor, std::span<const Shift> more) {
  for (std::size_t k = 0; k < to.size(); ++k)
    to[k] = {to[k].column + factor * more[k].column, to[k].row + factor * more[k].row};
}

std::vector<Shift> difference(std::vector<Shift> shifts, std::span<const Shift> less) {
  add_times(shifts, -1, less);
  return shifts;
}

Gauge::Gauge(std::span<const double> angles_deg, double tilt_deg) : moves_(4) {
  const double lean = Direction::at(tilt_deg).sin;
  for (const double angle : angles_deg) {
    const Direction view = Direction::at(angle);
    moves_[0].push_back({1, 0});
    moves_[1].push_back({view.cos, -view.sin * lean});
    moves_[2].push_back({view.sin, view.cos * lean});
    moves_[3].push_back({0, 1});
  }
}

double Gauge::remove(std::span<Shift> shifts) const {
  const std::vector<double> factors = nearest_mix(moves_, shifts);
  for (std::size_t i = 0; i < moves_.size(); ++i) add_times(shifts, -factors[i], moves_[i]);
  return factors[0];
}

void Gauge::remove_sample_move(std::span<Shift> shifts) const { add_times(shifts, remove(shifts), moves_[0]); }

std::vector<Shift> ShiftStepper::next(const std::vector<Shift>& shifts, const std::vector<Shift>& steps) {
  constexpr std::size_t memory = 12;
  // While steps are large or grow, they are no linear function of the shifts.
  const double size = inner_product(steps, steps);
  if (!steps_.empty()) {
    const double last = inner_product(steps_.front(), steps_.front());
    if (size > 4 * last || last > 0.1 * static_cast<double>(steps.size())) steps_.clear();
  }
  steps_.insert(steps_.begin(), steps);
  add_times(*ends_.insert(ends_.begin(), shifts), 1, steps);
  steps_.resize(std::min(steps_.size(), memory));
  ends_.resize(steps_.size());

  std::vector<std::vector<Shift>> changes(steps_.begin() + 1, steps_.end());
  for (std::vector<Shift>& change : changes) add_times(change, -1, steps);
  const std::vector<double> factors = nearest_mix(changes, steps);
  std::vector<Shift> leap(shifts.size());
  for (std::size_t i = 0; i < factors.size(); ++i) {
    add_times(leap, factors[i], ends_[0]);
    add_times(leap, -factors[i], ends_[i + 1]);
  }
  std::vector<Shift> ahead = ends_[0];
  const Shift most = largest_of(leap);
  add_times(ahead, 1 / std::max({most.column, most.row, 1.0}), leap);
  return ahead;
}

}  // namespace hst
