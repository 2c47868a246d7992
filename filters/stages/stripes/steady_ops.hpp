// The per-pixel steps of `auto`. Planes are sinograms, and rows are groups of angles unless a Steady names them.
#pragma once

#include "filters/stages/stripes/guard_ops.hpp"

namespace hst {

inline constexpr int most_steady_groups = 24;

// Five weights, from the middle outwards, `step` columns apart. A slope goes on beyond the edges.
struct SmoothColumns {
  View<float> out;
  View<const float> values;
  int step;
  float weights[5];

  HST_HD auto line(Index plane, Index row) const {
    return [=, this, from = values.row(plane, row), last = static_cast<int>(out.shape.columns) - 1](int column) {
      const auto at = [&](int u) {
        const int edge = clamped(u, 0, last);
        return 2 * from[edge] - from[clamped(2 * edge - u, 0, last)];
      };
      float sum = weights[0] * from[column];
      for (int i = 1; i < 5; ++i) sum += weights[i] * (at(column - i * step) + at(column + i * step));
      return sum;
    };
  }
};

struct Difference {
  View<float> out;
  View<const float> first, second;

  HST_HD auto line(Index plane, Index row) const {
    return [a = first.row(plane, row), b = second.row(plane, row)](int column) { return a[column] - b[column]; };
  }
};

// How each sinogram differs from its neighbours. A wall is in all of them, and a pixel's gain in one.
struct DifferFromNeighbours {
  static constexpr Index reach = 2;

  View<float> out;
  View<const float> values;

  HST_HD auto line(Index plane, Index row) const {
    const Index first = plane > reach ? plane - reach : 0,
                last = clamped<Index>(plane + reach, 0, out.shape.planes - 1);
    return [=, this](int column) {
      float sum = 0;
      for (Index other = first; other <= last; ++other) sum += values(plane, row, column) - values(other, row, column);
      return sum / static_cast<float>(last > first ? last - first : 1);
    };
  }
};

// Of each column, over the groups: the median, its size, and the spread about it. The rest is for verdicts and sorting.
enum class Steady { part, size, spread, verdict, flag, sorted, ranks, scratch, count };

struct SteadyParts {
  View<float> out;  // Steady::part alone.
  View<const float> values;
  Index part_stride;

  static HST_HD float median_of(float* list, int count) {
    for (int i = 1; i < count; ++i)
      for (int j = i; j > 0 && list[j] < list[j - 1]; --j) {
        const float lower = list[j];
        list[j] = list[j - 1];
        list[j - 1] = lower;
      }
    return (list[(count - 1) / 2] + list[count / 2]) / 2;
  }

  HST_HD auto line(Index plane, Index /*row*/) const {
    return [=, this, count = static_cast<int>(values.shape.rows)](int column) {
      float list[most_steady_groups] = {};
      for (int group = 0; group < count; ++group) list[group] = values(plane, group, column);
      const float median = median_of(list, count);
      for (int group = 0; group < count; ++group) list[group] = fabsf(list[group] - median);
      return ThreeParts{{median, fabsf(median), 1.48F * median_of(list, count)}};
    };
  }
};

// One sinogram's steady parts, about its axis.
struct SteadyRows {
  static constexpr int most_shift = 6;

  const float* first;
  Index stride;
  int columns, twice_center;

  HST_HD SteadyRows(const View<const float>& steady, const GuardAxis& axis, Index plane)
      : first(steady.row(plane, 0)),
        stride(steady.row_stride),
        columns(static_cast<int>(steady.shape.columns)),
        twice_center(axis.twice_center(plane)) {}

  HST_HD float at(Steady row, int column) const {
    return column >= 0 && column < columns ? first[static_cast<Index>(row) * stride + column] : 0;
  }
  HST_HD float usual() const { return 1.48F * at(Steady::sorted, columns / 2); }

  // Without what is one column wide.
  HST_HD float wide(int column) const {
    const float left = at(Steady::part, column - 1), right = at(Steady::part, column + 1);
    return clamped(at(Steady::part, column), fminf(left, right), fmaxf(left, right));
  }

