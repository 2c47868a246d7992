// Backprojection without tilt or roll. All slices share their interpolation weights, so vectors run across slices.
#include <algorithm>

#include "filters/cpu/operations.hpp"
#include "filters/cpu/tiles.hpp"
#include "filters/cpu/vectors.hpp"

namespace hst::cpu {
namespace {

constexpr int margin = staging::cpu_margin;
constexpr int angles_a_pass = 8;  // A pixel's sums stay in registers for this long.

// One group of slices as [angle][bin][slice], with `margin` zero bins on each side.
struct Sinograms {
  const float* data;
  int bins;
  std::span<const Direction> directions;
  double center;  // As a bin.
  bool joseph;
};

template <int lanes, int group>
void sum_group(const Sinograms& from, const Grid& grid, const Tile& tile, float* sums) {
  constexpr int width = std::min(lanes, group), vectors = group / width;
  using V = Vectors<width>;
  const Index angles = std::ssize(from.directions), angle_stride = Index{from.bins} * group;
  const double left = grid.x(tile.columns.begin), top = grid.y(tile.rows.begin);

  for (Index first = 0; first < angles; first += angles_a_pass) {
    const float* rows = from.data + first * angle_stride;
    for (int i = 0; i < tile.rows.size(); ++i) {
      // Where each pixel of the row reads at each angle. Angles past the end read the margin.
      int offsets[angles_a_pass][tile_side];
      float upper_weights[angles_a_pass][tile_side], lower_weights[angles_a_pass][tile_side];
      for (int k = 0; k < angles_a_pass; ++k) {
        const bool exists = first + k < angles;
        const Direction direction = from.directions[exists ? first + k : first];
        // Shifted by a tile, so that the rests are positive and truncation is the floor.
        const SplitPosition start(from.center + direction.across(left, top - i) - tile_side);
        const auto step = static_cast<float>(direction.cos);
        const int last = exists ? from.bins - 2 : 0, base = exists ? k * from.bins : 0;
        for (int j = 0; j < tile_side; ++j) {
          const float rest = start.rest + tile_side + static_cast<float>(j) * step;
          const int whole = static_cast<int>(rest);
          offsets[k][j] = (base + clamped(start.whole + whole, 0, last)) * group;
          upper_weights[k][j] = rest - static_cast<float>(whole);
          lower_weights[k][j] = 1 - upper_weights[k][j];
        }
        if (!from.joseph) continue;
        const float slope = joseph_slope(step, static_cast<float>(direction.sin));
        for (int j = 0; j < tile_side; ++j) {
          const float fraction = upper_weights[k][j];
          upper_weights[k][j] = joseph_weight(1 - fraction, slope);
          lower_weights[k][j] = joseph_weight(fraction, slope);
        }
      }
      for (int j = 0; j < tile.columns.size(); ++j) {
        float* pixel = sums + Index{i * tile_side + j} * group;
        typename V::Floats lower[vectors] = {}, upper[vectors] = {};  // Two chains hide the multiplier's latency.
#pragma GCC unroll 8
        for (int k = 0; k < angles_a_pass; ++k) {
          const float* bin = rows + offsets[k][j];
#pragma GCC unroll 8
          for (Index v = 0; v < vectors; ++v) {
            lower[v] += lower_weights[k][j] * V::load(bin + v * width);
            upper[v] += upper_weights[k][j] * V::load(bin + group + v * width);
          }
        }
#pragma GCC unroll 8
        for (Index v = 0; v < vectors; ++v)
          V::store(pixel + v * width, V::load(pixel + v * width) + lower[v] + upper[v]);
      }
    }
  }
}

// A lone slice has nothing to share, so here vectors run along a row, whose pixels read neighbouring bins.
template <int lanes>
void sum_slice(const Sinograms& from, const Grid& grid, const Tile& tile, float* sums) {
  using V = Vectors<lanes>;
  const double left = grid.x(tile.columns.begin), top = grid.y(tile.rows.begin);
  for (Index k = 0; k < std::ssize(from.directions); ++k) {
    const Direction direction = from.directions[k];
    const auto step = static_cast<float>(direction.cos), step_down = static_cast<float>(-direction.sin);
    const float lowest = std::min(step * (lanes - 1), 0.0F);
    // Scaled just below one, so that rounding cannot carry the last lane past the table.
    const auto spread = (V::counting() * step - lowest) * 0.9999998F;
    constexpr int shift = 2 * tile_side;
    const SplitPosition corner(from.center + direction.across(left, top) + lowest - shift);
    const float* row = from.data + k * from.bins;
    for (int i = 0; i < tile.rows.size(); ++i)
      for (int j = 0; j < tile_side; j += lanes) {
        const float rest = corner.rest + shift + static_cast<float>(i) * step_down + static_cast<float>(j) * step;
        const int whole = static_cast<int>(rest);
        const float* table = row + clamped(corner.whole + whole, 0, from.bins - lanes - 1);
        float* pixels = sums + Index{i * tile_side + j};
        V::store(pixels, V::load(pixels) + V::interpolate(V::load(table), V::load(table + 1),
                                                          spread + (rest - static_cast<float>(whole))));
      }
  }
}

class UprightBackprojector final : public Backprojector {
 public:
  UprightBackprojector(Queue& queue, const BackprojectorSpec& spec)
      : Backprojector(spec), queue_(queue), sinograms_(queue.allocate(spec.footprint(false).buffers)) {}

 private:
  void backproject(const Backprojection& job) override {
    const std::vector<Direction> directions = directions_of(job.angles_deg);
    const Sinograms from{sinograms_.as<float>(), narrow<int>(job.projections.shape.columns) + 2 * margin, directions,
                         job.planes[0].axis.center + margin, spec().joseph};
    for (Range rest{0, job.volume.shape.planes}; !rest.empty();) {
      const Index group = staging::cpu_group(rest.size());
      const Range slices = rest.piece(0, group);
      interleave(job.projections.rows(slices), group, from.bins);
      queue_.for_each(Tile::count(job.grid), [&](auto lanes, Index number, int) {
        if (job.stop.stop_requested()) return;
        const Tile tile = Tile::number(job.grid, number);
        alignas(64) float sums[tile_side * tile_side * 32];
        std::fill_n(sums, group * tile_side * tile_side, 0.0F);
        if (group == 1)
          from.joseph ? sum_group<lanes, 1>(from, job.grid, tile, sums) : sum_slice<lanes>(from, job.grid, tile, sums);
        if (group == 8) sum_group<lanes, 8>(from, job.grid, tile, sums);
        if (group == 16) sum_group<lanes, 16>(from, job.grid, tile, sums);
        if (group == 32) sum_group<lanes, 32>(from, job.grid, tile, sums);
        store_tile(job, tile, slices, sums, group);
      });
      rest.begin = slices.end;
    }
  }

  void interleave(View<const float> projections, Index group, Index bins) {
    const View<float> to = sinograms_.view<float>({projections.shape.planes, bins, group});
    queue_.threads.for_each(projections.shape.planes, [&](Index k, int) {
      std::fill_n(to.row(k, 0), bins * group, 0.0F);
      interleave_rows(projections.planes({k, k + 1}), to.row(k, margin), group);
    });
  }

  Queue& queue_;
  Buffer sinograms_;
};

}  // namespace

std::unique_ptr<Backprojector> make_upright_backprojector(Queue& queue, const BackprojectorSpec& spec) {
  return std::make_unique<UprightBackprojector>(queue, spec);
}

}  // namespace hst::cpu
