// Backprojection through a pose for each projection: cones, helices and any other geometry.
#include <algorithm>

#include "filters/cpu/operations.hpp"
#include "filters/cpu/tiles.hpp"
#include "filters/cpu/vectors.hpp"

namespace hst::cpu {
namespace {

constexpr int pose_margin = staging::cpu_pose_margin, planes_a_stack = 32;

// One projection over a tile, whose first voxel is the pose's origin.
class TileView {
 public:
  TileView(const Backprojection& job, const PosedView& view, View<const float> image, const Tile& tile, double z)
      : pose_(TilePose::about(view.pose, job.grid.x(tile.columns.begin), job.grid.y(tile.rows.begin), z)),
        image_(image),
        step_x_(static_cast<float>(job.grid.step_x)),
        step_y_(static_cast<float>(-job.grid.step_y)),
        turn_(view.turn) {}

  // Where a row of voxels falls. Positions off the image move into its margin, where `height` rows can be read.
  struct Places {
    Index offsets[tile_side];
    float u[tile_side], v[tile_side], w[tile_side], scale[tile_side], across[tile_side], down[tile_side];
  };
  void place(int i, float z, int height, Places& at) const {
    const LocalPose pose = pose_.local;
    const int left = pose_.first_column, top = pose_.first_row;
    const int last_column = static_cast<int>(image_.shape.rows) - 2,
              last_row = static_cast<int>(image_.shape.columns) - height;
    const Index stride = image_.row_stride;
    const float y = static_cast<float>(i) * step_y_, step = step_x_;
    for (int j = 0; j < tile_side; ++j) {
      // A tile may reach past the volume, to where the source is.
      const float x = static_cast<float>(j) * step, w = std::max(pose.w(x, y, z), 1e-3F), scale = 1 / w;
      const float u = pose.u(x, y, z) * scale, v = pose.v(x, y, z) * scale, column = std::floor(u), row = std::floor(v);
      at.offsets[j] = clamped(left + static_cast<int>(column) + pose_margin, 0, last_column) * stride +
                      clamped(top + static_cast<int>(row) + pose_margin, 0, last_row);
      at.u[j] = u + static_cast<float>(left), at.v[j] = v + static_cast<float>(top), at.w[j] = w, at.scale[j] = scale;
      at.across[j] = u - column, at.down[j] = v - row;
    }
  }

  // With an upright axis, a column of voxels reads one pair of detector columns. Vectors then run along z.
  // `sums` is [row][column][plane].
  template <int lanes, bool shared>
  void add_stack(const Tile& tile, Index planes, float step, const TurnSharing& sharing, float* sums) const {
    using V = Vectors<lanes>;
    const auto rise = V::counting() * (step * pose_.local.v.z);
    Places at;
    for (int i = 0; i < tile.rows.size(); ++i)
      for (int z = 0; z < planes; z += lanes) {
        place(i, static_cast<float>(z) * step, 2 * lanes, at);
        for (int j = 0; j < tile.columns.size(); ++j) {
          const float *left = image_.data + at.offsets[j], weight = at.scale[j] * at.scale[j],
                      right_weight = weight * at.across[j];
          const auto between_columns = [&](int row) {
            return V::load(left + row) * (weight - right_weight) +
                   V::load(left + image_.row_stride + row) * right_weight;
          };
          const typename V::Floats above = rise * at.scale[j], none{};
          auto values = V::interpolate({between_columns(0), between_columns(lanes)}, above + at.down[j]);
          if constexpr (shared) values *= sharing.share(turn_, none + at.u[j], above + at.v[j], none + at.w[j]);
          float* voxels = sums + Index{i * tile_side + j} * planes_a_stack + z;
          V::store(voxels, V::load(voxels) + values);
        }
      }
  }

  // Any plane. Vectors run along a row and gather their samples. `sums` is [row][column].
  template <int lanes>
  void add_plane(const Tile& tile, float z, const TurnSharing& sharing, float* sums) const {
    using V = Vectors<lanes>;
    Places at;
    for (int i = 0; i < tile.rows.size(); ++i) {
      place(i, z, 2, at);
      float left[tile_side][2], right[tile_side][2], values[tile_side];
      for (int j = 0; j < tile_side; ++j) {
        std::memcpy(left[j], image_.data + at.offsets[j], sizeof left[j]);
        std::memcpy(right[j], image_.data + at.offsets[j] + image_.row_stride, sizeof right[j]);
      }
      for (int j = 0; j < tile_side; ++j) {
        const float upper = left[j][0] + at.across[j] * (right[j][0] - left[j][0]);
        const float lower = left[j][1] + at.across[j] * (right[j][1] - left[j][1]);
        values[j] = (upper + at.down[j] * (lower - upper)) * at.scale[j] * at.scale[j];
      }
      for (int j = 0; j < tile_side; j += lanes) {
        auto some = V::load(values + j);
        if (sharing.applies()) some *= sharing.share(turn_, V::load(at.u + j), V::load(at.v + j), V::load(at.w + j));
        float* voxels = sums + Index{i} * tile_side + j;
        V::store(voxels, V::load(voxels) + some);
      }
    }
  }

