#include "engine/phantom/phantom.hpp"

#include <algorithm>

namespace hst {
namespace {

// A number in (0, 1) that depends on the arguments alone, through SplitMix64's finaliser.
double uniform(std::uint64_t stream, std::uint64_t number) {
  std::uint64_t bits = (stream * 0x9e3779b97f4a7c15U) ^ (number * 0xd1b54a32d192ed03U + 1);
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
  return (static_cast<double>((bits ^ bits >> 31) >> 11) + 0.5) * 0x1p-53;
}

// Adds up to `count` grains that do not touch, within `reach` of the middle and `height` of the middle plane.
void scatter(std::vector<Ball>& balls, Index count, double reach, double height, double radius, double attenuation) {
  const Index first = std::ssize(balls);
  for (Index attempt = 0; attempt < 20 * count && std::ssize(balls) < first + count; ++attempt) {
    const auto either_way = [&](int stream) { return 2 * uniform(stream, attempt) - 1; };
    const double contrast = attempt % 3 == 0 && first > 0 ? -1 : 0.5 + uniform(5, attempt);
    const Ball grain{reach * either_way(1), reach * either_way(2), height * either_way(3),
                     radius * (0.3 + uniform(4, attempt)), attenuation * contrast};
    const auto touches = [&](const Ball& other) {
      return std::hypot(grain.x - other.x, grain.y - other.y, grain.z - other.z) < grain.radius + other.radius;
    };
    if (std::hypot(grain.x, grain.y, grain.z) + grain.radius < reach &&
        std::none_of(balls.begin() + first, balls.end(), touches))
      balls.push_back(grain);
  }
}

}  // namespace

std::vector<Ball> grainy_ball(Index columns, Index rows) {
  const double radius = 0.42 * static_cast<double>(columns), attenuation = 0.4 / radius;
  const double height = std::min(radius, static_cast<double>(rows) / 2);
  std::vector<Ball> balls{{0, 0, 0, radius, attenuation}};
  scatter(balls, 40 + static_cast<Index>(260 * height / radius), radius, height, radius / 10, attenuation);
  return balls;
}

std::vector<Ball> grainy_stack(Index columns, double height) {
  const std::vector<Ball> one = grainy_ball(columns, columns);
  const double spacing = 2 * one.front().radius;
  const auto count = static_cast<Index>(std::ceil(height / spacing)) / 2 * 2 + 1;
  std::vector<Ball> balls;
  for (Index number = 0; number < count; ++number)
    for (const Ball& ball : one) {
      const Direction turn = Direction::at(100.0 * static_cast<double>(number));
      balls.push_back({turn.across(ball.x, ball.y), turn.along(ball.x, ball.y),
                       ball.z + (number - (count - 1) / 2.0) * spacing, ball.radius, ball.attenuation});
    }
  return balls;
}

std::vector<Ball> grainy_plate(Index columns) {
  const double reach = 0.42 * static_cast<double>(columns);
  std::vector<Ball> balls;
  scatter(balls, 150, reach, reach / 100, reach / 25, 4 / reach);
  return balls;
}

std::vector<double> even_angles(Index count, double range_deg) {
  std::vector<double> angles(count);
  for (Index k = 0; k < count; ++k) angles[k] = range_deg * static_cast<double>(k) / static_cast<double>(count);
  return angles;
}

PhantomScan::PhantomScan(PhantomSpec spec)
    : spec_(std::move(spec)),
      info_{.name = "the phantom",
            .projections = std::ssize(spec_.angles_deg),
            .rows = spec_.rows,
            .columns = spec_.columns,
            .type = SampleType::uint16,
            .angles_deg = spec_.angles_deg,
            .flats = {{.frames = 10, .position = -0.5}},
            .darks = 10},
      geometry_({spec_.rows, spec_.columns, spec_.axis}, spec_.angles_deg) {}

std::vector<float> PhantomScan::transmission(double angle_deg, Range rows) const {
  std::vector<float> image(rows.size() * spec_.columns);
  const Axis& axis = spec_.axis;
  const Pose pose = geometry_.pose_at(angle_deg);
  for (const Ball& ball : spec_.balls) {
    const double w = pose.w(ball.x, ball.y, ball.z), u0 = pose.u(ball.x, ball.y, ball.z) / w,
                 v0 = pose.v(ball.x, ball.y, ball.z) / w;
    // The slopes of the ray through its middle.
    const double p0 = (u0 - axis.center) * axis.vergence, q0 = (v0 - axis.center_row) * axis.vergence;
    const double reach = ball.radius * std::hypot(1, p0, q0) / (w - ball.radius * axis.vergence);
    const auto around = [&](double middle) {
      return Range{static_cast<Index>(middle - reach) - 1, static_cast<Index>(middle + reach) + 2};
    };
    const Range some_rows = around(v0).within(rows), columns = around(u0).within({0, spec_.columns});
    for (Index v = some_rows.begin; v < some_rows.end; ++v)
      for (Index u = columns.begin; u < columns.end; ++u) {
        const double across = w * (u - u0), down = w * (v - v0), p = (u - axis.center) * axis.vergence,
                     q = (v - axis.center_row) * axis.vergence;
        const double ahead = across * p + down * q;
        const double half_chord_squared =
            ball.radius * ball.radius - across * across - down * down + ahead * ahead / (1 + p * p + q * q);
        image[(v - rows.begin) * spec_.columns + u] +=
            static_cast<float>(2 * ball.attenuation * std::sqrt(std::max(half_chord_squared, 0.0)));
      }
  }
  for (float& value : image) value = std::exp(-value);
  return image;
}

double PhantomScan::measure(double transmission, Index frame, Index row, Index column) const {
  double photons = (spec_.flat_counts - spec_.dark_counts) * std::max(transmission, 0.0);
  if (spec_.noise) {
    // Poisson's distribution in its normal limit.
    const Index pixel = row * spec_.columns + column;
    photons += std::sqrt(-2 * photons * std::log(uniform(3 * frame + 100, pixel))) *
               std::cos(radians(360 * uniform(3 * frame + 101, pixel)));
  }
  return std::clamp(std::round(spec_.dark_counts + photons), 0.0, 65535.0);
}

void PhantomScan::read(std::span<const Index> projections, Range rows, std::span<std::byte> out) const {
  std::vector<double> gains(spec_.columns, 1);
  for (Index u = 0; u < spec_.columns; ++u)
    if (uniform(6, u) < 0.02) gains[u] += spec_.stripes * (uniform(7, u) < 0.5 ? -1 : 1);

  auto* counts = reinterpret_cast<std::uint16_t*>(out.data());
  for (const Index k : projections) {
    const std::vector<float> image = transmission(spec_.angles_deg[k], rows.widened(1));
    for (Index v = rows.begin; v < rows.end; ++v)
      for (Index u = 0; u < spec_.columns; ++u) {
        const float* here = &image[(v - rows.begin + 1) * spec_.columns + u];
        // The transport of intensity, to first order.
        const double curvature = here[u > 0 ? -1 : 0] + here[u + 1 < spec_.columns ? 1 : 0] + here[-spec_.columns] +
                                 here[spec_.columns] - 4.0 * *here;
        const double seen = gains[u] * (*here - spec_.fringe_length * spec_.fringe_length * curvature);
        const bool zinger = spec_.zingers > 0 && uniform(3 * k + 102, v * spec_.columns + u) < spec_.zingers;
        *counts++ = static_cast<std::uint16_t>(zinger ? 65535 : measure(seen, k, v, u));
      }
  }
}

void PhantomScan::read_reference(Reference kind, Index frame, Range rows, std::span<float> out) const {
  for (Index i = 0; i < std::ssize(out); ++i)
    out[i] = static_cast<float>(measure(kind == Reference::flat ? 1 : 0, info_.projections + frame,
                                        rows.begin + i / spec_.columns, i % spec_.columns));
}

}  // namespace hst