  // Whether the other side of the axis shows the same here, well above `noise`.
  template <class Value>
  HST_HD bool is_mirrored(int column, int reach, float noise, Value value) const {
    const int step = reach > 8 ? reach / 8 : 1;
    for (int shift = -most_shift; shift <= most_shift; ++shift) {
      float product = 0, energy = 0;
      for (int u = column - reach; u <= column + reach; u += step) {
        const float own = value(u), image = value(twice_center + shift - u);
        product += own * image;
        energy += (own * own + image * image) / 2 + noise * noise;
      }
      if (product > 0.6F * energy) return true;
    }
    return false;
  }
};

// 1 for a column that stands out at all angles, and is no wall.
struct JudgeOutliers {
  View<float> out;
  View<const float> steady, groups;
  GuardAxis axis;
  int reach;
  float signal_to_noise;

  HST_HD auto line(Index plane, Index /*row*/) const {
    return [=, this, rows = SteadyRows(steady, axis, plane), level = groups.row(plane, 0)](int column) {
      const float size = rows.at(Steady::size, column);
      if (size <= signal_to_noise * rows.usual()) return 0.0F;
      // What dwells here for most angles passes through the columns nearby at the others.
      const bool is_lone = fabsf(rows.wide(column)) <= size / 3;
      for (int u = column - (is_lone ? 0 : 3); u <= column + (is_lone ? 0 : 3); ++u)
        if (size <= (is_lone ? 1.5F : 2) * rows.at(Steady::spread, u)) return 0.0F;
      const int image = rows.twice_center - column, last = rows.columns - 1;
      // With no other side to ask: a band leaves the level on its two sides alike, and a wall does not.
      if (image < 0 || image > last) {
        const float step = level[clamped(column + 2 * reach, 0, last)] - level[clamped(column - 2 * reach, 0, last)];
        return !is_lone && fabsf(step) > size ? 0.0F : 1.0F;
      }
      // Other stripes hide the likeness of two sharp edges, but hardly their peaks.
      const float part = rows.at(Steady::part, column);
      for (int u = image - SteadyRows::most_shift; u <= image + SteadyRows::most_shift; ++u)
        if (abs(u - column) > 2 && rows.at(Steady::part, u) * part > 0.6F * size * size) return 0.0F;
      return rows.is_mirrored(column, reach, size / 16, [&](int u) { return rows.wide(u); }) ? 0.0F : 1.0F;
    };
  }
};

// The outliers with their flanks, as far as `reach`. The outermost columns count as sound.
struct WidenOutliers {
  View<float> out;
  View<const float> steady;
  GuardAxis axis;
  int reach;

  HST_HD auto line(Index plane, Index /*row*/) const {
    return [=, this, rows = SteadyRows(steady, axis, plane)](int column) {
      const int span = rows.at(Steady::size, column) > rows.usual() || reach == 0 ? reach : 1;
      float flag = 0;
      for (int u = column - span; u <= column + span; ++u) flag = fmaxf(flag, rows.at(Steady::verdict, u));
      // What passes behind a band may hide some of its columns from the verdict.
      const float part = rows.at(Steady::part, column);
      const bool has_image = rows.twice_center - column >= 0 && rows.twice_center - column < rows.columns;
      for (int side = -1; side <= 1 && has_image; side += 2)
        for (int u = column; abs(u - column) <= 4 * reach && rows.at(Steady::part, u) * part > 0 &&
                             rows.at(Steady::size, u) > 2 * rows.usual();
             u += side)
          flag = fmaxf(flag, rows.at(Steady::verdict, u));
      return column == 0 || column == rows.columns - 1 ? 0 : flag;
    };
  }
};

// The usual size of stripes in a band. Wide stripes come with finer ones; what is there without them is sample.
struct BandScale {
  View<float> out;  // Holds the scale of the band before, unless this is the first.
  View<const float> steady;
  bool is_first;

  HST_HD auto line(Index plane, Index /*row*/) const {
    return [=, this, usual = SteadyRows(steady, {}, plane).usual()](int /*column*/) {
      return is_first ? usual : fminf(usual, 2.5F * out(plane, 0, 0));
    };
  }
};

// The share of a band's steady part that is stripe: none where it is mirrored, and little where the angles differ.
struct JudgeBand {
  View<float> out;
  View<const float> steady, scales;
  GuardAxis axis;
  int step;

