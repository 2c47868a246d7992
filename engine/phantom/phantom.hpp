// Scans of analytic objects, for trials, benchmarks and tests.
#pragma once

#include <optional>
#include <vector>

#include "engine/phantom/lens.hpp"
#include "engine/phantom/near_field.hpp"
#include "engine/phantom/samples.hpp"
#include "filters/geometry/geometry.hpp"
#include "hst/source.hpp"

namespace hst {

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
  std::optional<NearField> near_field;

  std::vector<Rod> rods;
  std::optional<double> height;  // How far the stage has lifted the sample.
  std::vector<Shift> shifts;     // For each projection, or none.
  double growth = 0;             // The share of their radius that pores gain from the first projection to the last.
  double hardening = 0;          // What is measured as p is truly p plus this times p squared.
  double beam_jitter = 0;        // How far a pattern in the beam moves from frame to frame, in pixels rms.
  Distortion distortion;
};

// `count` angles from 0, with the end of the range left out.
std::vector<double> even_angles(Index count, double range_deg);

// An even drift from 0 to `drift`, and a jitter of this many pixels rms in both directions.
std::vector<Shift> unsteady_shifts(Index count, double jitter, Shift drift);

// 16-bit counts, computed when they are read, and the same at every read.
class PhantomScan final : public Source {
 public:
  explicit PhantomScan(PhantomSpec spec);

  const PhantomSpec& spec() const { return spec_; }
  const ScanInfo& info() const override { return info_; }
  void read(std::span<const Index> projections, Range rows, std::span<std::byte> out) const override;
  void read_reference(Reference kind, Index frame, Range rows, std::span<float> out) const override;

 private:
  std::vector<float> line_integrals(Index projection, Range rows, Range columns) const;
  std::vector<float> transmission(Index projection, Range rows) const;
  std::vector<double> beam_pattern(Index frame, Range pixels, bool along_rows) const;
  double measure(double transmission, Index frame, Index row, Index column) const;

  PhantomSpec spec_;
  ScanInfo info_;
  Geometry geometry_;
  PhantomLens lens_;
};

}  // namespace hst
