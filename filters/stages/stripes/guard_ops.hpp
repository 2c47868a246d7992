// The per-pixel steps that tell the sample from stripes, in what a method has removed. Planes are sinograms, and rows
// are groups of angles unless a Trait names them.
#pragma once

#include "filters/device/pixel_op.hpp"
#include "filters/geometry/axis.hpp"

namespace hst {

// From a group's sum to its attenuation.
struct GroupAttenuation {
  View<float> out;
  Index angles;
  bool is_attenuation;

  HST_HD auto line(Index plane, Index row) const {
    const Index members = (row + 1) * angles / out.shape.rows - row * angles / out.shape.rows;
    const auto count = static_cast<float>(members);
    return [=, sums = out.row(plane, row), linear = is_attenuation](int column) {
      return linear ? sums[column] / count : -logarithm(clamped(sums[column] / count, 1e-6F, 1e6F));
    };
  }
};

struct RemovedAttenuation {
  View<float> out;  // The attenuation before.
  View<const float> after;

  HST_HD auto line(Index plane, Index row) const {
    return [before = out.row(plane, row), left = after.row(plane, row)](int column) {
      return before[column] - left[column];
    };
  }
};

// Of each column, over the groups: the mean and the largest of what was removed in stretches of three columns or more,
// the mean of what was removed in narrower ones, and the mean of what is left.
enum class Trait { wide, largest, narrow, left, count };

struct ColumnTraits {
  View<float> out;
  View<const float> removed, wide, left;

  HST_HD auto line(Index plane, Index row) const {
    return [=, this, trait = static_cast<Trait>(row)](int column) {
      float sum = 0, largest = 0;
      for (Index group = 0; group < wide.shape.rows; ++group) {
        const float own = wide(plane, group, column);
        largest = fmaxf(largest, fabsf(own));
        sum += trait == Trait::wide   ? own
               : trait == Trait::left ? left(plane, group, column)
                                      : removed(plane, group, column) - own;
      }
      return trait == Trait::largest ? largest : sum / static_cast<float>(wide.shape.rows);
    };
  }
};

// Column 0: the range of the attenuation before. Column 1: the usual size of a wide change, which is noise.
struct ChangeScales {
  View<float> out;
  View<const float> traits;

  HST_HD auto line(Index plane, Index /*row*/) const {
    return [wide = traits.row(plane, static_cast<Index>(Trait::wide)),
            left = traits.row(plane, static_cast<Index>(Trait::left)),
            largest = traits.row(plane, static_cast<Index>(Trait::largest)),
            count = static_cast<int>(traits.shape.columns)](int column) {
      float low = INFINITY, high = -INFINITY, usual = INFINITY;
      for (int u = 0; u < count && column == 0; ++u) {
        low = fminf(low, left[u] + wide[u]);
        high = fmaxf(high, left[u] + wide[u]);
      }
      for (int round = 0; round < 3 && column == 1; ++round) {
        float sum = 0, terms = 0;
        for (int u = 0; u < count; ++u) {
          sum += largest[u] <= 2 * usual ? largest[u] : 0;
          terms += largest[u] <= 2 * usual ? 1 : 0;
        }
        usual = sum / terms;
      }
      return column == 0 ? high - low : usual;
    };
  }
};

// One sinogram's traits, about its axis.
struct TraitRows {
  static constexpr int reach = 12, most_shift = 4;

  const float* first;
  Index stride;
  int columns, twice_center;

  HST_HD float at(Trait trait, int column) const {
    return column >= 0 && column < columns ? first[static_cast<Index>(trait) * stride + column] : 0;
  }

  // The largest change nearby, by which all its columns are judged.
  HST_HD int peak_near(int column) const {
    int peak = column;
    for (int u = column - reach; u <= column + reach; ++u)
      peak = at(Trait::largest, u) > at(Trait::largest, peak) ? u : peak;
    return peak;
  }

  HST_HD bool is_mirrored(int peak) const {
    for (int shift = -most_shift; shift <= most_shift; ++shift) {
      float product = 0, energy = 0;
      for (int u = peak - reach; u <= peak + reach; ++u) {
        const float own = at(Trait::wide, u), image = at(Trait::wide, twice_center + shift - u);
        product += own * image;
        energy += (own * own + image * image) / 2;
      }
      if (product > 0.7F * energy) return true;
    }
    return false;
  }

  // On the axis anything is its own mirror image. A sample there is strong, and shaded by what lies about it.
  HST_HD bool is_stripe_on_axis(int column, int peak, float range) const {
    const float taken = at(Trait::wide, peak);
    const int zone = clamped(columns / 10, 0, 8 * reach);
    return (abs(2 * peak - twice_center) <= zone || abs(2 * column - twice_center) <= zone) &&
           (fabsf(taken) < 0.1F * range || -taken > fabsf(at(Trait::left, peak)) / 2);
  }

  HST_HD bool has_mirror_image(int peak) const { return twice_center - peak >= 0 && twice_center - peak < columns; }

  // A band leaves the level on its two sides alike, and a sample's wall does not.
  HST_HD bool is_outline(int peak) const {
    const auto level = [&](int u) {
      return at(Trait::left, clamped(u, 0, columns - 1)) + at(Trait::wide, clamped(u, 0, columns - 1));
    };
    return fabsf(level(peak + 2 * reach) - level(peak - 2 * reach)) > at(Trait::largest, peak);
  }
};

struct GuardAxis {
  float center = 0, by_row = 0;  // In the detector's row 0, and from each to the next.
  Index first_row = 0;

