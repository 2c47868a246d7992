// Backprojection for any orbit.
#include <algorithm>

#include "filters/cpu/operations.hpp"
#include "filters/cpu/plane_view.hpp"

namespace hst::cpu {
namespace {

constexpr int margin = staging::cpu_margin;
constexpr int depth = 32;  // Planes in one task.

// A burst of projections, turned on their side for a stack of planes, and else with paired rows.
struct Burst {
  View<const float> images;
  std::span<const Direction> directions;
};

// Without roll, a column of voxels reads one pair of detector columns, and moves at most a row from plane to plane.
// Vectors then run along z. `sums` is [row][column][plane].
template <int lanes>
void sum_stack(const Burst& burst, const PlaneMap& first, float rise, Index planes, const Grid& grid, const Tile& tile,
               float* sums) {
  using V = Vectors<lanes>;
  const int last_column = static_cast<int>(burst.images.shape.rows) - 2;
  const int last_row = static_cast<int>(burst.images.shape.columns) - lanes - 1;
  const Index stride = burst.images.row_stride;
  // Scaled just below one, so that rounding cannot carry the last lane past the table.
  const auto spread = V::counting() * (rise * 0.9999998F);
  for (Index k = 0; k < std::ssize(burst.directions); ++k) {
    const Coordinate u(first.u, burst.directions[k], grid, tile), v(first.v, burst.directions[k], grid, tile);
    const float* image = burst.images.row(k, 0);
    for (int i = 0; i < tile.rows.size(); ++i)
      for (int z = 0; z < planes; z += lanes) {
        Index offsets[tile_side];
        float across[tile_side], down[tile_side];
        for (int j = 0; j < tile_side; ++j) {
          const float at_u = u(i, j), at_v = v(i, j) + static_cast<float>(z) * rise;
          const int column = static_cast<int>(at_u), row = static_cast<int>(at_v);
          offsets[j] = clamped(u.whole + column, 0, last_column) * stride + clamped(v.whole + row, 0, last_row);
          across[j] = at_u - static_cast<float>(column);
          down[j] = at_v - static_cast<float>(row);
        }
        for (int j = 0; j < tile.columns.size(); ++j) {
          const float* left = image + offsets[j];
          const auto between_columns = [&](int row) {
            return V::load(left + row) * (1 - across[j]) + V::load(left + stride + row) * across[j];
          };
          float* voxels = sums + Index{i * tile_side + j} * depth + z;
          V::store(voxels, V::load(voxels) + V::interpolate(between_columns(0), between_columns(1), spread + down[j]));
        }
      }
  }
}

// The next plane finds its samples in the cache. `sums` is [plane][row][column].
template <int lanes>
void sum_planes(const Burst& burst, std::span<const PlaneMap> maps, const Grid& grid, const Tile& tile, float* sums) {
  using Seen = PlaneView<lanes>;
  constexpr Index area = Index{tile_side} * tile_side;
  const auto patches = static_cast<int>(ceil_div(tile.rows.size(), Seen::height) * Seen::across);
  const auto seen = [&](Index k, Index plane) {
    return Seen(burst.images.planes({k, k + 1}), {maps[plane].u, burst.directions[k], grid, tile},
                {maps[plane].v, burst.directions[k], grid, tile});
  };
  for (Index k = 0; k < std::ssize(burst.directions); ++k)
    for (Index plane = 0; plane < std::ssize(maps); ++plane) {
      if (k + 1 < std::ssize(burst.directions)) seen(k + 1, plane).prefetch(plane, std::ssize(maps));
      seen(k, plane).add(patches, sums + plane * area);
    }
  for (float* band = sums; band < sums + std::ssize(maps) * area; band += Seen::height * tile_side) {
    float by_patch[Seen::across][Seen::height][Seen::width];
    std::memcpy(by_patch, band, sizeof by_patch);
    for (Index row = 0; row < Seen::height; ++row)
      for (Index patch = 0; patch < Seen::across; ++patch)
        std::copy_n(by_patch[patch][row], Seen::width, band + row * tile_side + patch * Seen::width);
  }
}

// Rows from one plane to the next, if sum_stack can take these planes; else 0.
double rise_of(std::span<const PlaneMap> maps) {
  constexpr Index fewest_that_pay = 4;
  if (std::ssize(maps) < fewest_that_pay) return 0;
  const PlaneMap& first = maps[0];
  const double rise = maps[1].v.offset - first.v.offset;
  double number = 0;
  const bool stacked = std::all_of(maps.begin(), maps.end(), [&](const PlaneMap& map) {
    return map.u.offset == first.u.offset && map.v.across == 0 && map.v.along == first.v.along &&
           std::abs(map.v.offset - first.v.offset - number++ * rise) < 1e-7;
  });
  return stacked && rise > 0 && rise < 1 + 1e-9 ? rise : 0;
}

class TiltedBackprojector final : public Backprojector {
 public:
  TiltedBackprojector(Queue& queue, const BackprojectorSpec& spec)
      : Backprojector(spec), queue_(queue), images_(queue.allocate(spec.footprint(false).buffers)) {}

 private:
  void backproject(const Backprojection& job) override {
    const std::vector<Direction> directions = directions_of(job.angles_deg);
    const std::vector<PlaneMap> maps = maps_of(job.planes);
    const auto rise = static_cast<float>(rise_of(maps));
    const Index planes_a_task = rise > 0 ? depth : 8, layers = ceil_div(std::ssize(maps), planes_a_task);

    Backprojection part = job;
    for (Range rest{0, std::ssize(directions)}; !rest.empty(); part.cumulate = true) {
      const Range angles = rest.piece(0, rise > 0 ? staging::cpu_burst : staging::cpu_burst / 2);
      const View<const float> some = job.projections.planes(angles);
      const Burst burst{rise > 0 ? turn_on_side(queue_, some, images_, margin) : pair_rows(queue_, some, images_),
                        std::span(directions).subspan(angles.begin, angles.size())};
      queue_.for_each(Tile::count(job.grid) * layers, [&](auto lanes, Index task, int) {
        if (job.stop.stop_requested()) return;
        const Tile tile = Tile::number(job.grid, task / layers);
        const Range planes = Range{0, std::ssize(maps)}.piece(task % layers, planes_a_task);
        alignas(64) float sums[tile_side * tile_side * depth];
        std::fill_n(sums, planes_a_task * tile_side * tile_side, 0.0F);
        if (rise > 0) {
          sum_stack<lanes>(burst, maps[planes.begin], rise, planes.size(), job.grid, tile, sums);
          return store_tile(part, tile, planes, sums, depth);
        }
        sum_planes<lanes>(burst, std::span(maps).subspan(planes.begin, planes.size()), job.grid, tile, sums);
        for (Index i = 0; i < planes.size(); ++i)
          store_tile(part, tile, planes.piece(i, 1), sums + i * tile_side * tile_side, 1);
      });
      rest.begin = angles.end;
    }
  }

  Queue& queue_;
  Buffer images_;
};

}  // namespace

std::unique_ptr<Backprojector> make_tilted_backprojector(Queue& queue, const BackprojectorSpec& spec) {
  return std::make_unique<TiltedBackprojector>(queue, spec);
}

}  // namespace hst::cpu
