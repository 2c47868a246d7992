#include "filters/integrate/splitting.hpp"

#include <algorithm>
#include <cmath>

#include "filters/geometry/axis.hpp"
#include "hst/error.hpp"

namespace hst {
namespace {

using namespace integration;

constexpr double full_turn = 2 * std::numbers::pi;

// x counts bins from the lower edge of the first; y is the azimuth from the sector's start.
struct Point {
  double x, y;
};

struct Polygon {
  std::array<Point, 12> points;  // Room for a quadrilateral, even a concave one, cut twice.
  int count = 0;

  const Point& after(int i) const { return points[i + 1 == count ? 0 : i + 1]; }

  // The signed area between two values of x.
  double area(double low = -INFINITY, double high = INFINITY) const {
    double sum = 0;
    for (int i = 0; i < count; ++i) {
      const Point &a = points[i], &b = after(i);
      const double from = std::clamp(a.x, low, high), to = std::clamp(b.x, low, high);
      if (from != to) sum += (to - from) * (a.y - points[0].y + (b.y - a.y) * ((from + to) / 2 - a.x) / (b.x - a.x));
    }
    return sum;
  }

  // The part above `y` for a `side` of 1, and below it for -1.
  Polygon cut(double y, double side) const {
    Polygon part;
    for (int i = 0; i < count; ++i) {
      const Point &a = points[i], &b = after(i);
      const bool keeps_a = side * (a.y - y) >= 0, keeps_b = side * (b.y - y) >= 0;
      if (keeps_a) part.points[part.count++] = a;
      if (keeps_a != keeps_b) part.points[part.count++] = {a.x + (b.x - a.x) * (y - a.y) / (b.y - a.y), y};
    }
    return part;
  }

  std::pair<double, double> extent(double Point::*axis) const {
    const auto [least, greatest] = std::ranges::minmax(std::span(points).first(count), {}, axis);
    return {least.*axis, greatest.*axis};
  }
};

class Splitter {
 public:
  Splitter(const DiffractionGeometry& geometry, const RadialBins& bins, const Sector& sector)
      : geometry_(geometry),
        bins_(bins),
        sector_start_(radians(std::remainder(sector.from_deg, 360))),
        sector_width_(radians(sector.width_deg())),
        whole_turn_(sector.width_deg() == 360) {}

  void split_tile(Range rows, Range columns, std::vector<Share>& shares) {
    std::array<Point, tile_columns + 1> above{}, below{};
    for (Index row = 0; row <= rows.size(); ++row) {
      above = below;
      for (Index i = 0; i <= columns.size(); ++i) below[i] = point_at(rows.begin + row - 0.5, columns.begin + i - 0.5);
      for (Index i = 0; row > 0 && i < columns.size(); ++i) {
        parts_.clear();
        split_square({{above[i], above[i + 1], below[i + 1], below[i]}, 4}, rows.begin + row - 1, columns.begin + i, 1);
        for (const auto& [bin, share] : parts_)
          shares.push_back({bin, static_cast<std::uint16_t>((row - 1) * tile_pitch + i), static_cast<float>(share)});
      }
    }
  }

 private:
  Point point_at(double row, double column) const {
    const auto [radial, azimuth] = geometry_.polar(row, column);
    return {(radial - bins_.low) / (bins_.high - bins_.low) * bins_.count, azimuth - sector_start_};
  }

  // A pixel, or a square part of one, about its centre.
  void split_square(Polygon corners, double row, double column, double side) {
    constexpr double widest_angle = 1, smallest_side = 1.0 / 64;
    for (int i = 1; i < 4; ++i)
      if (const double turn = corners.points[i].y - corners.points[0].y; std::abs(turn) > full_turn / 2)
        corners.points[i].y -= std::copysign(full_turn, turn);
    const auto [least, greatest] = corners.extent(&Point::y);
    const double area = corners.area();
    if (greatest - least < widest_angle && std::abs(area) > 0) return add_polygon(corners, side * side / area);
    if (side <= smallest_side || area == 0) return add_point(point_at(row, column), side * side);

    // Near the beam, a square is nothing like a quadrilateral in polar coordinates.
    const double reach = side / 4;
    for (const double y : {row - reach, row + reach})
      for (const double x : {column - reach, column + reach})
        split_square({{point_at(y - reach, x - reach), point_at(y - reach, x + reach), point_at(y + reach, x + reach),
                       point_at(y + reach, x - reach)},
                      4},
                     y, x, side / 2);
  }

  void add_polygon(const Polygon& polygon, double share_per_area) {
    if (whole_turn_) return add_bins(polygon, share_per_area);
    const auto [least, greatest] = polygon.extent(&Point::y);
    for (int turn = -2; turn <= 1; ++turn)
      if (const double start = turn * full_turn; greatest > start && least < start + sector_width_)
        add_bins(polygon.cut(start, 1).cut(start + sector_width_, -1), share_per_area);
  }

  void add_bins(const Polygon& polygon, double share_per_area) {
    if (polygon.count == 0) return;
    const auto [least, greatest] = polygon.extent(&Point::x);
    const auto within = [&](double x) { return static_cast<Index>(std::clamp<double>(x, 0, bins_.count)); };
    for (Index bin = within(least), end = within(std::ceil(greatest)); bin < end; ++bin)
      add(bin, polygon.area(bin, bin + 1) * share_per_area);
  }

  void add_point(const Point& point, double share) {
    const double azimuth = point.y - full_turn * std::floor(point.y / full_turn);
    if (point.x >= 0 && point.x < bins_.count && azimuth <= sector_width_) add(static_cast<Index>(point.x), share);
  }

  // One entry for each bin, since errors go with the square of a pixel's whole share.
  void add(Index bin, double share) {
    constexpr double rounding_error = 1e-9;
    if (!(share > rounding_error)) return;
    const auto at = std::ranges::lower_bound(parts_, bin, {}, &Part::bin);
    if (at != parts_.end() && at->bin == bin)
      at->share += share;
    else
      parts_.insert(at, {static_cast<std::int32_t>(bin), share});
  }

  struct Part {
    std::int32_t bin;
    double share;
  };

  const DiffractionGeometry& geometry_;
  RadialBins bins_;
  double sector_start_, sector_width_;
  bool whole_turn_;
  std::vector<Part> parts_;  // Of the present pixel, by bin.
};

}  // namespace

IntegrationTable split_pixels(const DiffractionGeometry& geometry, const RadialBins& bins, const Sector& sector,
                              ThreadPool& threads) {
  if (!(bins.low < bins.high && std::isfinite(bins.high - bins.low)))
    throw UsageError(concat("a radial range must be finite and rise, and ", bins.low, ':', bins.high, " does not"));
  const Splitter splitter(geometry, bins, sector);
  return assemble_table(geometry.rows(), geometry.columns(), bins.count, threads,
                        [&](Range rows, Range columns, std::vector<Share>& shares) {
                          Splitter(splitter).split_tile(rows, columns, shares);
                        });
}

}  // namespace hst
