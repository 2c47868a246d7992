// A lens that distorts, from the side of the pixel that records.
#pragma once

#include <vector>

#include "hst/settings.hpp"

namespace hst {

struct DetectorPoint {
  double column = 0, row = 0;
};

class PhantomLens {
 public:
  // With no factors it changes nothing. It refuses those that fold the image.
  PhantomLens(const Distortion& distortion, Index rows, Index columns);

  // The place in the true image that a pixel records, and the other way round.
  DetectorPoint seen_by(Index column, Index row) const {
    const DetectorPoint pixel{static_cast<double>(column), static_cast<double>(row)};
    return scales_.empty() ? pixel : undistorted(pixel);
  }
  DetectorPoint recorded_at(DetectorPoint place) const;
  // The most by which it lengthens any line.
  double stretch() const { return stretch_; }

 private:
  DetectorPoint undistorted(DetectorPoint pixel) const;
  double factor_at(double radius) const;

  Distortion distortion_;
  std::vector<double> scales_;  // From recorded radii to true ones, in even steps.
  double farthest_ = 0;         // The true radius of the corners. The factor stays the same beyond.
  double stretch_ = 1;
};

}  // namespace hst
