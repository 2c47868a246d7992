// What the iterative methods share. They see only the transform and its transpose, so each works in every geometry.
#pragma once

#include <memory>

#include "filters/solve/convergence.hpp"
#include "filters/solve/workspace.hpp"

namespace hst {

struct SolverSpec {
  PairSpec pair;
  MethodKind method = MethodKind::sirt;
  Index iterations = 0;  // At most.
  bool positive = false;

  // For total variation.
  double strength = 0;
  bool full_turn = false;
  std::vector<float> column_weights;  // Of a half acquisition, for the start; else empty.
};

// With the workspace's arrays, all that a solve needs to go on.
struct SolveState {
  Convergence convergence;
  std::vector<double> moving;  // For each part, 1 until it has converged, and then 0.
  std::vector<double> memory;  // The method's own.

  Index iteration() const { return std::ssize(convergence.misfits) - 1; }
};

// Call the workspace's begin_with(), and fill in the data and the weights; then start(), and iterate() until it is
// done. The data should peak near 1. A weight lies between 0 and 1; all but total variation take only those two.
class Solver {
 public:
  virtual ~Solver() = default;

  Workspace& workspace() { return work_; }
  SolveState& state() { return state_; }
  View<float> data() const { return work_.sinogram(0); }
  View<float> weights() const { return work_.sinogram(1); }

  // Only the `counted` rows enter the convergence. Both throw if the solve diverges.
  void start(Range counted);
  void iterate(Range counted);
  // In place of start(), once the arrays and the state are those of an earlier solve.
  virtual void resume() {}
  bool is_done() const;

  // It and the one before take turns in the first two volumes.
  View<float> solution() const { return work_.volume(steps_taken() % 2); }

 protected:
  Solver(Arena& arena, const SolverSpec& spec, Index volumes, Index sinograms)
      : spec_(spec), work_(arena, spec.pair, volumes, sinograms) {}

  const SolverSpec& spec() const { return spec_; }
  const Workspace& work() const { return work_; }
  Index steps_taken() const { return std::max<Index>(state_.iteration(), 0); }
  // The solution before, which a step replaces with the next.
  View<float> other() const { return work_.volume(1 - steps_taken() % 2); }
  float least() const { return spec_.positive ? 0 : -FLT_MAX; }

 private:
  // Each gives the misfit of every row, for the solution that it has made.
  virtual std::vector<double> begin() = 0;
  virtual std::vector<double> step() = 0;

  void record(const std::vector<double>& misfits, Range counted);
  void freeze_what_has_converged();

  SolverSpec spec_;
  Workspace work_;
  SolveState state_;
};

std::unique_ptr<Solver> make_solver(Arena& arena, const SolverSpec& spec);

}  // namespace hst
