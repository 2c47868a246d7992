// Forward projection without tilt or roll. As in backprojection, vectors run across slices.
#include <algorithm>

#include "filters/cpu/operations.hpp"
#include "filters/cpu/tiles.hpp"
#include "filters/cpu/vectors.hpp"
#include "filters/project/forward.hpp"
#include "filters/project/joseph_ops.hpp"

namespace hst::cpu {
namespace {

constexpr int lines_a_pass = 8;  // A ray's sums stay in registers for this long.

// One group of slices as [row][column][slice], inside a border of zeros.
struct Slices {
  const float* data;
  int side;
};

// `sums` is [view][bin][slice], for a tile of neighbouring views and bins.
template <int lanes, int group>
void sum_rays(const Slices& from, std::span<const LineWalk> walks, Range bins, float* sums) {
  constexpr int width = std::min(lanes, group), vectors = group / width;
  using V = Vectors<width>;
  const Index row_stride = Index{from.side + staged_border} * group;

  for (int first = 0; first < from.side; first += lines_a_pass)
    for (Index i = 0; i < std::ssize(walks); ++i) {
      const LineWalk& walk = walks[i];
      const double middle = walk.at(bins.begin + tile_side / 2, first);
      if (middle < -2 * tile_side || middle > from.side + 2 * tile_side) continue;
      const Index line_stride = walk.by_columns ? group : row_stride, next = walk.by_columns ? row_stride : group;
      const float* lines[lines_a_pass];
      int pixels[lines_a_pass][tile_side];
      float upper_weights[lines_a_pass][tile_side], lower_weights[lines_a_pass][tile_side];
      for (int k = 0; k < lines_a_pass; ++k) {
        lines[k] = from.data + std::min(first + k + 1, from.side + 1) * line_stride;
        // Shifted, so that the rests are positive and truncation is the floor.
        constexpr int shift = 2 * tile_side;
        const SplitPosition start(walk.at(bins.begin, first + k) + 1 - shift);
        const auto step = static_cast<float>(walk.per_bin);
        for (int j = 0; j < tile_side; ++j) {
          const float rest = start.rest + shift + static_cast<float>(j) * step;
          const int whole = static_cast<int>(rest), pixel = start.whole + whole;
          pixels[k][j] = pixel < 0 ? from.side + 1 : std::min(pixel, from.side + 1);
          upper_weights[k][j] = rest - static_cast<float>(whole);
          lower_weights[k][j] = 1 - upper_weights[k][j];
        }
      }
      for (int j = 0; j < bins.size(); ++j) {
        float* ray = sums + (i * tile_side + j) * group;
        typename V::Floats lower[vectors] = {}, upper[vectors] = {};
#pragma GCC unroll 8
        for (int k = 0; k < lines_a_pass; ++k) {
          const float* pixel = lines[k] + pixels[k][j] * next;
#pragma GCC unroll 8
          for (Index v = 0; v < vectors; ++v) {
            lower[v] += lower_weights[k][j] * V::load(pixel + v * width);
            upper[v] += upper_weights[k][j] * V::load(pixel + next + v * width);
          }
        }
#pragma GCC unroll 8
        for (Index v = 0; v < vectors; ++v) V::store(ray + v * width, V::load(ray + v * width) + lower[v] + upper[v]);
      }
    }
}

class UprightForwardProjector final : public ForwardProjector {
 public:
  UprightForwardProjector(Queue& queue, const ForwardSpec& spec)
      : queue_(queue),
        walks_(line_walks(spec.angles_deg, spec.detector.axis.center, spec.side)),
        slices_(queue.allocate(spec.footprint().buffers)) {}

  void run(const ForwardProjection& job) override {
    const Slices from{slices_.as<float>(), narrow<int>(job.volume.shape.columns)};
    const Grid rays{std::ssize(walks_), job.projections.shape.columns};
    for (Range rest{0, job.volume.shape.planes}; !rest.empty();) {
      const Index group = staging::cpu_group(rest.size());
      const Range slices = rest.piece(0, group);
      interleave(job.volume.planes(slices), group);
      queue_.for_each(Tile::count(rays), [&](auto lanes, Index number, int) {
        if (job.stop.stop_requested()) return;
        const Tile tile = Tile::number(rays, number);
        const auto walks = std::span<const LineWalk>(walks_).subspan(tile.rows.begin, tile.rows.size());
        alignas(64) float sums[tile_side * tile_side * 32];
        std::fill_n(sums, group * tile_side * tile_side, 0.0F);
        if (group == 1) sum_rays<lanes, 1>(from, walks, tile.columns, sums);
        if (group == 8) sum_rays<lanes, 8>(from, walks, tile.columns, sums);
        if (group == 16) sum_rays<lanes, 16>(from, walks, tile.columns, sums);
        if (group == 32) sum_rays<lanes, 32>(from, walks, tile.columns, sums);
        store(sums, group, walks, job.projections.rows(slices).columns(tile.columns));
      });
      rest.begin = slices.end;
    }
  }

 private:
  void interleave(View<const float> volume, Index group) {
    const Range side{0, volume.shape.columns};
    const View<float> to = slices_.view<float>({side.end + staged_border, side.end + staged_border, group});
    queue_.threads.for_each(to.shape.planes, [&](Index row, int) {
      std::fill_n(to.row(row, 0), to.plane_stride, 0.0F);
      if (side.contains(row - 1)) interleave_rows(volume.transposed().planes({row - 1, row}), to.row(row, 1), group);
    });
  }

  static void store(const float* sums, Index group, std::span<const LineWalk> walks, View<float> projections) {
    for (Index i = 0; i < std::ssize(walks); ++i)
      for (Index slice = 0; slice < projections.shape.rows; ++slice) {
        const auto length = static_cast<float>(std::abs(walks[i].per_bin));
        float* to = projections.row(walks[i].view, slice);
        for (Index j = 0; j < projections.shape.columns; ++j)
          to[j] = length * sums[(i * tile_side + j) * group + slice];
      }
  }

  Queue& queue_;
  std::vector<LineWalk> walks_;
  Buffer slices_;
};

}  // namespace

std::unique_ptr<ForwardProjector> make_forward_projector(Queue& queue, const ForwardSpec& spec) {
  if (spec.projector != Projector::exact) throw UsageError("the CPU has only the exact projector");
  return std::make_unique<UprightForwardProjector>(queue, spec);
}

}  // namespace hst::cpu
