// Keeps binned, filtered projections on the device, and tells how sharp any plane through them is.
#pragma once

#include "engine/run/scan_session.hpp"
#include "filters/axis/sharpness.hpp"
#include "filters/project/driver.hpp"

namespace hst {

// A plane, in terms that hardly interact, so that they can be searched one at a time. Lengths are in raw pixels.
struct Focus {
  double center = 0;  // Of the axis, where the plane crosses it.
  double height = 0;  // Of that point along the axis on the detector, from the centre row.
  double tilt_deg = 0, roll_deg = 0;
};

class FocusMeter {
 public:
  // It holds the rows that planes within `leeway` raw pixels of `around` can reach.
  FocusMeter(ScanSession& session, const Job& volume, Index bin, double center_row, const Focus& around, double leeway);

  Index bin() const { return bin_; }
  // Of the disc that is scored, in binned pixels.
  double radius() const { return radius_; }

  // Larger is sharper.
  std::vector<double> scores(const std::vector<Focus>& trials);

 private:
  struct Tools {
    Tools(Arena& arena, const Geometry& geometry, const BackprojectorSpec& spec, const Grid& grid, double radius);

    View<float> projections;
    Allocation<float> slices;
    ProjectorDriver projector;
    Sharpness sharpness;
  };

  Plane plane_of(const Focus& focus) const;

  ScanSession& session_;
  Index bin_;
  double center_row_, radius_;
  Grid grid_;
  Range rows_;
  Index planes_a_call_;
  Arena arena_;
  std::optional<Tools> tools_;
};

}  // namespace hst