  HST_HD auto line(Index plane, Index /*row*/) const {
    return [=, this, rows = SteadyRows(steady, axis, plane), scale = scales(plane, 0, 0)](int column) {
      if (rows.is_mirrored(column, 4 * step, 1.5F * scale, [&](int u) { return rows.at(Steady::part, u); }))
        return 0.0F;
      float doubt = FLT_MIN;
      for (int u = column - 2; u <= column + 2; ++u) doubt += rows.at(Steady::spread, u) * rows.at(Steady::spread, u);
      return scale * scale / (scale * scale + doubt / 20);
    };
  }
};

// No more than three usual stripes' worth, so a scan without stripes loses nothing.
struct BandStripes {
  View<float> out;
  View<const float> steady, scales;
  int step;

  HST_HD auto line(Index plane, Index /*row*/) const {
    return [=, this, rows = SteadyRows(steady, {}, plane), most = 3 * scales(plane, 0, 0)](int column) {
      float share = 0;
      for (int u = column - step; u <= column + step; ++u)
        share += rows.at(Steady::verdict, clamped(u, 0, rows.columns - 1));
      return clamped(rows.at(Steady::part, column), -most, most) * share / static_cast<float>(2 * step + 1);
    };
  }
};

// 1 for a column that is stuck or flickers, by its fluctuation beside the usual one far and near, or whose fault
// changes with the angle far more than its neighbours differ.
struct FlagLifeless {
  View<float> out;
  View<const float> own, far, near, groups;

  HST_HD bool is_erratic(Index plane, int column) const {
    float least = FLT_MAX, most = -FLT_MAX, gap = 0;
    for (Index group = 0; group < groups.shape.rows; ++group) {
      const float* at = &groups(plane, group, column);
      const float fault = *at - clamped(*at, fminf(at[-1], at[1]), fmaxf(at[-1], at[1]));
      least = fminf(least, fault), most = fmaxf(most, fault), gap = fmaxf(gap, fabsf(at[1] - at[-1]));
    }
    return groups.shape.rows >= 8 && most - least > 5 * gap;
  }

  HST_HD auto line(Index plane, Index /*row*/) const {
    return [=, this](int column) {
      if (column == 0 || column == out.shape.columns - 1) return 0.0F;
      const float value = own(plane, 0, column), beside = near(plane, 0, column);
      return value < 0.1F * far(plane, 0, column) || (value > 6 * beside && beside > 0) || is_erratic(plane, column)
                 ? 1.0F
                 : 0.0F;
    };
  }
};

// From the attenuation as it was and as it should be, the term or the factor that mends it.
struct MendingShare {
  View<float> out;  // As it should be.
  View<const float> before;
  bool is_attenuation;

  HST_HD auto line(Index plane, Index row) const {
    return [after = out.row(plane, row), was = before.row(plane, row), linear = is_attenuation](int column) {
      return linear ? after[column] - was[column] : expf(was[column] - after[column]);
    };
  }
};

// For `mean`. A slope goes on beyond the edges.
struct BlurColumns {
  View<float> out;
  View<const float> values;
  float sigma;

  HST_HD auto line(Index plane, Index row) const {
    return [=, this, from = values.row(plane, row), last = static_cast<int>(out.shape.columns) - 1](int column) {
      const int reach = static_cast<int>(3 * sigma);
      float sum = 0, total = 0;
      for (int i = -reach; i <= reach; ++i) {
        const int edge = clamped(column + i, 0, last);
        const float weight = i == 0 ? 1 : expf(-static_cast<float>(i * i) / (2 * sigma * sigma));
        sum += weight * (2 * from[edge] - from[clamped(2 * edge - column - i, 0, last)]);
        total += weight;
      }
      return sum / total;
    };
  }
};

using SteadyOps = PixelOps<SmoothColumns, Difference, DifferFromNeighbours, SteadyParts, JudgeOutliers, WidenOutliers,
                           BandScale, JudgeBand, BandStripes, FlagLifeless, MendingShare, BlurColumns>;

}  // namespace hst
