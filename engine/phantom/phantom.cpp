#include "engine/phantom/phantom.hpp"

#include <algorithm>

#include "engine/phantom/chance.hpp"

namespace hst {
namespace {

// The line integrals of one projection, on a part of the detector.
struct Shadows {
  Axis axis;
  Pose pose;
  const PhantomLens& lens;
  Range rows, columns;
  std::vector<float> image;

  float& at(Index v, Index u) { return image[(v - rows.begin) * columns.size() + u - columns.begin]; }

  void add(const Ball& ball) {
    const double w = pose.w(ball.x, ball.y, ball.z), u0 = pose.u(ball.x, ball.y, ball.z) / w,
                 v0 = pose.v(ball.x, ball.y, ball.z) / w;
    // The slopes of the ray through its middle.
    const double p0 = (u0 - axis.center) * axis.vergence, q0 = (v0 - axis.center_row) * axis.vergence;
    const double reach = lens.stretch() * ball.radius * std::hypot(1, p0, q0) / (w - ball.radius * axis.vergence);
    const auto around = [&](double middle) {
      return Range{static_cast<Index>(middle - reach) - 1, static_cast<Index>(middle + reach) + 2};
    };
    const DetectorPoint middle = lens.recorded_at({u0, v0});
    const Range some_rows = around(middle.row).within(rows), some_columns = around(middle.column).within(columns);
    for (Index v = some_rows.begin; v < some_rows.end; ++v)
      for (Index u = some_columns.begin; u < some_columns.end; ++u) {
        const auto [column, row] = lens.seen_by(u, v);
        const double across = w * (column - u0), down = w * (row - v0), p = (column - axis.center) * axis.vergence,
                     q = (row - axis.center_row) * axis.vergence;
        const double ahead = across * p + down * q;
        const double half_chord_squared =
            ball.radius * ball.radius - across * across - down * down + ahead * ahead / (1 + p * p + q * q);
        at(v, u) += static_cast<float>(2 * ball.attenuation * std::sqrt(std::max(half_chord_squared, 0.0)));
      }
  }

