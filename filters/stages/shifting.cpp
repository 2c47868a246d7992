#include "filters/stages/shifting.hpp"

#include <algorithm>
#include <numbers>

namespace hst {

ShiftTaps ShiftTaps::of(double shift) {
  constexpr int lobes = count / 2;
  const auto sinc = [](double x) { return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x); };
  ShiftTaps taps{static_cast<int>(std::floor(shift)) + 1 - lobes};
  double weights[count], sum = 0;
  for (int i = 0; i < count; ++i) {
    const double distance = taps.first + i - shift;
    sum += weights[i] = distance != 0 && distance == std::round(distance) ? 0 : sinc(distance) * sinc(distance / lobes);
  }
  for (int i = 0; i < count; ++i) taps.weights[i] = static_cast<float>(weights[i] / sum);
  return taps;
}

Shifting::Shifting(std::vector<double> shifts, double Shift::*direction, Domain domain, Index rows)
    : shifts_(std::move(shifts)),
      moves_rows_(direction == &Shift::row),
      domain_(domain),
      rows_(rows),
      least_(std::ranges::min(shifts_)),
      most_(std::ranges::max(shifts_)) {}

Range Shifting::rows_needed(Range out) const {
  if (!moves_rows_) return out;
  return rows_between(static_cast<double>(out.begin) + least_, static_cast<double>(out.end - 1) + most_,
                      ShiftTaps::count / 2 - 1, rows_);
}

Step Shifting::bind(const StageSizes& /*largest*/, Arena& arena) const {
  const Allocation<const ShiftTaps> table = arena.upload<ShiftTaps>(std::ssize(shifts_), [this] {
    std::vector<ShiftTaps> taps(shifts_.size());
    std::ranges::transform(shifts_, taps.begin(), ShiftTaps::of);
    return taps;
  });
  return [this, taps = table.data](const StageCall& call) {
    if (moves_rows_)
      call.backend.map(
          {ShiftRows{call.out(), call.in, call.out_rows.begin - call.in_rows.begin, taps, call.projections}});
    else
      call.backend.map({ShiftColumns{call.out(), call.in, taps, call.projections}});
    return call.out();
  };
}

}  // namespace hst
