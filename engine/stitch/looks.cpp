#include "engine/stitch/looks.hpp"

#include <algorithm>
#include <numeric>

#include "engine/api/memory_volume.hpp"

namespace hst {
namespace {

constexpr Index sketch_side = 64, most_sketch_slices = 256, sketch_views = 360;

// Filters that mix rows would make the ends of a scan unlike the same part in another.
Settings settings_to_look(const Member& member, Index bin) {
  Settings settings = member.settings();
  if (settings.depth) settings.depth = ceil_div(*settings.depth * settings.bin, bin);
  if (bin != settings.bin) settings.stripe_width.reset();
  settings.bin = bin;
  settings.method = MethodKind::fbp;
  settings.filter = Window::hann;
  settings.cutoff = 1;
  settings.projector = Projector::automatic;
  settings.positive = Positive::automatic;
  settings.rotate_deg = 0;
  settings.paganin = settings.ctf = settings.strength = std::nullopt;
  settings.iterations = settings.burst = settings.dynamic_flats = std::nullopt;
  settings.unsharp.reset();
  return settings;
}

Block empty_block(const Member& member, const Shape& shape, const Place& first, const Place& step) {
  Block block{shape, first, step, std::vector<float>(shape.size())};
  // A sample that passes the edge of the view leaves a bright rim.
  const double rim = 0.46 * static_cast<double>(member.grid().side * member.grid().bin);
  for (Index slice = 0; slice < shape.planes; ++slice)
    block.radii.push_back(member.field().radius_at(block.at(0, slice), rim));
  return block;
}

// Averages each slice down to the block's, with triangular weights.
class SketchSink final : public Sink {
 public:
  SketchSink(Block& block, const VoxelGrid& grid) : block_(block), cells_(sketch_side) {
    const double reach = std::max(block.step[1] / grid.bin, 1.0);
    for (Index number = 0; number < sketch_side; ++number) {
      Cell& cell = cells_[number];
      const double middle = (block.at(1, number) - grid.first[1]) / grid.bin;
      cell.voxels = Range{std::llround(middle - reach), std::llround(middle + reach) + 1}.within({0, grid.side});
      for (Index voxel = cell.voxels.begin; voxel < cell.voxels.end; ++voxel)
        cell.weights.push_back(static_cast<float>(std::max(reach - std::abs(voxel - middle), 1e-9)));
      const float sum = std::accumulate(cell.weights.begin(), cell.weights.end(), 0.0F);
      for (float& weight : cell.weights) weight /= sum;
    }
  }

  void begin(const VolumeInfo& volume) override { columns_ = volume.shape.columns; }

  void write(Index slice, Range rows, std::span<const std::byte> samples) override {
    std::array<float, sketch_side> line{};
    for (Index row = rows.begin; row < rows.end; ++row) {
      const float* values = reinterpret_cast<const float*>(samples.data()) + (row - rows.begin) * columns_;
      std::ranges::transform(cells_, line.begin(), [&](const Cell& cell) {
        return std::inner_product(cell.weights.begin(), cell.weights.end(), values + cell.voxels.begin, 0.0F);
      });
      for (Index number = 0; number < sketch_side; ++number)
        if (const Cell& cell = cells_[number]; cell.voxels.contains(row))
          for (Index column = 0; column < sketch_side; ++column)
            block_.view()(slice, number, column) += cell.weights[row - cell.voxels.begin] * line[column];
    }
  }

 private:
  struct Cell {
    Range voxels;
    std::vector<float> weights;
  };
  Block& block_;
  std::vector<Cell> cells_;
  Index columns_ = 0;
};

Block sketch_of(const Member& member, Index bin, double width) {
  Settings settings = settings_to_look(member, bin);
  if (settings.pitch.value_or(0) == 0) {
    SliceChoice views = settings.projections.value_or(SliceChoice{});
    views.step *=
        std::max<Index>((views.end.value_or(member.info().projections) - views.begin) / views.step / sketch_views, 1);
    if (views.step > 1) settings.projections = views;
  }
  const VoxelGrid grid = VoxelGrid::of(member.info(), settings);
  const double cell = width / sketch_side, edge = (cell - width) / 2;
  Block block = empty_block(member, {grid.depth, sketch_side, sketch_side}, {grid.first[0], edge, edge},
                            {static_cast<double>(bin), cell, cell});
  SketchSink sink(block, grid);
  member.look(settings, sink);
  return block;
}

}  // namespace

std::vector<Block> sketches_of(const std::vector<Member>& members) {
  Index width = 0, tallest = 0, fewest_rows = INT64_MAX;
  for (const Member& member : members) {
    const VoxelGrid grid = VoxelGrid::of(member.info(), settings_to_look(member, 1));
    width = std::max(width, grid.side);
    tallest = std::max(tallest, grid.depth);
    fewest_rows = std::min(fewest_rows, member.info().rows);
  }
  // Wide slices are binned to save time, but a thin overlap needs its few rows.
  const Index wanted = std::max(ceil_div(tallest, most_sketch_slices), std::min(width / 256, fewest_rows / 64));
  const Index bin = clamped<Index>(std::min(wanted, std::min(fewest_rows, width) / 16), 1, 64);
  std::vector<Block> sketches;
  sketches.reserve(members.size());
  for (const Member& member : members) sketches.push_back(sketch_of(member, bin, static_cast<double>(width)));
  return sketches;
}

Block close_up(const Member& member, const Place& middle, const Place& size) {
  Settings settings = settings_to_look(member, 1);
  const VoxelGrid grid = VoxelGrid::of(member.info(), settings);
  std::array<Range, 3> box;
  Place first{};
  for (int direction = 0; direction < 3; ++direction) {
    const Index begin = std::llround(middle[direction] - size[direction] / 2 - grid.first[direction]);
    box[direction] =
        Range{begin, begin + std::llround(size[direction])}.within({0, direction == 0 ? grid.depth : grid.side});
    first[direction] = grid.first[direction] + box[direction].begin;
  }
  Block block = empty_block(member, {box[0].size(), box[1].size(), box[2].size()}, first, {1, 1, 1});
  if (block.values.empty()) return {{}, first, block.step};
  settings.slices = {box[0].begin, box[0].end};
  settings.region = {box[1], box[2]};
  MemoryVolume<float> volume;
  member.look(settings, volume);
  block.values = volume.values();
  return block;
}

}  // namespace hst
