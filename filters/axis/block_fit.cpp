#include "filters/axis/block_fit.hpp"

#include <algorithm>

#include "filters/base/ranges.hpp"

namespace hst {
namespace {

using Matrix3 = std::array<Place, 3>;

double determinant_of(const Matrix3& m) {
  double sum = 0;
  for (int i = 0; i < 3; ++i)
    sum += m[0][i] * (m[1][(i + 1) % 3] * m[2][(i + 2) % 3] - m[1][(i + 2) % 3] * m[2][(i + 1) % 3]);
  return sum;
}

// By Cramer's rule.
Place solution_of(const Matrix3& matrix, const Place& right) {
  Place x{};
  for (int k = 0; k < 3; ++k) {
    Matrix3 replaced = matrix;
    for (int i = 0; i < 3; ++i) replaced[i][k] = right[i];
    x[k] = determinant_of(replaced) / determinant_of(matrix);
  }
  return x;
}

// The slices of `block` about those that `other` reaches.
Block slices_near(const Block& block, const Block& other, double height) {
  const auto slice_at = [&](Index own) {
    return std::llround((other.at(0, own) + height - block.first[0]) / block.step[0]);
  };
  const Range kept = Range{slice_at(0), slice_at(other.shape.planes)}.within({0, block.shape.planes});
  const Index size = block.shape.rows * block.shape.columns;
  return {{kept.size(), block.shape.rows, block.shape.columns},
          {block.at(0, kept.begin), block.first[1], block.first[2]},
          block.step,
          {block.values.begin() + kept.begin * size, block.values.begin() + kept.end * size},
          {block.radii.begin() + kept.begin, block.radii.begin() + kept.end}};
}

// The voxels of `one` that hold in both, with their neighbours, and lie `border` voxels within each block's sides.
std::vector<Index> shared_voxels(const Block& one, const Block& other, const Place& offset, Index border) {
  const std::vector<double> radii = moved_onto(one, other, offset).radii;
  const auto inner = [&](int direction) {
    const Index first =
        std::llround((other.first[direction] + offset[direction] - one.first[direction]) / one.step[direction]);
    return Range{first, first + other.size(direction)}.within({0, one.size(direction)}).widened(-border);
  };
  const Range rows = inner(1), columns = inner(2);
  std::vector<Index> voxels;
  for (Index slice = 1; slice + 1 < one.shape.planes; ++slice) {
    const double radius = std::min(one.radii[slice], radii[slice] - std::hypot(offset[1], offset[2]));
    for (Index row = rows.begin; row < rows.end; ++row)
      for (Index column = columns.begin; column < columns.end; ++column)
        if (one.radius_at(row, column) < radius)
          voxels.push_back((slice * one.shape.rows + row) * one.shape.columns + column);
  }
  return voxels;
}

Place slope_at(const Block& block, Index voxel) {
  const auto along = [&](Index stride) { return (block.values[voxel + stride] - block.values[voxel - stride]) / 2.0; };
  return {along(block.shape.rows * block.shape.columns), along(block.shape.columns), along(1)};
}

struct Likeness {
  double correlation = 0, gain = 1, difference = 0;  // The last is of the means, after the gain.

