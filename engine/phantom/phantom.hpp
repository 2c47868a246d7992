// Scans of analytic objects, for trials, benchmarks and tests.
#pragma once

#include <vector>

#include "filters/geometry/geometry.hpp"
#include "hst/source.hpp"

namespace hst {

// Attenuations are per pixel, and add up where balls overlap.
struct Ball {
  double x = 0, y = 0, z = 0, radius = 0, attenuation = 0;
};

// A ball full of grains and pores that fits a detector of this size.
std::vector<Ball> grainy_ball(Index columns, Index rows);
// Such balls on top of each other, for a helix that sees this height.
std::vector<Ball> grainy_stack(Index columns, double height);
// A thin layer of grains, as laminography looks at.
std::vector<Ball> grainy_plate(Index columns);

struct PhantomSpec {
  std::vector<Ball> balls;
  Index rows = 0, columns = 0;
  std::vector<double> angles_deg;
  Axis axis;

  double flat_counts = 40000, dark_counts = 100;
  bool noise = false;        // Poisson.
  double stripes = 0;        // The gain error, in projections only, of one column in fifty.
  double zingers = 0;        // The share of pixels that are saturated.
  double fringe_length = 0;  // Paganin's length, in pixels, of the propagation to simulate.
};

// `count` angles from 0, with the end of the range left out.
std::vector<double> even_angles(Index count, double range_deg);

// 16-bit counts, computed when they are read, and the same at every read.
class PhantomScan final : public Source {
 public:
  explicit PhantomScan(PhantomSpec spec);

  const Axis& axis() const { return spec_.axis; }
  const ScanInfo& info() const override { return info_; }
  void read(std::span<const Index> projections, Range rows, std::span<std::byte> out) const override;
  void read_reference(Reference kind, Index frame, Range rows, std::span<float> out) const override;

 private:
  std::vector<float> transmission(double angle_deg, Range rows) const;
  double measure(double transmission, Index frame, Index row, Index column) const;

  PhantomSpec spec_;
  ScanInfo info_;
  Geometry geometry_;
};

}  // namespace hst
