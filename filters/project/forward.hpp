// Forward projection by a back end's own kernels. joseph_ops.hpp has the form that every device can run.
#pragma once

#include <stop_token>

#include "filters/project/backprojector.hpp"
#include "filters/project/joseph.hpp"

namespace hst {

struct ForwardSpec {
  Projector projector = Projector::exact;  // Only `texture` takes any geometry, and only the CPU has `exact`.
  Detector detector;
  std::span<const double> angles_deg;  // Read only while the projector is made.
  Index side = 0, planes = 0;          // Of the volume; the planes are the most in one call.
  Index burst = 0;                     // Planes in the texture.
  bool portable = false;
  Symmetry symmetry;  // A texel holds the volume, turned by as much as each member of a group of views is.

  Footprint footprint() const;
};

struct ForwardProjection {
  View<const float> volume;
  View<float> projections;  // Set by an upright projector, whose slices are their rows; added to by the others.
  std::stop_token stop;

  // The texture projector adds one burst of the volume, as AddRays does, to the projections of some groups.
  Burst burst{};
  Index groups = 0;
  const ViewRays* rays = nullptr;  // Of each group's first member.
  const Index* members = nullptr;  // As in AngleGroups; null if each projection is a group.
  bool is_first_burst = true;      // Of this volume.
};

class ForwardProjector {
 public:
  virtual ~ForwardProjector() = default;
  virtual void run(const ForwardProjection& job) = 0;
};

namespace staging {

// The tensor projector keeps a slice twice, by rows and by columns. Zeros lie between the lines: as many as the kernel
// for Hopper reads at once, where the slice is large enough for that to pay.
constexpr Index line_gap(Index side) { return side < 512 ? 8 : 416; }
constexpr Index line_pitch(Index side) { return round_up(side, 8) + line_gap(side); }
constexpr Index lined_pixels(Index side) { return line_gap(side) + side * line_pitch(side); }
constexpr Index lined_slices(Index slices) { return slices <= 64 ? 64 : 128; }
// Each of four families of views is filled up to whole blocks.
inline constexpr Index views_a_block = 8;
constexpr Index padded_views(Index views) { return views + 4 * views_a_block; }

}  // namespace staging

}  // namespace hst
