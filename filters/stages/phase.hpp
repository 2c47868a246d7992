// Paganin's phase retrieval and the unsharp mask, as one filter in two dimensions.
#pragma once

#include <memory>

#include "filters/device/fft.hpp"
#include "filters/stages/stage.hpp"

namespace hst {

struct PhaseKernel {
  double length = 0;  // Paganin's decay length, in pixels; 0 for none.
  double unsharp_amount = 0, unsharp_sigma = 0;

  static double paganin_length(double delta_beta, double energy_kev, double distance_m, double pixel_size_um);

  // Pixels on each side that matter. Beyond them lies less than 2e-4 of the kernel's weight.
  Index margin() const;
  // At a squared frequency, in cycles a pixel.
  double gain(double frequency_squared) const;
};

struct PhaseSpec {
  PhaseKernel kernel;
  Shape largest;  // Of the results of one call.
  Index tile_bytes = 16 * mib;

  FftShape fft() const;
};

class PhaseFilter {
 public:
  PhaseFilter(Arena& arena, const PhaseSpec& spec);

  // `out` gets the rows of `projections` from `first_row` on. Give the margin's rows too, where the detector has them.
  void apply(View<const float> projections, Index first_row, View<float> out) const;

 private:
  Backend* backend_;
  PhaseSpec spec_;
  Allocation<const float> response_;
  Allocation<float> packed_;
  Fft* fft_;
};

class PhaseRetrieval final : public Stage {
 public:
  static constexpr Index gpu_tile_bytes = 256 * mib;  // The fastest measured.

  explicit PhaseRetrieval(const PhaseKernel& kernel) : kernel_(kernel) {}

  StageTraits traits() const override {
    return {kernel_.length > 0 ? "phase retrieval" : "unsharp mask", Domain::intensities};
  }
  Range rows_needed(Range out) const override { return out.widened(kernel_.margin()); }
  Step bind(const StageSizes& largest, Arena& arena) const override;

 private:
  PhaseKernel kernel_;
};

}  // namespace hst