  void add(const std::vector<Rod>& rods) {
    for (Index v = rows.begin; v < rows.end; ++v)
      for (Index u = columns.begin; u < columns.end; ++u) {
        // The ray is where two planes meet, and `upright` is the one through it that holds the rods' direction.
        const auto [column, row] = lens.seen_by(u, v);
        const Pose ray = pose.from_pixel(column, row);
        const Pose::Row upright = Pose::Row{}.plus(ray.v.z, ray.u).plus(-ray.u.z, ray.v);
        const double rise = ray.u.x * ray.v.y - ray.u.y * ray.v.x,
                     scale = 1 / (upright.x * upright.x + upright.y * upright.y);
        double sum = 0;
        for (const Rod& rod : rods) {
          const double off = upright(rod.x, rod.y, 0.0),
                       half_chord_squared = rod.radius * rod.radius - off * off * scale;
          if (half_chord_squared > 0)
            sum += 2 * rod.attenuation * std::sqrt(half_chord_squared * (1 + rise * rise * scale));
        }
        at(v, u) += static_cast<float>(sum);
      }
  }
};

}  // namespace

std::vector<double> even_angles(Index count, double range_deg) {
  std::vector<double> angles(count);
  for (Index k = 0; k < count; ++k) angles[k] = range_deg * static_cast<double>(k) / static_cast<double>(count);
  return angles;
}

std::vector<Shift> unsteady_shifts(Index count, double jitter, Shift drift) {
  std::vector<Shift> shifts(count);
  for (Index k = 0; k < count; ++k) {
    const double way = k / std::max(count - 1.0, 1.0);
    shifts[k] = {way * drift.column + jitter * chance::normal(10, k), way * drift.row + jitter * chance::normal(12, k)};
  }
  return shifts;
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
      geometry_({spec_.rows, spec_.columns, spec_.axis}, spec_.angles_deg),
      lens_(spec_.distortion, spec_.rows, spec_.columns) {}

std::vector<float> PhantomScan::line_integrals(Index projection, Range rows, Range columns) const {
  const double angle_deg = spec_.angles_deg[projection];
  // A shift moves the whole image, so in a cone the central ray goes with it.
  Axis axis = spec_.axis;
  if (!spec_.shifts.empty()) {
    axis.center += spec_.shifts[projection].column;
    axis.center_row += spec_.shifts[projection].row;
  }
  Shadows shadows{axis,    Pose::of(axis, angle_deg, geometry_.lift_at(angle_deg) + spec_.height.value_or(0)),
                  lens_,   rows,
                  columns, std::vector<float>(rows.size() * columns.size())};
  const double pore_scale = 1 - spec_.growth * (1 - projection / std::max(info_.projections - 1.0, 1.0));
  for (Ball ball : spec_.balls) {
    if (ball.attenuation < 0) ball.radius *= pore_scale;
    shadows.add(ball);
  }
  if (!spec_.rods.empty()) shadows.add(spec_.rods);
  if (const auto square = static_cast<float>(spec_.hardening); square > 0)
    for (float& value : shadows.image) value *= 2 / (1 + std::sqrt(1 + 4 * square * std::max(value, 0.0F)));
  return std::move(shadows.image);
}

std::vector<float> PhantomScan::transmission(Index projection, Range rows) const {
  const Range columns{0, spec_.columns};
  if (!spec_.near_field) {
    std::vector<float> image = line_integrals(projection, rows, columns);
    for (float& value : image) value = std::exp(-value);
    return image;
  }
  // Always the whole frame, so that its values do not depend on the rows asked for.
  const Index margin = spec_.near_field->margin(), width = spec_.columns + 2 * margin;
  std::vector<float> whole = line_integrals(projection, Range{0, spec_.rows}.widened(margin), columns.widened(margin));
  spec_.near_field->propagate(whole, width);
  std::vector<float> image(rows.size() * spec_.columns);
  for (Index v = rows.begin; v < rows.end; ++v)
    std::copy_n(&whole[(v + margin) * width + margin], spec_.columns, &image[(v - rows.begin) * spec_.columns]);
  return image;
}

// The beam is the product of a wave along the rows and one across them.
std::vector<double> PhantomScan::beam_pattern(Index frame, Range pixels, bool along_rows) const {
  std::vector<double> factors(pixels.size(), 1);
  const double offset = spec_.beam_jitter * chance::normal(along_rows ? 14 : 16, frame), period = along_rows ? 47 : 19;
  for (Index i = 0; i < pixels.size() && spec_.beam_jitter > 0; ++i)
    factors[i] += 0.1 * Direction::at(360 * (pixels.begin + i - offset) / period).sin;
  return factors;
}

double PhantomScan::measure(double transmission, Index frame, Index row, Index column) const {
  double photons = (spec_.flat_counts - spec_.dark_counts) * std::max(transmission, 0.0);
  // Poisson's distribution in its normal limit.
  if (spec_.noise) photons += std::sqrt(photons) * chance::normal(3 * frame + 100, row * spec_.columns + column);
  return std::clamp(std::round(spec_.dark_counts + photons), 0.0, 65535.0);
}

void PhantomScan::read(std::span<const Index> projections, Range rows, std::span<std::byte> out) const {
  std::vector<double> gains(spec_.columns, 1);
  for (Index u = 0; u < spec_.columns; ++u)
    if (chance::uniform(6, u) < 0.02) gains[u] += spec_.stripes * (chance::uniform(7, u) < 0.5 ? -1 : 1);

  auto* counts = reinterpret_cast<std::uint16_t*>(out.data());
  for (const Index k : projections) {
    const std::vector<float> image = transmission(k, rows.widened(1));
    const std::vector<double> down = beam_pattern(k, rows, false), across = beam_pattern(k, {0, spec_.columns}, true);
    for (Index v = rows.begin; v < rows.end; ++v)
      for (Index u = 0; u < spec_.columns; ++u) {
        const float* here = &image[(v - rows.begin + 1) * spec_.columns + u];
        // The transport of intensity, to first order.
        const double curvature = here[u > 0 ? -1 : 0] + here[u + 1 < spec_.columns ? 1 : 0] + here[-spec_.columns] +
                                 here[spec_.columns] - 4.0 * *here;
        const double seen = gains[u] * down[v - rows.begin] * across[u] *
                            (*here - spec_.fringe_length * spec_.fringe_length * curvature);
        const bool zinger = spec_.zingers > 0 && chance::uniform(3 * k + 102, v * spec_.columns + u) < spec_.zingers;
        *counts++ = static_cast<std::uint16_t>(zinger ? 65535 : measure(seen, k, v, u));
      }
  }
}

void PhantomScan::read_reference(Reference kind, Index frame, Range rows, std::span<float> out) const {
  const Index number = info_.projections + frame;
  const std::vector<double> down = beam_pattern(number, rows, false),
                            across = beam_pattern(number, {0, spec_.columns}, true);
  for (Index i = 0; i < std::ssize(out); ++i) {
    const Index v = i / spec_.columns, u = i % spec_.columns;
    out[i] = static_cast<float>(measure(kind == Reference::flat ? down[v] * across[u] : 0, number, rows.begin + v, u));
  }
}

}  // namespace hst
