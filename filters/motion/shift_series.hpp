// Arithmetic on the shifts of all projections.
#pragma once

#include <span>
#include <vector>

#include "hst/shift.hpp"

namespace hst {

// The root mean square in each direction, and the largest size.
Shift rms_of(std::span<const Shift> shifts);
Shift largest_of(std::span<const Shift> shifts);

std::vector<Shift> scaled(std::vector<Shift> shifts, const Shift& by);
std::vector<Shift> difference(std::vector<Shift> shifts, std::span<const Shift> less);
void add_times(std::span<Shift> to, double factor, std::span<const Shift> more);

// Some shifts only move the sample, and one common shift of the columns only the axis. No frame can tell of the first.
class Gauge {
 public:
  Gauge(std::span<const double> angles_deg, double tilt_deg);

  // Takes both out, and gives the axis's move.
  double remove(std::span<Shift> shifts) const;
  // Leaves that in.
  void remove_sample_move(std::span<Shift> shifts) const;

 private:
  std::vector<std::vector<Shift>> moves_;  // Of the axis, and of the sample along x, y and z.
};

// Anderson's acceleration. Smooth errors of the shifts hide in the volume, and plain steps would take hundreds of
// rounds.
class ShiftStepper {
 public:
  // The shifts to try next, after these steps were found at those.
  std::vector<Shift> next(const std::vector<Shift>& shifts, const std::vector<Shift>& steps);

 private:
  std::vector<std::vector<Shift>> steps_, ends_;  // Of the last rounds.
};

}  // namespace hst
