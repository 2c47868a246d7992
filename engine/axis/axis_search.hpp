// The searches behind find_axis().
#pragma once

#include <string>

#include "engine/methods/sinograms.hpp"
#include "engine/run/scan_session.hpp"

namespace hst {

inline constexpr double angle_reach_deg = 7;  // A little more than the start may be off.

struct AxisQuestion {
  const Job& job;  // That of the volume, about the start.
  Axis start;      // In raw pixels.
  bool center_is_given = false;
  bool find_center = false, find_tilt = false, find_roll = false;
  bool find_sense = false, likely_reversed = false;  // Of a cone, against the job's angles.
  bool doubts_helix = false;                         // The scan states one, and the user does not.
  bool checks_beam = false;                          // Whether to try other vergences on a helix.
};

// Rows of some projections after the stages that serve the search, as sinograms.
inline Job search_job(const Job& volume, Index bin, std::vector<Index> projections, Range rows,
                      std::optional<Filtering> filtering = std::nullopt) {
  Chain chain = volume.chain.for_search(bin);
  const auto method =
      std::make_shared<Sinograms>(std::ssize(projections), chain.output().columns, std::move(filtering));
  return {volume.scan, volume.flat_average,         std::move(projections), std::move(chain),
          method,      {rows.begin, rows.size(), 1}};
}

struct AxisAnswer {
  Axis axis;
  std::string doubt;               // Why it is not to be trusted; empty if it is.
  std::optional<double> roll_deg;  // If it was not asked for, and differs from the given one.
  std::optional<bool> reversed;    // If it was asked for, and the frames show it.
  bool shows_pitch = false;        // Whether they bear out the axis's.
  std::optional<double> vergence;  // Of a helix, if it fits far better. It is negative for the other sense.
};

// For scans without tilt: from opposite views, checked against the sinogram.
AxisAnswer find_upright_axis(ScanSession& session, const AxisQuestion& question);

// For cones and helices: from rays that are measured from both ends. The pitch is by the job's angles, with the sign
// that the frames show.
AxisAnswer find_conjugate_axis(ScanSession& session, const AxisQuestion& question);
// The most rows that it holds, as wide as the detector.
inline constexpr Index conjugate_search_rows = 4096;

// For laminography: the axis that makes a plane with structure sharpest, from coarse to fine.
AxisAnswer find_tilted_axis(ScanSession& session, const AxisQuestion& question);
// The score that its first step reaches.
double best_tilted_sharpness(ScanSession& session, const AxisQuestion& question);

}  // namespace hst
