#include "filters/solve/solver.hpp"

#include <numeric>

#include "filters/solve/classic.hpp"
#include "filters/solve/total_variation.hpp"

namespace hst {
namespace {

// A part has converged once an iteration changes it by less than this share.
constexpr double converged_change = 5e-5;
constexpr Index iterations_a_check = 4;

double sum_over(const std::vector<double>& values, Range some) {
  return std::accumulate(values.begin() + some.begin, values.begin() + some.end, 0.0);
}

}  // namespace

void Solver::start(Range counted) {
  const std::vector<double> squares = work_.sums(Misfit{}, {0}, data(), data(), weights());
  state_ = {{sum_over(squares, counted), {}, static_cast<double>(data().planes(counted).shape.size())},
            std::vector<double>(work_.by_part(squares).size(), 1)};
  record(begin(), counted);
}

void Solver::iterate(Range counted) {
  record(step(), counted);
  if (state_.iteration() % iterations_a_check == 0) freeze_what_has_converged();
}

bool Solver::is_done() const {
  return state_.iteration() >= spec_.iterations || std::ranges::count(state_.moving, 1) == 0;
}

// No method leaves more unexplained than its start or an empty volume for long. Rows of mere air may, beside a sample.
void Solver::record(const std::vector<double>& misfits, Range counted) {
  Convergence& convergence = state_.convergence;
  convergence.misfits.push_back(sum_over(misfits, counted));
  const double worst =
      std::max({convergence.data, convergence.misfits.front(), static_cast<double>(data().plane_stride)});
  if (!std::isfinite(sum_over(misfits, {0, std::ssize(misfits)})) || convergence.misfits.back() > 100 * worst)
    throw Error(concat("the solve diverged at iteration ", state_.iteration(),
                       "; check --input and the scale of the frames, or try another --method"));
}

void Solver::freeze_what_has_converged() {
  std::vector<double> changes = work_.sums(SquaredSum{}, {-1}, solution(), other());
  std::vector<double> sizes = work_.sums(SquaredSum{}, {0}, solution(), solution());
  const Range all{0, std::ssize(sizes)};
  const bool as_one = !spec_.pair.upright || spec_.method == MethodKind::tv;
  if (as_one) changes.assign(1, sum_over(changes, all)), sizes.assign(1, sum_over(sizes, all));
  for (std::size_t part = 0; part < state_.moving.size(); ++part)
    if (const std::size_t i = as_one ? 0 : part; changes[i] <= converged_change * converged_change * sizes[i])
      state_.moving[part] = 0;
}

std::unique_ptr<Solver> make_solver(Arena& arena, const SolverSpec& spec) {
  if (spec.method == MethodKind::sirt) return std::make_unique<Sirt>(arena, spec);
  if (spec.method == MethodKind::cgls) return std::make_unique<Cgls>(arena, spec);
  if (spec.method == MethodKind::mlem) return std::make_unique<Mlem>(arena, spec);
  return std::make_unique<TotalVariation>(arena, spec);
}

}  // namespace hst
