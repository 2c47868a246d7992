#include "hst/diffraction.hpp"

#include <algorithm>
#include <cmath>

#include "filters/geometry/axis.hpp"
#include "hst/error.hpp"

namespace hst {
namespace {

using Vector = std::array<double, 3>;
using Matrix = std::array<Vector, 3>;

double dot(const Vector& a, const Vector& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

Matrix product(const Matrix& a, const Matrix& b) {
  Matrix result{};
  for (int i = 0; i < 3; ++i)
    for (int j = 0; j < 3; ++j) result[i][j] = dot(a[i], {b[0][j], b[1][j], b[2][j]});
  return result;
}

}  // namespace

DiffractionGeometry::DiffractionGeometry(const Calibration& calibration, Index rows, Index columns, RadialUnit unit)
    : calibration_(calibration), rows_(rows), columns_(columns), unit_(unit) {
  const Calibration& c = calibration;
  for (const double length : {c.distance_m, c.pixel1_m, c.pixel2_m, c.wavelength_m.value_or(1)})
    if (!(length > 0 && std::isfinite(length)))
      throw UsageError(concat("a calibration's distance, pixel sizes and wavelength must be above 0, not ", length));
  if (!std::isfinite(c.poni1_m + c.poni2_m + c.rot1_rad + c.rot2_rad + c.rot3_rad))
    throw UsageError("a calibration's PONI and rotations must be finite");
  if (!c.wavelength_m && (unit == RadialUnit::q_per_nm || unit == RadialUnit::q_per_angstrom))
    throw UsageError("the calibration has no wavelength, which q needs; give one, or choose another unit");
  if (rows < 1 || columns < 1) throw UsageError(concat("a frame cannot have ", rows, " x ", columns, " pixels"));

  const double c1 = std::cos(c.rot1_rad), c2 = std::cos(c.rot2_rad), c3 = std::cos(c.rot3_rad);
  const double s1 = std::sin(c.rot1_rad), s2 = std::sin(c.rot2_rad), s3 = std::sin(c.rot3_rad);
  const Matrix first{{{1, 0, 0}, {0, c1, s1}, {0, -s1, c1}}};
  const Matrix second{{{c2, 0, -s2}, {0, 1, 0}, {s2, 0, c2}}};
  const Matrix third{{{c3, -s3, 0}, {s3, c3, 0}, {0, 0, 1}}};
  rotation_ = product(third, product(second, first));
}

Vector DiffractionGeometry::on_detector(double row, double column) const {
  const Calibration& c = calibration_;
  return {(c.rows_reversed ? rows_ - 0.5 - row : row + 0.5) * c.pixel1_m - c.poni1_m,
          (c.columns_reversed ? columns_ - 0.5 - column : column + 0.5) * c.pixel2_m - c.poni2_m, c.distance_m};
}

Vector DiffractionGeometry::in_laboratory(double row, double column) const {
  const Vector point = on_detector(row, column);
  return {dot(rotation_[0], point), dot(rotation_[1], point), dot(rotation_[2], point)};
}

double DiffractionGeometry::radial_of(const Vector& point) const {
  const double from_beam = std::sqrt(point[0] * point[0] + point[1] * point[1]);
  if (unit_ == RadialUnit::radius_mm) return 1e3 * from_beam;
  const double two_theta = std::atan2(from_beam, point[2]);
  if (unit_ == RadialUnit::two_theta_deg) return degrees(two_theta);
  const double unit_m = unit_ == RadialUnit::q_per_nm ? 1e-9 : 1e-10;
  return 4 * std::numbers::pi * std::sin(two_theta / 2) * unit_m / calibration_.wavelength_m.value_or(NAN);
}

DiffractionGeometry::Polar DiffractionGeometry::polar(double row, double column) const {
  const Vector point = in_laboratory(row, column);
  return {radial_of(point), std::atan2(point[0], point[1])};
}

double DiffractionGeometry::solid_angle(double row, double column) const {
  const Vector point = on_detector(row, column);
  const double cosine = point[2] / std::sqrt(dot(point, point));
  return cosine * cosine * cosine;
}

double DiffractionGeometry::polarization(double row, double column, double factor) const {
  const Vector t = in_laboratory(row, column);
  // cos 2 chi sin^2 2 theta is (t2^2 - t1^2) / |t|^2, and cos^2 2 theta is t3^2 / |t|^2.
  return 0.5 * (1 + (t[2] * t[2] - factor * (t[1] * t[1] - t[0] * t[0])) / dot(t, t));
}

std::array<double, 2> DiffractionGeometry::radial_extent() const {
  std::array<double, 2> extent{INFINITY, -INFINITY};
  const auto include = [&](double value) { extent = {std::min(extent[0], value), std::max(extent[1], value)}; };
  // The extremes lie on the rim, or where the line of the beam meets the detector.
  for (Index row = 0; row <= rows_; ++row)
    for (const double column : {-0.5, columns_ - 0.5}) include(radial(row - 0.5, column));
  for (Index column = 0; column <= columns_; ++column)
    for (const double row : {-0.5, rows_ - 0.5}) include(radial(row, column - 0.5));
  const Calibration& c = calibration_;
  const Vector& beam = rotation_[2];
  const double reach = c.distance_m / beam[2];
  const double down = (reach * beam[0] + c.poni1_m) / c.pixel1_m, across = (reach * beam[1] + c.poni2_m) / c.pixel2_m;
  if (down >= 0 && down <= rows_ && across >= 0 && across <= columns_) include(radial_of({0, 0, reach}));
  return extent;
}

double Sector::width_deg() const {
  const double width = to_deg - from_deg + (to_deg < from_deg ? 360 : 0);
  if (!(width > 0 && width <= 360))
    throw UsageError(concat("an azimuthal range must span more than 0 and at most 360 degrees, and ", from_deg, ':',
                            to_deg, " does not"));
  return width;
}

}  // namespace hst