  static Likeness of(const Block& one, const Block& moved, const std::vector<Index>& voxels) {
    double a = 0, b = 0, aa = 0, ab = 0, bb = 0;
    for (const Index voxel : voxels) {
      const double x = one.values[voxel], y = moved.values[voxel];
      a += x, b += y, aa += x * x, ab += x * y, bb += y * y;
    }
    const auto count = static_cast<double>(voxels.size());
    const double spread = (aa - a * a / count) * (bb - b * b / count);
    if (!(spread > 0 && ab > 0)) return {};
    const double gain = (aa + ab) / (ab + bb);
    return {(ab - a * b / count) / std::sqrt(spread), gain, (a - gain * b) / count};
  }
};

// Newton's step in voxels, towards a misfit that has nothing of the first block's slopes. Least squares would favour
// half voxels, where interpolation hides the most noise. A weak pull holds what the blocks leave open at the start.
Place newton_step(const Block& one, const Block& moved, const std::vector<Index>& voxels, const Place& strayed,
                  bool keeps_height) {
  const Likeness likeness = Likeness::of(one, moved, voxels);
  Matrix3 matrix{};
  Place right{};
  for (const Index voxel : voxels) {
    Place slope = slope_at(one, voxel);
    if (keeps_height) slope[0] = 0;
    const Place other_slope = slope_at(moved, voxel);
    const double misfit = one.values[voxel] - likeness.gain * moved.values[voxel] - likeness.difference;
    for (int i = 0; i < 3; ++i) {
      right[i] -= slope[i] * misfit;
      for (int j = 0; j < 3; ++j) matrix[i][j] += slope[i] * other_slope[j] * likeness.gain;
    }
  }
  const double pull = 1e-3 * (matrix[0][0] + matrix[1][1] + matrix[2][2]);
  for (int i = 0; i < 3; ++i) {
    matrix[i][i] += pull;
    right[i] -= pull * strayed[i];
  }
  return pull > 0 && determinant_of(matrix) > 0 ? solution_of(matrix, right) : Place{};
}

// From sums along the axis, since interpolation takes some of the finest texture out of one block alone.
double gain_between(const Block& one, const Block& moved, const std::vector<Index>& voxels) {
  const Shape flat{1, one.shape.rows, one.shape.columns};
  Block a{flat, {}, {}, std::vector<float>(flat.size())}, b = a;
  for (const Index voxel : voxels) {
    a.values[voxel % flat.size()] += one.values[voxel];
    b.values[voxel % flat.size()] += moved.values[voxel];
  }
  return Likeness::of(a, b, positions_in({0, flat.size()})).gain;
}

Place richest_place(const Block& one, const Block& moved, const std::vector<Index>& voxels) {
  Block detail{one.shape, one.first, one.step, std::vector<float>(one.values.size())};
  for (const Index voxel : voxels) {
    const Place a = slope_at(one, voxel), b = slope_at(moved, voxel);
    // A wall has much of the other two, and tells nothing of the height.
    detail.values[voxel] = static_cast<float>(a[0] * b[0] + 0.01 * (a[1] * b[1] + a[2] * b[2]));
  }
  detail = smoothed(std::move(detail), 1.5);
  const Index best = std::ranges::max_element(detail.values) - detail.values.begin(), columns = one.shape.columns;
  return {one.at(0, best / columns / one.shape.rows), one.at(1, best / columns % one.shape.rows),
          one.at(2, best % columns)};
}

}  // namespace

BlockFit fit_blocks(const Block& one, const Block& other, const Place& start, double sigma, bool keeps_height) {
  const Block near = slices_near(one, other, start[0]);
  if (near.shape.planes < 3) return {start};
  const Block a = smoothed(near, sigma), b = smoothed(slices_near(other, one, -start[0]), sigma);
  const std::vector<Index> voxels = shared_voxels(a, b, start, 1 + std::llround(2 * sigma));
  if (voxels.empty()) return {start};

  Place strayed{}, last{}, trust{1, 1, 1}, offset = start;
  Block moved = moved_onto(a, b, offset);
  for (int round = 0; round < 15; ++round) {
    const Place step = newton_step(a, moved, voxels, strayed, keeps_height);
    double largest = 0;
    for (int i = 0; i < 3; ++i) {
      // Differences understate the slopes of fine texture, and the steps then overshoot.
      if (step[i] * last[i] < 0) trust[i] *= 0.6;
      const double limit = i == 0 ? 0.5 : sigma;
      last[i] = clamped(trust[i] * step[i], -limit, limit);
      strayed[i] += last[i];
      offset[i] = start[i] + strayed[i] * a.step[i];
      largest = std::max(largest, std::abs(last[i]));
    }
    moved = moved_onto(a, b, offset);
    if (largest < 0.002) break;
  }
  const bool has_strayed = std::abs(strayed[0]) > 2 || std::hypot(strayed[1], strayed[2]) > 4 * sigma;
  if (has_strayed) moved = moved_onto(a, b, offset = start);
  return {offset, Likeness::of(a, moved, voxels).correlation, gain_between(a, moved, voxels),
          richest_place(a, moved, voxels), has_strayed};
}

}  // namespace hst
