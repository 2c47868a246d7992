// What one projection of an orbit adds to a tile of any plane.
#pragma once

#include "filters/cpu/tiles.hpp"
#include "filters/cpu/vectors.hpp"

namespace hst::cpu {

// A detector coordinate over a tile, at one angle: whole + rest + j * right + i * down, where the sum after `whole` is
// positive, so that truncation is the floor.
struct Coordinate {
  int whole;
  float rest, right, down;

  Coordinate(const Affine<double>& map, const Direction& direction, const Grid& grid, const Tile& tile) {
    const auto at = [&](Index i, Index j) {
      const double x = grid.x(tile.columns.begin + j), y = grid.y(tile.rows.begin + i);
      return map(direction.across(x, y), direction.along(x, y)) + staging::cpu_margin;
    };
    const double corner = at(0, 0);
    right = static_cast<float>(at(0, 1) - corner);
    down = static_cast<float>(at(1, 0) - corner);
    whole = SplitPosition(corner + tile_side * (std::min(right, 0.0F) + std::min(down, 0.0F)) - 1).whole;
    rest = static_cast<float>(corner - whole);
  }

  float operator()(int i, int j) const { return rest + static_cast<float>(i) * down + static_cast<float>(j) * right; }
};

// Copies projections into `room` as [angle][row][column][2], with `margin` zeros all round. Each pixel is followed by
// the one below it, so that the four around any place lie together.
inline View<const float> pair_rows(Queue& queue, View<const float> projections, const Buffer& room) {
  constexpr Index margin = staging::cpu_margin;
  const Shape shape = projections.shape;
  const auto to = room.view<float>({shape.planes, shape.rows + 2 * margin, 2 * (shape.columns + 2 * margin)});
  const std::vector<float> zeros(shape.columns);
  constexpr Index rows_a_task = 16;
  const Index tasks_an_image = ceil_div(to.shape.rows, rows_a_task);
  queue.for_each(shape.planes * tasks_an_image, [&](auto, Index task, int) {
    const Index k = task / tasks_an_image;
    const auto row_at = [&](Index v) {
      return Range{0, shape.rows}.contains(v) ? projections.row(k, v) : zeros.data();
    };
    const Range rows = Range{0, to.shape.rows}.piece(task % tasks_an_image, rows_a_task);
    for (Index row = rows.begin; row < rows.end; ++row) {
      const float *upper = row_at(row - margin), *lower = row_at(row - margin + 1);
      float* pairs = std::fill_n(to.row(k, row), 2 * margin, 0.0F);
      for (Index u = 0; u < shape.columns; ++u) pairs[2 * u] = upper[u], pairs[2 * u + 1] = lower[u];
      std::fill_n(pairs + 2 * shape.columns, 2 * margin, 0.0F);
    }
  });
  return to;
}

// One plane of a tile at one angle, from paired rows. A vector is a patch of voxels, four wide.
template <int lanes>
class PlaneView {
 public:
  static constexpr int width = 4, height = lanes / width, across = tile_side / width,
                       patches = tile_side * tile_side / lanes;

  PlaneView(View<const float> image, const Coordinate& u, const Coordinate& v) : image_(image), u_(u), v_(v) {}

  // To the first `count` patches, in `sums`.
  void add(int count, float* sums) const {
    if constexpr (lanes == 16)
      if (extent_of(u_) < window_columns - 2.01F && extent_of(v_) < window_rows - 2.01F)
        return add_from_windows(count, sums);
    add_voxel_by_voxel(count, sums);
  }

  // Asks the cache for one of some shares of the rows that add() reads. Each is a row more, as planes rise by up to
  // one.
  void prefetch(Index share, Index shares) const {
    const auto span_of = [](const Coordinate& one) {
      const float reach = tile_side * (std::abs(one.right) + std::abs(one.down));
      return Range{one.whole, one.whole + static_cast<Index>(reach) + 4};
    };
    const Range all = span_of(v_), columns = span_of(u_).within({0, image_.shape.columns / 2});
    const Range rows = all.piece(share, ceil_div(all.size(), shares)).widened(1).within({0, image_.shape.rows});
    for (Index row = rows.begin; row < rows.end; ++row)
      for (Index column = columns.begin; column < columns.end; column += 8) {
        __builtin_prefetch(image_.row(0, row) + 2 * column, 0, 2);
        asm volatile("");  // Or GCC drops the loops, as having no effect.
      }
  }

 private:
  using V = Vectors<lanes>;
  using Floats = typename V::Floats;
  using Ints = typename V::Ints;
  static constexpr int window_columns = 8, window_rows = 4;

  struct Split {
    Ints whole;
    Floats fraction;

