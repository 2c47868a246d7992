#include "engine/phantom/samples.hpp"

#include <algorithm>

#include "engine/phantom/chance.hpp"

namespace hst {
namespace {

// Adds up to `count` grains that do not touch, within `reach` of the middle and `height` of the middle plane.
void scatter(std::vector<Ball>& balls, Index count, double reach, double height, double radius, double attenuation) {
  const Index first = std::ssize(balls);
  for (Index attempt = 0; attempt < 20 * count && std::ssize(balls) < first + count; ++attempt) {
    const auto either_way = [&](int stream) { return 2 * chance::uniform(stream, attempt) - 1; };
    const double contrast = attempt % 3 == 0 && first > 0 ? -1 : 0.5 + chance::uniform(5, attempt);
    const Ball grain{reach * either_way(1), reach * either_way(2), height * either_way(3),
                     radius * (0.3 + chance::uniform(4, attempt)), attenuation * contrast};
    const auto touches = [&](const Ball& other) {
      return std::hypot(grain.x - other.x, grain.y - other.y, grain.z - other.z) < grain.radius + other.radius;
    };
    if (std::hypot(grain.x, grain.y, grain.z) + grain.radius < reach &&
        std::none_of(balls.begin() + first, balls.end(), touches))
      balls.push_back(grain);
  }
}

}  // namespace

std::vector<Ball> grainy_ball(Index columns, Index rows, double filling) {
  const double radius = filling / 2 * static_cast<double>(columns), attenuation = 0.4 / radius;
  const double height = std::min(radius, static_cast<double>(rows) / 2);
  std::vector<Ball> balls{{0, 0, 0, radius, attenuation}};
  scatter(balls, 40 + static_cast<Index>(260 * height / radius), radius, height, radius / 10, attenuation);
  return balls;
}

std::vector<Ball> grainy_stack(Index columns, double height, double filling) {
  const std::vector<Ball> one =
      grainy_ball(columns, std::lround(std::max(filling, 1.0) * static_cast<double>(columns)), filling);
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

std::vector<Ball> grainy_plate(Index columns, double filling) {
  const double reach = filling / 2 * static_cast<double>(columns);
  std::vector<Ball> balls;
  scatter(balls, 150, reach, reach / 100, reach / 25, 4 / reach);
  return balls;
}

std::vector<Rod> solid_rod(double diameter) { return {{0, 0, diameter / 2, 0.8 / diameter}}; }

std::vector<Rod> filled_capillary(double diameter) {
  const double x = diameter / 160, y = diameter / 240, glass = 2 / diameter;
  return {{x, y, 0.42 * diameter, 0.8 / diameter}, {x, y, diameter / 2, glass}, {x, y, 0.47 * diameter, -glass}};
}

// Each lies in a cell of its own, in piles of cells that begin at different heights.
std::vector<Ball> grains_in(const Rod& rod, double bottom, double top) {
  constexpr Index piles_a_side = 7;
  const double cell = 2 * rod.radius / piles_a_side;
  std::vector<Ball> balls;
  for (Index level = std::lround(bottom / cell) - 2; level <= std::lround(top / cell) + 1; ++level)
    for (Index pile = 0; pile < piles_a_side * piles_a_side; ++pile) {
      const auto draw = [&](int stream) { return chance::uniform(stream, level * piles_a_side * piles_a_side + pile); };
      const double radius = cell * (0.1 + 0.3 * draw(4));
      const auto within = [&](Index number, int stream) {
        return number * cell + radius + (cell - 2 * radius) * draw(stream);
      };
      const double x = within(pile % piles_a_side, 1) - rod.radius, y = within(pile / piles_a_side, 2) - rod.radius;
      if (std::hypot(x, y) + radius < rod.radius)
        balls.push_back({rod.x + x, rod.y + y, within(level, 3) + cell * chance::uniform(8, pile), radius,
                         rod.attenuation * (draw(9) < 0.4 ? -1 : 0.5 + draw(5))});
    }
  return balls;
}

}  // namespace hst
