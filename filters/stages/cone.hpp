// The weights that a cone's projections get before the ramp filter, after Feldkamp, Davis and Kress.
#pragma once

#include "filters/stages/stage.hpp"

namespace hst {

// By the cosine of each ray's angle to the central one.
struct WeighRays {
  View<float> out;
  float center, first_q, vergence;

  HST_HD auto line(Index plane, Index row) const {
    const float q = (first_q + static_cast<float>(row)) * vergence;
    return [=, values = out.row(plane, row), middle = center, scale = vergence](int column) {
      const float p = (static_cast<float>(column) - middle) * scale;
      return values[column] / sqrtf(1 + q * q + p * p);
    };
  }
};

// Parker's weights, stretched over an arc of any length: those of a ray's two ends add up to 1. Angles are in radians.
struct ParkerWeights {
  View<float> out;     // One plane, with a row for each projection.
  const float* along;  // How far into the arc each is.
  float arc, center, vergence;

  HST_HD auto line(Index /*plane*/, Index view) const {
    return [this, from_start = along[view]](int column) {
      constexpr float pi = std::numbers::pi_v<float>;
      const float fan = 2 * atanf((static_cast<float>(column) - center) * vergence), spare = arc - pi;
      const auto rising = [](float distance, float seen_twice) {
        const float sine = distance < seen_twice ? sinf(pi / 2 * distance / seen_twice) : 1;
        return sine * sine;
      };
      return rising(from_start, spare + fan) * rising(arc - from_start, spare - fan);
    };
  }
};

using ConeOps = PixelOps<WeighRays, ParkerWeights>;

class ConeWeighting final : public Stage {
 public:
  explicit ConeWeighting(const Axis& axis) : axis_(axis) {}

  StageTraits traits() const override { return {"cone weights", Domain::line_integrals, true}; }

  Step bind(const StageSizes& /*largest*/, Arena& /*arena*/) const override {
    return [this](const StageCall& call) {
      call.backend.map({WeighRays{call.in, static_cast<float>(axis_.center),
                                  static_cast<float>(static_cast<double>(call.in_rows.begin) - axis_.center_row),
                                  static_cast<float>(axis_.vergence)}});
      return call.in;
    };
  }

 private:
  Axis axis_;
};

}  // namespace hst