  static GuardAxis of(const Axis& axis, Index first_row) {
    const double by_row = -std::tan(radians(axis.roll_deg));
    return {static_cast<float>(axis.center - by_row * axis.center_row), static_cast<float>(by_row), first_row};
  }

  HST_HD int twice_center(Index plane) const {
    return static_cast<int>(floorf(2 * (center + by_row * static_cast<float>(first_row + plane)) + 0.5F));
  }
  HST_HD TraitRows rows_of(const View<const float>& traits, Index plane) const {
    return {traits.row(plane, 0), traits.row_stride, static_cast<int>(traits.shape.columns), twice_center(plane)};
  }
};

// 1 where what was removed is sample, else 0. It counts the places where much of the sample may stay lost.
struct JudgeChanges {
  View<float> out;
  View<const float> wide, traits, scales;
  GuardAxis axis;
  bool restores;
  Counter* altered;

  // A stripe keeps its shape and place through all angles, whatever its height does.
  HST_HD bool moves(Index plane, const TraitRows& rows, int peak) const {
    const int first = peak > rows.reach ? peak - rows.reach : 0, last = clamped(peak + rows.reach, 0, rows.columns - 1);
    float shape = 0, steepest = 0, explained = 0, energy = 0;
    for (int u = first; u <= last; ++u) {
      shape += rows.at(Trait::wide, u) * rows.at(Trait::wide, u);
      steepest = fmaxf(steepest, fabsf(rows.at(Trait::wide, u + 1) - rows.at(Trait::wide, u - 1)));
    }
    for (Index group = 0; group < wide.shape.rows; ++group) {
      float product = 0;
      for (int u = first; u <= last; ++u) {
        product += wide(plane, group, u) * rows.at(Trait::wide, u);
        energy += wide(plane, group, u) * wide(plane, group, u);
      }
      explained += product * product;
    }
    // Movement blurs the edges of the mean, so with sharp ones it must be plainer.
    return explained < (steepest > 0.6F * rows.at(Trait::largest, peak) ? 0.92F : 0.975F) * shape * energy;
  }

  HST_HD auto line(Index plane, Index /*row*/) const {
    return [=, this, rows = axis.rows_of(traits, plane), range = scales(plane, 0, 0),
            noise = scales(plane, 0, 1)](int column) {
      // From the flank of a change, the first step only reaches its slope.
      const int peak = rows.peak_near(rows.peak_near(column));
      const float size = rows.at(Trait::largest, peak);
      if (size <= clamped((restores ? 3 : 1.5F) * noise, 0.03F * range, 0.2F * range) ||
          rows.is_stripe_on_axis(column, peak, range))
        return Checked<float>{0, false};
      const bool has_image = rows.has_mirror_image(peak);
      const bool is_sample = (has_image ? rows.is_mirrored(peak) : rows.is_outline(peak)) ||
                             (size > 0.07F * range && moves(plane, rows, peak));
      // A rim's share of the attenuation falls with the root of the sample's width.
      const float taken = fabsf(rows.at(Trait::wide, peak)) / range;
      const bool is_lost = is_sample ? !restores && taken > 0.35F / sqrtf(static_cast<float>(rows.columns))
                                     : !has_image && taken > 0.13F;
      return Checked<float>{is_sample ? 1.0F : 0.0F, is_lost && column == peak};
    };
  }
};

// What to give back to each group: as a factor, or for line integrals as a term.
struct SampleShare {
  View<float> out;  // The wide changes.
  View<const float> removed, traits, verdicts;
  GuardAxis axis;
  bool is_attenuation;

  HST_HD auto line(Index plane, Index row) const {
    return [wide = out.row(plane, row), all = removed.row(plane, row), is_sample = verdicts.row(plane, 0),
            rows = axis.rows_of(traits, plane), linear = is_attenuation](int column) {
      if (is_sample[column] == 0) return linear ? 0.0F : 1.0F;
      // The very tip of a thin wall is narrow too. But it moves with the angle, or is there on both sides.
      const float own = rows.at(Trait::narrow, column);
      float mirrored = 0;
      for (int image = rows.twice_center - column - 1; image <= rows.twice_center - column + 1; ++image) {
        const float other = image == column ? 0 : rows.at(Trait::narrow, image);
        const float common = clamped(0.0F, fminf(own, other), fmaxf(own, other));
        mirrored = fabsf(common) > fabsf(mirrored) ? common : mirrored;
      }
      const float most = fabsf(wide[column]);
      const float lost = wide[column] + clamped(all[column] - wide[column] - own + mirrored, -most, most);
      return linear ? lost : expf(-lost);
    };
  }
};

// Each group's factors or terms, interpolated between the groups.
struct ApplyShares {
  View<float> out;
  View<const float> shares;
  bool is_attenuation;

  HST_HD auto line(Index plane, Index row) const {
    const auto groups = static_cast<float>(shares.shape.rows);
    const float at = clamped((static_cast<float>(row) + 0.5F) * groups / static_cast<float>(out.shape.rows) - 0.5F,
                             0.0F, groups - 1);
    const auto group = static_cast<Index>(at);
    return [values = out.row(plane, row), before = shares.row(plane, group),
            after = shares.row(plane, clamped<Index>(group + 1, 0, shares.shape.rows - 1)),
            way = at - static_cast<float>(group), linear = is_attenuation](int column) {
      const float share = before[column] + way * (after[column] - before[column]);
      return linear ? values[column] + share : values[column] * share;
    };
  }
};

using GuardOps =
    PixelOps<GroupAttenuation, RemovedAttenuation, ColumnTraits, ChangeScales, JudgeChanges, SampleShare, ApplyShares>;

}  // namespace hst
