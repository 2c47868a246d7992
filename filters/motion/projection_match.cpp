#include "filters/motion/projection_match.hpp"

#include <algorithm>
#include <numeric>

#include "filters/motion/match_ops.hpp"
#include "filters/stages/cone.hpp"
#include "filters/stages/widening.hpp"

namespace hst {
namespace {

constexpr Index sums_a_view = 6;

double left_of_axis(const Detector& detector) { return detector.axis.center; }
double right_of_axis(const Detector& detector) { return detector.columns - 1 - detector.axis.center; }

float smooth_step(double share) {
  const double inside = clamped(share, 0.0, 1.0);
  return static_cast<float>(inside * inside * (3 - 2 * inside));
}

// The model of a wider sample holds some of what lies outside the view, which would otherwise pull at the shifts.
Detector widened_for(const MatchSpec& spec) {
  if (spec.is_whole && !spec.joins_half_turns) return spec.detector;
  const double left = left_of_axis(spec.detector), right = right_of_axis(spec.detector);
  const double reach = std::max(left, right) * (spec.is_whole ? 1 : 1.5);
  Detector wide = spec.detector;
  wide.axis.center += std::ceil(reach - left);
  wide.columns += std::llround(std::ceil(reach - left) + std::ceil(reach - right));
  return wide;
}

PairSpec pair_for(const MatchSpec& spec, const Detector& wide, const DeviceInfo& device) {
  const bool upright = wide.axis.is_level();
  // The corners stay clear of a source.
  const double radius = std::min(std::max(left_of_axis(wide), right_of_axis(wide)), 0.6 / wide.axis.vergence);
  const Index depth = upright ? wide.rows : spec.depth;
  return {.detector = wide,
          .geometry = {wide, spec.angles_deg},
          .side = static_cast<Index>(2 * radius) + 1,
          .depth = depth,
          .upright = upright,
          .projector = choose_projector(device, {}, upright, depth).projector,
          .matched = false};
}

// Finer detail than the views can resolve together comes back to each from itself alone, and holds it in place.
RampSpec ramp_for(const PairSpec& pair, const Machine& machine) {
  const double views = 180 / typical_step(pair.geometry.angles_deg());
  return {.largest = pair.projections(),
          .window = Window::hann,
          .cutoff = std::clamp(views / static_cast<double>(pair.side), 0.25, 1.0),
          .tile_bytes = machine.tile_bytes(RampFilter::gpu_tile_bytes)};
}

// Those of filtered backprojection, as [view][column].
std::vector<float> ray_weights(const MatchSpec& spec, const Detector& wide) {
  const Axis& axis = wide.axis;
  const std::vector<double>& angles = spec.angles_deg;
  const bool full_turn = is_full_turn(angles), is_short = axis.vergence != 0 && !full_turn;
  const CoveredArc arc = CoveredArc::of(angles);
  std::vector<double> along(angles.size());
  std::ranges::transform(angles, along.begin(), [&](double angle) { return arc.along(angle); });
  const double period = full_turn && (!axis.is_level() || spec.joins_half_turns) ? 360 : 180;
  const AngularWeights by_view = is_short ? weights_along(along, arc.length_deg) : angular_weights(angles, period);

  const double left = left_of_axis(spec.detector), right = right_of_axis(spec.detector);
  const double overlap = std::max(std::min(left, right) - spec.reach.column, 1.0);
  std::vector<float> by_column = spec.joins_half_turns ? overlap_weights(wide, left < right ? overlap : -overlap)
                                                       : std::vector<float>(wide.columns, 1);
  for (int u = 0; u < wide.columns && !spec.is_whole; ++u)
    by_column[u] *= smooth_step((axis.center - std::abs(u - axis.center)) / (axis.center - std::max(left, right)));
  std::vector<float> weights;
  for (Index view = 0; view < std::ssize(angles); ++view) {
    const auto from_start = static_cast<float>(radians(along[view]));
    const ParkerWeights parker{{},
                               &from_start,
                               static_cast<float>(radians(arc.length_deg)),
                               static_cast<float>(axis.center),
                               static_cast<float>(axis.vergence)};
    const auto weight = static_cast<float>(by_view.weights[view] * Direction::at(axis.tilt_deg).cos);
    for (int u = 0; u < wide.columns; ++u)
      weights.push_back(weight * by_column[u] * (is_short ? parker.line(0, 0)(u) : 1));
  }
  return weights;
}

// What the model of a wider sample still lacks pulls to neither side in a window about the axis.
std::vector<float> trusted_columns(const MatchSpec& spec, const Detector& wide) {
  double left = left_of_axis(spec.detector), right = right_of_axis(spec.detector);
  if (!spec.is_whole && !spec.joins_half_turns) left = right = std::min(left, right);
  const double lost = spec.is_whole ? 0 : std::min(spec.reach.column, (left + right) / 4);
  const double taper = spec.is_whole ? 2 : (left + right - 2 * lost) / 3;
  std::vector<float> window(wide.columns);
  for (Index u = 0; u < wide.columns; ++u) {
    const double p = static_cast<double>(u) - wide.axis.center;
    window[u] = smooth_step((std::min(left + p, right - p) - lost) / taper);
  }
  return window;
}

}  // namespace

ProjectionMatch::ProjectionMatch(Arena& arena, const MatchSpec& spec)
    : backend_(arena.backend()),
      spec_(spec),
      wide_(widened_for(spec)),
      added_left_(static_cast<int>(std::lround(wide_.axis.center - spec.detector.axis.center))),
      pair_(arena, pair_for(spec, wide_, arena.machine().device)),
      ramp_(arena, ramp_for(pair_.spec(), arena.machine())) {
  const Index views = std::ssize(spec.angles_deg);
  for (Allocation<float>& array : arrays_) array = arena.take<float>(pair_.spec().projections().size());
  volume_ = arena.take<float>(pair_.spec().volume().size());
  sums_ = arena.take<float>(views * sums_a_view * wide_.columns);
  weights_ = arena.upload<float>(views * wide_.columns, [&] { return ray_weights(spec_, wide_); });
  window_ = arena.upload<float>(wide_.columns, [&] { return trusted_columns(spec_, wide_); });
  in_order_ = arena.upload<std::int32_t>(views, [&] {
    std::vector<std::int32_t> numbers(views);
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  });
  taps_ = arena.take<ShiftTaps>(2 * views);
  totals_ = arena.take<Statistics>(views * sums_a_view);
}

View<float> ProjectionMatch::moved_back(View<const float> views, std::span<const Shift> shifts) const {
  std::vector<ShiftTaps> taps;
  for (const auto direction : {&Shift::row, &Shift::column})
    for (const Shift& shift : shifts) taps.push_back(ShiftTaps::of(shift.*direction));
  backend_->copy({taps_.data, taps.data(), taps_.count * bytes_of<ShiftTaps>});
  backend_->wait();
  const View<float> half_way = arrays_[0].view(views.shape), moved = arrays_[1].view(views.shape);
  backend_->map({ShiftRows{half_way, views, 0, taps_.data, in_order_.data}});
  backend_->map({ShiftColumns{moved, half_way, taps_.data + shifts.size(), in_order_.data}});
  return moved;
}

View<float> ProjectionMatch::filtered(View<const float> views, int added_left, const Allocation<float>& room) const {
  const View<float> result = room.view(pair_.spec().projections());
  backend_->map({WeighViews{result, views, weights_.view({1, result.shape.planes, wide_.columns}), added_left}});
  ramp_.apply(result);
  return result;
}

MatchRound ProjectionMatch::run(View<const float> views, std::span<const Shift> shifts,
                                const std::stop_token& stop) const {
  const View<float> data = filtered(moved_back(views, shifts), added_left_, arrays_[2]);
  const View<float> volume = volume_.view(pair_.spec().volume()), model = arrays_[0].view(data.shape);
  pair_.adjoint(data, volume, stop);
  backend_->map({ConfineSlices{volume, spec_.is_positive ? 0 : -FLT_MAX}});
  pair_.forward(volume, model, stop);
  return steps_from(model, filtered(model, 0, arrays_[1]), data);
}

MatchRound ProjectionMatch::steps_from(View<const float> model, View<const float> filtered_model,
                                       View<const float> data) const {
  const Index views = model.shape.planes, columns = wide_.columns - 2;
  const Index lost = spec_.moves_rows ? 1 + std::min<Index>(std::llround(spec_.reach.row), wide_.rows / 4) : 0;
  const auto inner = [&](View<const float> all) {
    return all.rows(Range{lost, wide_.rows - lost}).columns({1, columns + 1});
  };
  const View<float> sums = sums_.view({views, sums_a_view, columns});
  backend_->map({SumMatch{sums.rows(Steps{0, 2, 3}), columns, inner(model), inner(filtered_model), inner(data),
                          spec_.moves_rows ? model.row_stride : 0, window_.data + 1}});
  backend_->statistics(sums_.view({views * sums_a_view, 1, columns}), totals_.data);
  const std::vector<Statistics> totals = backend_->download(totals_.data, totals_.count);

  MatchRound round;
  for (Index view = 0; view < views; ++view) {
    const auto sum = [&](Index which) { return totals[view * sums_a_view + which].sum; };
    // A direction in which a view shows next to nothing is left alone.
    const double damping = 1e-3 * (sum(0) + sum(2));
    const double uu = sum(0) + damping, uv = sum(1), vv = sum(2) + damping, determinant = uu * vv - uv * uv;
    Shift& step = round.steps.emplace_back();
    if (uu > 0 && determinant > 0)
      step = {clamped((uv * sum(4) - vv * sum(3)) / determinant, -1.0, 1.0),
              clamped((uv * sum(3) - uu * sum(4)) / determinant, -1.0, 1.0)};
    round.misfit += sum(5);
  }
  return round;
}

}  // namespace hst
