// Undoes beam hardening.
#pragma once

#include "filters/stages/stage.hpp"

namespace hst {

struct Linearize {
  View<float> out;
  float square, cube;

  HST_HD auto line(Index plane, Index row) const {
    return [values = out.row(plane, row), c2 = square, c3 = cube](int column) {
      const float p = values[column];
      return p * (1 + p * (c2 + p * c3));
    };
  }
};

using HardeningOps = PixelOps<Linearize>;

class HardeningCorrection final : public Stage {
 public:
  HardeningCorrection(double square, double cube)
      : square_(static_cast<float>(square)), cube_(static_cast<float>(cube)) {}

  StageTraits traits() const override { return {"beam hardening", Domain::line_integrals, true}; }

  Step bind(const StageSizes& /*largest*/, Arena& /*arena*/) const override {
    return [this](const StageCall& call) {
      call.backend.map({Linearize{call.in, square_, cube_}});
      return call.in;
    };
  }

 private:
  float square_, cube_;
};

}  // namespace hst