 private:
  TilePose pose_;
  View<const float> image_;
  float step_x_, step_y_, turn_;
};

// From one plane to the next, if that is the same for all and there are enough for vectors; else 0.
double even_step(std::span<const Plane> planes) {
  constexpr Index fewest_that_pay = 4;
  if (std::ssize(planes) < fewest_that_pay) return 0;
  const double step = planes[1].z - planes[0].z;
  const auto differs = [&](const Plane& one, const Plane& next) { return std::abs(next.z - one.z - step) > 1e-9; };
  return std::ranges::adjacent_find(planes, differs) == planes.end() ? step : 0;
}

// Two vectors hold the rows of a stack if it is magnified less than twice.
bool can_stack(std::span<const PosedView> views, const Grid& grid, const Tile& tile, double step) {
  return step > 0 && std::ranges::all_of(views, [&](const PosedView& view) {
           const Pose& pose = view.pose;
           const double nearest = pose.w(grid.x(tile.columns.begin), grid.y(tile.rows.begin), 0.0) -
                                  tile_side * (std::abs(pose.w.x * grid.step_x) + std::abs(pose.w.y * grid.step_y));
           return pose.u.z == 0 && pose.w.z == 0 && pose.v.z > 0 && step * pose.v.z < 1.99 * nearest;
         });
}

class PosedBackprojector final : public Backprojector {
 public:
  PosedBackprojector(Queue& queue, const BackprojectorSpec& spec)
      : Backprojector(spec), queue_(queue), images_(queue.allocate(spec.footprint(false).buffers)) {}

 private:
  void backproject(const Backprojection& job) override {
    const Range all_planes{0, std::ssize(job.planes)};
    const Index layers = ceil_div(all_planes.size(), planes_a_stack);
    const auto step = static_cast<float>(even_step(job.planes));
    Backprojection part = job;
    for (Range rest{0, std::ssize(job.views)}; !rest.empty(); part.cumulate = true) {
      const Range some = rest.piece(0, staging::cpu_burst);
      const View<const float> images = turn_on_side(queue_, job.projections.planes(some), images_, pose_margin);
      const std::span<const PosedView> views = job.views.subspan(some.begin, some.size());
      queue_.for_each(Tile::count(job.grid) * layers, [&](auto lanes, Index task, int) {
        if (job.stop.stop_requested()) return;
        const Tile tile = Tile::number(job.grid, task / layers);
        const Range planes = all_planes.piece(task % layers, planes_a_stack);
        const bool stacks = can_stack(views, job.grid, tile, step);
        const double first_z = job.planes[planes.begin].z;
        constexpr Index area = Index{tile_side} * tile_side;
        alignas(64) float sums[area * planes_a_stack];
        std::fill_n(sums, area * (stacks ? planes_a_stack : planes.size()), 0.0F);
        for (Index k = 0; k < some.size(); ++k) {
          const TileView view(job, views[k], images.planes({k, k + 1}), tile, first_z);
          if (stacks && job.sharing.applies())
            view.add_stack<lanes, true>(tile, planes.size(), step, job.sharing, sums);
          if (stacks && !job.sharing.applies())
            view.add_stack<lanes, false>(tile, planes.size(), step, job.sharing, sums);
          for (Index i = 0; i < planes.size() && !stacks; ++i)
            view.add_plane<lanes>(tile, static_cast<float>(job.planes[planes.begin + i].z - first_z), job.sharing,
                                  sums + i * area);
        }
        if (stacks) return store_tile(part, tile, planes, sums, planes_a_stack);
        for (Index i = 0; i < planes.size(); ++i) store_tile(part, tile, planes.piece(i, 1), sums + i * area, 1);
      });
      rest.begin = some.end;
    }
  }

  Queue& queue_;
  Buffer images_;
};

}  // namespace

std::unique_ptr<Backprojector> make_posed_backprojector(Queue& queue, const BackprojectorSpec& spec) {
  return std::make_unique<PosedBackprojector>(queue, spec);
}

}  // namespace hst::cpu
