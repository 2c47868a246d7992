#include "filters/solve/total_variation.hpp"

#include <algorithm>
#include <numeric>

#include "filters/base/ranges.hpp"
#include "filters/solve/variation_ops.hpp"

namespace hst {
namespace {

// The method converges if its steps' shares add up to less than 4/3.
constexpr double data_share = 0.55, slack_share = 0.15, variation_share = 0.5;
constexpr double gradient_norm_squared = 12;

// The volume's step times the strength and the side. A quarter or four times this takes twice the iterations.
constexpr double step_balance = 0.03, least_strength_for_steps = 0.002;

constexpr int lanczos_steps = 12;

RampSpec ramp_for(const Arena& arena, const PairSpec& pair, Window window, Padding padding) {
  const Shape shape = pair.projections();
  return {{shape.rows, shape.planes, shape.columns},
          window,
          1,
          padding,
          FftLayout::interleaved,
          arena.machine().tile_bytes(RampFilter::gpu_tile_bytes)};
}

// Of a symmetric tridiagonal matrix, by bisection: above it, every pivot is negative.
double largest_of_tridiagonal(const std::vector<double>& diagonal, const std::vector<double>& beside_squared) {
  double low = 0, high = std::ranges::max(diagonal) + 2 * std::sqrt(std::ranges::max(beside_squared));
  for (int round = 0; round < 40; ++round) {
    const double middle = std::midpoint(low, high);
    double pivot = -1;
    for (std::size_t i = 0; i < diagonal.size() && pivot < 0; ++i)
      pivot = diagonal[i] - middle - beside_squared[i] / pivot;
    (pivot < 0 ? high : low) = middle;
  }
  return high;
}

}  // namespace

TotalVariation::TotalVariation(Arena& arena, const SolverSpec& spec)
    : Solver(arena, spec, 5, 6),
      start_filter_(arena, ramp_for(arena, spec.pair, Window::hann, Padding::edge)),
      dual_filter_(arena, ramp_for(arena, spec.pair, Window::ramp, Padding::zero)),
      column_weights_(arena.upload<float>(spec.pair.detector.columns,
                                          [&] {
                                            return spec.column_weights.empty()
                                                       ? std::vector<float>(spec.pair.detector.columns, 1)
                                                       : spec.column_weights;
                                          })),
      by_view_(arena.take<float>(3 * spec.pair.geometry.count())),
      strength_(spec.strength) {}

void TotalVariation::try_strength(double strength, std::vector<Index> held_out, Index run_planes) {
  strength_ = strength;
  held_out_ = std::move(held_out);
  run_planes_ = run_planes;
}

double TotalVariation::held_out_misfit() const {
  const Factor held{.each = by_view_.data + 2 * spec().pair.geometry.count(), .by_row = 1};
  const View<float> misfit = gap(steps_taken()), filtered = gap(steps_taken() + 1);
  work().set(misfit, WhereLit{}, held, misfit, weights());
  work().set(filtered, Scaled{}, {}, misfit);
  dual_filter_.set_response(ramp_response(fast_fft_length(2 * filtered.shape.columns), Window::ramp, 1));
  dual_filter_.apply(filtered);
  const std::vector<double> rows = work().sums(Product{}, {}, misfit, filtered);
  return std::accumulate(rows.begin(), rows.end(), 0.0);
}

void TotalVariation::upload_view_weights() {
  const PairSpec& pair = spec().pair;
  const std::span<const double> angles = pair.geometry.angles_deg();
  const Index count = std::ssize(angles);
  const bool sides_differ = spec().full_turn && (!pair.upright || !spec().column_weights.empty());
  const double pitch = std::abs(pair.detector.axis.pitch);
  const auto weights_of = [&](std::span<const double> some) {
    if (pitch == 0) return angular_weights(some, sides_differ ? 360 : 180).weights;
    // Only the views of a few turns see a voxel.
    const double seeing = std::min(static_cast<double>(pair.detector.rows) / pitch / pair.geometry.turns(), 1.0);
    return std::vector<double>(some.size(), std::numbers::pi / (seeing * static_cast<double>(some.size())));
  };
  const std::vector<double> of_all = weights_of(angles);
  mean_weight_ = std::accumulate(of_all.begin(), of_all.end(), 0.0) / static_cast<double>(count);

  std::vector<float> table(3 * count);
  for (const Index view : held_out_) table[2 * count + view] = 1;
  std::vector<Index> used = positions_in({0, count});
  std::erase_if(used, [&](Index view) { return table[2 * count + view] > 0; });
  std::vector<double> used_angles(used.size());
  std::ranges::transform(used, used_angles.begin(), [&](Index view) { return angles[view]; });
  const std::vector<double> of_used = weights_of(used_angles);
  most_weight_ = 0;
  for (std::size_t i = 0; i < used.size(); ++i) {
    table[used[i]] = static_cast<float>(of_used[i] * std::cos(radians(pair.detector.axis.tilt_deg)));
    // A lone view would hold back all the others.
    table[count + used[i]] = static_cast<float>(std::min(of_all[used[i]] / mean_weight_, 1.5));
    most_weight_ = std::max<double>(most_weight_, table[count + used[i]]);
  }
  work().backend().copy({by_view_.data, table.data(), std::ssize(table) * bytes_of<float>});
  work().backend().wait();
}

// From the frequency on at which neighbouring views no longer overlap, each counts by itself.
std::vector<double> TotalVariation::ramp_up_to_cutoff() const {
  const PairSpec& pair = spec().pair;
  const Direction tilt = Direction::at(pair.detector.axis.tilt_deg);
  const double ray =
      std::min(static_cast<double>(pair.side) / tilt.cos, static_cast<double>(pair.depth) / std::abs(tilt.sin));
  const double views_together = pair.upright && spec().full_turn ? 2 : 1;
  std::vector<double> gains = ramp_response(fast_fft_length(2 * pair.detector.columns), Window::ramp, 1);
  for (double& gain : gains) gain = std::min(gain * mean_weight_, 1 / (ray * views_together));
  return gains;
}

// Of A' F A, where F is the dual's filter, by Lanczos' recurrence. It takes the arrays that the solve has not begun on,
// and of upright ones a single slice.
double TotalVariation::largest_eigenvalue() {
  const auto part = [&](View<float> array) { return spec().pair.upright ? array.planes({0, 1}) : array; };
  View<float> before = part(work().volume(2)), now = part(work().volume(3)), next = part(work().volume(4));
  const View<float> projected = part(gap(0));
  const auto dot = [&](View<const float> one, View<const float> another) {
    return work().dots_by_part(one, another).front();
  };
  dual_filter_.set_response(ramp_up_to_cutoff());
  work().backend().map({Scramble{now}});
  std::vector<double> diagonal, beside_squared;
  for (double size = dot(now, now), size_before = INFINITY; std::ssize(diagonal) < lanczos_steps && size > 1e-20;) {
    work().forward(now, projected);
    dual_filter_.apply(projected, by_view_.data + spec().pair.geometry.count());
    work().adjoint(projected, next);
    diagonal.push_back(dot(now, next) / size);
    beside_squared.push_back(size / size_before);
    work().set(next, PlusScaled{}, {static_cast<float>(-diagonal.back())}, next, now);
    work().set(next, PlusScaled{}, {static_cast<float>(-beside_squared.back())}, next, before);
    before = std::exchange(now, std::exchange(next, before));
    size_before = std::exchange(size, dot(now, now));
  }
  return std::max(largest_of_tridiagonal(diagonal, beside_squared), 0.1);
}

void TotalVariation::prepare() {
  upload_view_weights();
  if (eigenvalue_ == 0) eigenvalue_ = state().memory.empty() ? largest_eigenvalue() : state().memory.front();
  state().memory.assign(1, eigenvalue_);
  const double step =
      step_balance / static_cast<double>(spec().pair.side) / std::max(strength_, least_strength_for_steps);
  std::vector<double> gains = ramp_up_to_cutoff();
  for (double& gain : gains) gain *= data_share / eigenvalue_ / step;
  volume_step_ = static_cast<float>(step);
  slack_step_ = static_cast<float>(slack_share / (most_weight_ * std::ranges::max(gains)));
  for (double& gain : gains) gain /= 1 + most_weight_ * gain;
  dual_filter_.set_response(gains);
}

std::vector<double> TotalVariation::measure(View<const float> volume, View<float> gap) const {
  work().forward(volume, gap);
  work().set(gap, LessBoth{}, {}, gap, data(), slack());
  return work().sums(Misfit{}, {}, gap, slack(), weights());
}

std::vector<double> TotalVariation::begin() {
  prepare();
  for (const View<float>& array : {work().volume(2), work().volume(3), work().volume(4), data_dual(), slack()})
    work().fill(array, 0);
  work().set(gap(0), Product{}, {}, data(), View<const float>{column_weights_.data});
  start_filter_.apply(gap(0), by_view_.data);
  work().adjoint(gap(0), other());
  work().set(solution(), Scaled{least()}, {}, other());
  work().set(other(), Scaled{}, {}, solution());
  std::vector<double> misfits = measure(solution(), gap(0));
  work().set(gap(1), Scaled{}, {}, gap(0));
  return misfits;
}

std::vector<double> TotalVariation::step() {
  Backend& backend = work().backend();
  const View<float> spare = gap(steps_taken() + 1);
  work().set(spare, LessBoth{}, {2}, gap(steps_taken()), spare, data_dual());
  dual_filter_.apply(spare, by_view_.data + spec().pair.geometry.count());
  work().set(data_dual(), PlusScaled{}, {}, data_dual(), spare);
  backend.map({RaiseVariation{variation_dual(), work().volume_stride(), solution(), other(),
                              static_cast<float>(variation_share / gradient_norm_squared / volume_step_),
                              static_cast<float>(strength_), run_planes_}});

  work().adjoint(data_dual(), other());
  backend.map({LowerVariation{other(), solution(), variation_dual(), work().volume_stride(), volume_step_, least()}});
  work().set(slack(), SlackUpdate{}, {slack_step_}, slack(), data_dual(), weights());
  return measure(other(), spare);
}

}  // namespace hst
