// Phase retrieval, by Paganin's method or the contrast transfer function, and the unsharp mask, as one filter in two
// dimensions.
#pragma once

#include <memory>

#include "filters/stages/fft_tiles.hpp"
#include "filters/stages/stage.hpp"

namespace hst {

struct PhaseKernel {
  double length = 0;  // Paganin's decay length, in pixels; 0 for none.
  double unsharp_amount = 0, unsharp_sigma = 0;
  // For the contrast transfer function, else 0: the wavelength times the distance, in square pixels.
  double fresnel_area = 0;
  double fringe_reach = 0;  // Pixels over which it gathers fringes.

  static double fresnel_area_of(double energy_kev, double distance_m, double pixel_size_um);
  static double paganin_length(double delta_beta, double energy_kev, double distance_m, double pixel_size_um);

  // Pixels on each side that matter. Beyond them lies less than 2e-4 of Paganin's kernel, and the other is cut there.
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
  void load_response() const;

  Backend* backend_;
  Index workers_;
  PhaseSpec spec_;  // For one worker.
  Allocation<float> response_;
  FftTiles tiles_;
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
