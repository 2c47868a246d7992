// Tells how sharp any plane through binned, filtered projections is. They stay on the device if they fit, and are
// otherwise read again part by part, so a small budget costs time but does not change the scores.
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

  // Throws a Shortage unless every meter for this volume fits.
  static void plan_largest(const Job& volume, const Kept& kept);

  Index bin() const { return bin_; }
  // Of the disc that is scored, in binned pixels.
  double radius() const { return layout_.radius; }

  // Larger is sharper.
  std::vector<double> scores(const std::vector<Focus>& trials);

 private:
  // What is scored, whatever the budget.
  struct Layout {
    Layout(const Job& volume, Index bin, const Detector& detector, double radius, Range rows);

    Index bin;
    double radius;
    Grid grid;
    Range rows;
    std::vector<Index> projections;
    std::vector<double> weights;
    Geometry geometry;  // Of those projections.
  };

  struct Tools {
    Tools(Arena& arena, const Layout& layout, const BackprojectorSpec& spec);

    View<float> projections;
    Allocation<float> slices;
    ProjectorDriver projector;
    Sharpness sharpness;
  };

  struct Collector;

  // How a layout fits a budget.
  struct Parts {
    BackprojectorSpec spec;  // With the projections of one part, and the planes of one call.
    Footprint held;
    std::shared_ptr<Collector> collector;
    std::vector<Passes> passes;  // Each brings one part.
  };

  static Parts plan_parts(const Job& volume, const Layout& layout, const Kept& kept);
  Layout layout_around(const Job& volume, const Focus& around, double leeway) const;
  Plane plane_of(const Focus& focus) const;
  void backproject(std::span<const Plane> planes, View<float> slices);

  ScanSession& session_;
  Index bin_;
  double center_row_, vergence_;
  Layout layout_;
  Parts parts_;
  ScanSession::Hold held_;
  Arena arena_;
  Tools tools_;
  Index part_on_device_ = -1;
};

}  // namespace hst