    explicit Split(Floats at)
        : whole(__builtin_convertvector(at, Ints)), fraction(at - __builtin_convertvector(whole, Floats)) {}
  };

  static float extent_of(const Coordinate& one) {
    return (width - 1) * std::abs(one.right) + (height - 1) * std::abs(one.down);
  }
  static float corner_of(const Coordinate& one, int patch) {
    return one(patch / across * height, patch % across * width);
  }
  static Floats within_patch(const Coordinate& one) {
    const Floats row = __builtin_convertvector(Split(V::counting() / width).whole, Floats);
    return (V::counting() - row * width) * one.right + row * one.down;
  }

  // The pixels are the upper left, the one below it, and those to their right.
  static void add_between(const std::array<Floats, 4>& pixels, Floats to_right, Floats down, float* sums) {
    const Floats upper = pixels[0] + to_right * (pixels[2] - pixels[0]),
                 lower = pixels[1] + to_right * (pixels[3] - pixels[1]);
    V::store(sums, V::load(sums) + upper + down * (lower - upper));
  }

  // Two vectors hold all the pixels of a patch, unless the tilt is steep or the grid coarse.
  void add_from_windows(int count, float* sums) const {
    const int last_column = static_cast<int>(image_.shape.columns / 2) - window_columns;
    const int last_row = static_cast<int>(image_.shape.rows) - window_rows;
    const auto to_lowest = [](const Coordinate& one) {
      return (width - 1) * std::min(one.right, 0.0F) + (height - 1) * std::min(one.down, 0.0F) - 0.002F;
    };
    const Coordinate u = u_, v = v_;
    const Index stride = image_.row_stride;
    Index offsets[patches];
    float corner_u[patches], corner_v[patches];
    for (int patch = 0; patch < patches; ++patch) {
      const int column = static_cast<int>(corner_of(u, patch) + to_lowest(u)),
                row = static_cast<int>(corner_of(v, patch) + to_lowest(v));
      offsets[patch] =
          clamped(v.whole + row, 0, last_row) * stride + Index{2} * clamped(u.whole + column, 0, last_column);
      corner_u[patch] = corner_of(u, patch) - static_cast<float>(column);
      corner_v[patch] = corner_of(v, patch) - static_cast<float>(row);
    }
    const Floats own_u = within_patch(u), own_v = within_patch(v);
    for (int patch = 0; patch < count; ++patch, sums += lanes) {
      const float* first = image_.data + offsets[patch];
      const typename V::Pair window{V::load(first), V::load(first + 2 * stride)};
      const Split column(own_u + corner_u[patch]), row(own_v + corner_v[patch]);
      // The rows of a window start at 0, 1, 16 and 17.
      const Ints left = column.whole + column.whole, upper = left + V::permute(Ints{0, 1, 16}, row.whole),
                 lower = left + V::permute(Ints{1, 16, 17}, row.whole);
      add_between({V::permute(window, upper), V::permute(window, lower), V::permute(window, upper + 2),
                   V::permute(window, lower + 2)},
                  column.fraction, row.fraction, sums);
    }
  }

  void add_voxel_by_voxel(int count, float* sums) const {
    const int last_column = static_cast<int>(image_.shape.columns / 2) - 2,
              last_row = static_cast<int>(image_.shape.rows) - 1;
    // Offsets from near the tile fit 32 bits.
    const int left = clamped(u_.whole, 0, last_column), top = clamped(v_.whole, 0, last_row),
              stride = static_cast<int>(image_.row_stride);
    const auto within = [](Ints value, int most) {
      const Ints raised = value < 0 ? Ints{} : value;
      return raised > most ? Ints{} + most : raised;
    };
    const Coordinate u = u_, v = v_;
    const Floats own_u = within_patch(u), own_v = within_patch(v);
    Ints offsets[patches];
    Floats to_right[patches], down[patches];
    for (int patch = 0; patch < count; ++patch) {
      const Split column(own_u + corner_of(u, patch)), row(own_v + corner_of(v, patch));
      offsets[patch] = 2 * (within(column.whole + u.whole, last_column) - left) +
                       stride * (within(row.whole + v.whole, last_row) - top);
      to_right[patch] = column.fraction;
      down[patch] = row.fraction;
    }
    const float* first = image_.row(0, top) + Index{2} * left;
    for (int patch = 0; patch < count; ++patch, sums += lanes)
      add_between(V::load_fours(first, reinterpret_cast<const std::int32_t*>(offsets + patch)), to_right[patch],
                  down[patch], sums);
  }

  View<const float> image_;
  Coordinate u_, v_;
};

}  // namespace hst::cpu
