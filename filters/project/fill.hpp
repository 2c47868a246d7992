#pragma once

#include "filters/device/pixel_op.hpp"

namespace hst {

struct Fill {
  View<float> out;
  float value;

  HST_HD auto line(Index /*plane*/, Index /*row*/) const {
    return [value = value](int /*column*/) { return value; };
  }
};

using FillOps = PixelOps<Fill>;

}  // namespace hst
