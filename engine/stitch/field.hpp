// The part of its volume that a scan sees from every side.
#pragma once

#include <algorithm>

#include "hst/settings.hpp"
#include "hst/source.hpp"

namespace hst {

// All is in raw pixels, and heights count as the detector's rows do.
class Field {
 public:
  // It reads one flat and one dark, since rows outside the beam see nothing.
  Field(const Source& scan, const Settings& settings);

  // How far a point lies from the upper or the lower end. It is negative outside.
  double margin(double height, double radius) const {
    return std::min(upper_ + height - radius * upper_loss_, lower_ - height - radius * lower_loss_);
  }
  // Up to `most`.
  double radius_at(double height, double most) const;

 private:
  double upper_ = 1e9, lower_ = 1e9;
  double upper_loss_ = 0, lower_loss_ = 0;  // For each pixel from the axis, in a cone or with a leaning axis.
};

}  // namespace hst
