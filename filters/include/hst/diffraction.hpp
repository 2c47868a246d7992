// Where the pixels of a flat detector lie in a diffraction pattern.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "hst/index.hpp"

namespace hst {

enum class RadialUnit { q_per_nm, q_per_angstrom, two_theta_deg, radius_mm };
inline constexpr std::string_view radial_unit_names = "q_nm^-1|q_A^-1|2th_deg|r_mm";

// What a PONI file says. Axis 1 runs along the row numbers, 2 along the column numbers, 3 along the beam.
struct Calibration {
  double distance_m = 0;            // From the sample to the nearest point of the detector's plane.
  double poni1_m = 0, poni2_m = 0;  // That point, from the first pixel's corner.
  double rot1_rad = 0, rot2_rad = 0, rot3_rad = 0;
  double pixel1_m = 0, pixel2_m = 0;
  std::optional<double> wavelength_m;
  bool rows_reversed = false, columns_reversed = false;  // The first pixel is then at the other end.
  bool negative_is_marked = false;                       // As in Corrections; set for a Pilatus or an Eiger.
};

// The azimuths from `from_deg` upwards to `to_deg`. 170 to 190 and 170 to -170 are the same.
struct Sector {
  double from_deg = -180, to_deg = 180;

  // Throws a UsageError unless it is above 0 and at most 360.
  double width_deg() const;
};

// Positions are in pixels of a frame, with their centres at integers.
class DiffractionGeometry {
 public:
  struct Polar {
    double radial, azimuth_rad;
  };

  // Throws a UsageError if the calibration makes no sense, or the unit needs a wavelength that it lacks.
  DiffractionGeometry(const Calibration& calibration, Index rows, Index columns, RadialUnit unit);

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }

  double radial(double row, double column) const { return radial_of(in_laboratory(row, column)); }
  Polar polar(double row, double column) const;
  // Relative to that of a pixel at the nearest point.
  double solid_angle(double row, double column) const;
  // `factor` is 1 for a beam polarised along axis 2, -1 along axis 1, and 0 for none.
  double polarization(double row, double column, double factor) const;

  // The least and the greatest radial value on the detector.
  std::array<double, 2> radial_extent() const;

 private:
  using Vector = std::array<double, 3>;

  Vector on_detector(double row, double column) const;
  Vector in_laboratory(double row, double column) const;
  double radial_of(const Vector& point) const;

  Calibration calibration_;
  Index rows_, columns_;
  RadialUnit unit_;
  std::array<Vector, 3> rotation_{};
};

}  // namespace hst
