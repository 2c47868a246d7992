// Puts a chain's projections into a solver, with the weight of each pixel.
#pragma once

#include "engine/job/method.hpp"
#include "filters/solve/solver.hpp"
#include "filters/stages/upright.hpp"

namespace hst {

struct IntakeSpec {
  double peak = 1;  // The solver gets the data divided by this.
  UprightMap map;   // From the chain's output to the binned detector.
  Index bin = 1;
  std::optional<double> full_beam;  // With it, a pixel weighs as much as its share of this in the flats,
  bool by_transmission = false;     // and with this, as much again as the sample lets through.
};

class Intake {
 public:
  Intake(Arena& arena, const IntakeSpec& spec, const Plan& plan, const Shape& sinograms)
      : spec_(spec), batch_size_(plan.batch_size()), beam_(arena.take<float>(sinograms.planes * sinograms.columns)) {}

  // Every `row_step`-th row of the batch goes to the solver's rows from `first` on.
  void take(const MethodCall& call, Index row_step, Solver& solver, Index first = 0) const;

 private:
  IntakeSpec spec_;
  Index batch_size_;
  Allocation<float> beam_;
};

}  // namespace hst
