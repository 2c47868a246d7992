// Minimises |sqrt(W) (Ax - b)|^2 / 2 + strength * TV(x), by Chambolle and Pock's primal-dual method.
//
// It starts from filtered backprojection, and the data's dual moves through a ramp filter, so that all frequencies
// converge together. A filter cannot take weights that vary, so the misfit is split in two: a part of weight 1, which
// the filter takes, and a slack for each pixel, which is a second unknown. The steps then depend on the geometry alone.
#pragma once

#include "filters/solve/solver.hpp"
#include "filters/stages/ramp.hpp"

namespace hst {

class TotalVariation final : public Solver {
 public:
  TotalVariation(Arena& arena, const SolverSpec& spec);

  void resume() override { prepare(); }

  // For the solves that follow, which leave out these projections. Each run of that many slices is then a volume.
  void try_strength(double strength, std::vector<Index> held_out, Index run_planes);
  // The misfit of those projections, which ends the solve. It is taken through the ramp filter, so that each frequency
  // counts as it does in the volume, and without the weights: they follow the noise, and would favour a weak strength.
  double held_out_misfit() const;

 private:
  std::vector<double> begin() override;
  std::vector<double> step() override;

  void prepare();
  void upload_view_weights();
  std::vector<double> ramp_up_to_cutoff() const;
  double largest_eigenvalue();
  std::vector<double> measure(View<const float> volume, View<float> gap) const;

  View<float> variation_dual() const { return work().volume(2); }
  View<float> data_dual() const { return work().sinogram(2); }
  View<float> slack() const { return work().sinogram(3); }
  // Ax - b - slack, which is 0 at the solution. It and the one before take turns.
  View<float> gap(Index step) const { return work().sinogram(4 + step % 2); }

  RampFilter start_filter_, dual_filter_;
  Allocation<const float> column_weights_;
  Allocation<float> by_view_;  // Weights for the start, those for the dual, and 1 for the held out.
  double strength_;
  std::vector<Index> held_out_;
  Index run_planes_ = INT64_MAX;

  double mean_weight_ = 0, most_weight_ = 0, eigenvalue_ = 0;
  float volume_step_ = 0, slack_step_ = 0;
};

}  // namespace hst
