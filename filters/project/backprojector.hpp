// Backprojection: what it computes, and what each projector needs for it.
#pragma once

#include <span>
#include <stop_token>
#include <vector>

#include "filters/device/machine.hpp"
#include "filters/geometry/angles.hpp"
#include "filters/geometry/helix.hpp"
#include "filters/geometry/pose.hpp"
#include "hst/choices.hpp"
#include "hst/view.hpp"

namespace hst {

struct BackprojectorSpec {
  Projector projector = Projector::exact;
  Shape projections;  // The most in one call.
  Index planes = 1;   // Likewise.
  // Plane s is row s of the projections, with no tilt or roll and one centre for all, on a grid of whole pixels.
  // The tensor projector needs this.
  bool upright = false;

  bool portable = false;  // Pass over kernels for one GPU architecture, to test the others on it.

  // For the texture projector.
  Index burst = 256;
  Symmetry symmetry;
  Index max_texture_side = 32768;  // CUDA's limit. Larger projections are taken tile by tile.

  // For an upright job: Joseph's weights in place of linear interpolation, which makes it the forward projector's
  // transpose.
  bool joseph = false;
  // Jobs have a pose for each projection, in place of angles and axes.
  bool by_poses = false;

  Index texture_layers() const;
  Index tensor_group(Index slices) const;
  Index tensor_sinogram_bytes() const;
  Footprint footprint(bool on_gpu) const;
  bool operator==(const BackprojectorSpec&) const = default;
};

// Seen from a pixel, those weights are a hat of area 1, which is narrower the more oblique the view.
HST_HD inline float joseph_slope(float cos, float sin) {
  return 1 / (fabsf(cos) > fabsf(sin) ? fabsf(cos) : fabsf(sin));
}
HST_HD inline float joseph_weight(float distance, float slope) {
  const float weight = slope - slope * slope * distance;
  return weight > 0 ? weight : 0;
}

struct PosedView {
  Pose pose;
  float turn = 0;  // In a helix.
};

// volume = (cumulate ? volume : 0) + norm_factor * weight * the sum over the projections, each sampled bilinearly and
// zero outside. With poses, each sample is divided by w squared, and multiplied by its share in a helix.
struct Backprojection {
  View<const float> projections;
  // One for each projection. With a symmetry, the projections are the first members of all groups, then the second
  // members in the same order, and so on, and the grid must be symmetric.
  std::span<const double> angles_deg;
  Grid grid;
  std::span<const Plane> planes;
  View<float> volume;
  bool cumulate = false;
  float norm_factor = 1;
  std::stop_token stop;  // The CPU, where a call can take long, then leaves the volume unfinished.

  std::span<const PosedView> views;  // Like the angles.
  TurnSharing sharing;
};

class Backprojector {
 public:
  explicit Backprojector(const BackprojectorSpec& spec) : spec_(spec) {}
  virtual ~Backprojector() = default;

  const BackprojectorSpec& spec() const { return spec_; }

  // Refuses a job that the spec does not cover.
  void run(const Backprojection& job);

 private:
  virtual void backproject(const Backprojection& job) = 0;

  BackprojectorSpec spec_;
};

std::vector<Direction> directions_of(std::span<const double> angles_deg);
std::vector<PlaneMap> maps_of(std::span<const Plane> planes);

// The projectors work on their own copy of the projections. Its shape is here so that plans need no device.
namespace staging {

// Zeros on each side of a row, so that the inner loops need no bounds check.
inline constexpr Index cpu_margin = 20, cpu_pose_margin = 32, tensor_margin = 48;

// Slices that share their interpolation weights. Few slices take narrow groups, so that they cost less than many.
constexpr Index cpu_group(Index slices) { return slices <= 3 ? 1 : slices <= 8 ? 8 : slices <= 16 ? 16 : 32; }
constexpr Index tensor_group(Index slices) { return slices <= 16 ? 16 : slices <= 64 ? 64 : 128; }
constexpr Index tensor_bins(Index columns) { return round_up(columns + 2 * tensor_margin, 8); }

// Projections that the CPU copies at a time for a tilted volume. Planes that are no stack take half as many, twice
// over.
inline constexpr Index cpu_burst = 64;

}  // namespace staging
}  // namespace hst
