// The weights of the flats' components that leave a projection smoothest.
#pragma once

#include <array>

#include "engine/tune/cell_grid.hpp"
#include "engine/tune/small_matrix.hpp"
#include "hst/view.hpp"

namespace hst {

// It takes second differences, which a smooth sample hardly has, between cells that are near and far apart, for fine
// patterns and broad ones. A run of differences counts the less the more the sample disturbs it, so the air decides
// where there is any.
class FlatWeightFit {
 public:
  // As [component][row][column], in every row of the detector.
  FlatWeightFit(View<const float> components, const CellGrid& grid);

  // `cells` has the transmissions by a flat with the weights `taken`. Many threads may call it.
  Vector weights_of(std::vector<float> cells, const Vector& taken) const;

 private:
  static constexpr Index run_length = 8;
  using Bends = std::array<float, run_length>;

  // Of cells from `first` on, with those one and two `lag` further.
  struct Run {
    Index first = 0, lag = 0;

    Bends bends_of(const std::vector<float>& cells) const;
  };

  static float product_of_bends(const Bends& one, const Bends& other);
  std::vector<float> flat_of(const Vector& weights) const;
  Vector step_for(const std::vector<float>& logarithms, bool is_near) const;

  std::vector<std::vector<float>> components_;  // In cells.
  std::vector<Run> runs_;
  std::vector<Bends> bends_;     // As [run][component].
  std::vector<float> products_;  // Of those, as [run][component][component up to that].
};

}  // namespace hst
