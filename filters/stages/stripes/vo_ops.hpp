// The per-pixel steps of Vo's stripe removal. Planes are sinograms; a profile has one row for each of them.
#pragma once

#include "filters/device/pixel_op.hpp"

namespace hst {

// Row r of `out` is the sum of the r-th of equal shares of the rows. Long columns take two rounds, which keeps a GPU
// busy and the rounding small.
struct SumRows {
  View<float> out;
  View<const float> values;
  float scale;

  HST_HD auto line(Index plane, Index row) const {
    const Index first = row * values.shape.rows / out.shape.rows, end = (row + 1) * values.shape.rows / out.shape.rows;
    return [=, this, sinogram = values.row(plane, 0)](int column) {
      float sum = 0;
      for (Index k = first; k < end; ++k) sum += sinogram[k * values.row_stride + column];
      return sum * scale;
    };
  }
};

// As SumRows, of each value's distance from the mean of the ten angles around it. A stuck pixel has none.
struct SumFluctuation {
  View<float> out;
  View<const float> values;

  HST_HD auto line(Index plane, Index row) const {
    const int angles = static_cast<int>(values.shape.rows);
    const int first = static_cast<int>(row * angles / out.shape.rows),
              end = static_cast<int>((row + 1) * angles / out.shape.rows);
    return [=, this, sinogram = values.row(plane, 0)](int column) {
      const float level = sinogram[column];  // Taken off, so that a constant column gives exactly zero.
      const auto at = [&](int k) { return sinogram[reflected(k, angles) * values.row_stride + column] - level; };
      float window = 0, sum = 0;
      for (int k = first - 5; k < first + 5; ++k) window += at(k);
      for (int k = first; k < end; ++k) {
        sum += fabsf(at(k) - window / 10);
        window += at(k + 5) - at(k - 5);
      }
      return sum;
    };
  }
};

// How each column compares with its smoothed form: as a ratio, or for line integrals as a difference. Of several rows
// it gives what all have in common. A faulty gain shows in all; a real peak, which smoothing cuts off too, moves about.
struct CommonDeviation {
  View<float> out;
  View<const float> own, smoothed;
  bool by_difference;

  HST_HD auto line(Index plane, Index /*row*/) const {
    return [=, this](int column) {
      float lowest = INFINITY, highest = -INFINITY;
      for (Index row = 0; row < own.shape.rows; ++row) {
        const float value = own(plane, row, column), usual = smoothed(plane, row, column);
        const float deviation = by_difference ? value - usual : usual != 0 ? value / usual : 1;
        lowest = deviation < lowest ? deviation : lowest;
        highest = deviation > highest ? deviation : highest;
      }
      return clamped(by_difference ? 0.0F : 1.0F, lowest, highest);
    };
  }
};

// From a sorted profile, the limits at or below which (column 0) and above which (column 1) a column is faulty.
struct FindLimits {
  View<float> out;
  View<const float> sorted;
  float least_spread, signal_to_noise;

  HST_HD auto line(Index plane, Index row) const {
    return [least = least_spread, ratio = signal_to_noise, values = sorted.row(plane, row),
            count = static_cast<int>(sorted.shape.columns)](int column) {
      // A line through the middle half shows how far sound columns spread.
      const int first = count / 4, used = count - 2 * first;
      const double middle = (count - 1) / 2.0;
      double sum = 0, moment = 0;
      for (int i = first; i < first + used; ++i) {
        sum += values[i];
        moment += (i - middle) * values[i];
      }
      const double slope = used > 1 ? 12 * moment / (used * (1.0 * used * used - 1)) : 0;
      const double outwards = column == 0 ? -1 : 1, end = sum / used + outwards * slope * middle;
      const double reach = ratio * fmax(2 * slope * middle, double{least});
      const bool has_outlier = outwards * (values[column == 0 ? 0 : count - 1] - end) >= reach;
      return static_cast<float>(has_outlier ? end + outwards * reach / 2 : outwards * INFINITY);
    };
  }
};

// 1 for a column that passes the limits or whose neighbour does, else 0.
struct FlagColumns {
  View<float> out;
  View<const float> profile, limits;
  int spared;  // Columns at each edge that are never flagged.

  HST_HD auto line(Index plane, Index row) const {
    const float low = limits(plane, row, 0), high = limits(plane, row, 1);
    const int last = static_cast<int>(out.shape.columns) - 1;
    return [=, values = profile.row(plane, row), edge = spared](int column) {
      bool faulty = false;
      for (int i = -1; i <= 1; ++i) {
        const float value = values[clamped(column + i, 0, last)];
        faulty = faulty || value <= low || value > high;
      }
      return faulty && column >= edge && column <= last - edge ? 1.0F : 0.0F;
    };
  }
};

// Fills flagged columns linearly from the nearest sound ones. The outermost must be sound.
struct BridgeColumns {
  View<float> out;
  View<const float> values, flags;

  HST_HD auto line(Index plane, Index row) const {
    return [from = values.row(plane, row), flagged = flags.row(plane, 0)](int column) {
      if (flagged[column] == 0) return from[column];
      int left = column, right = column;
      while (flagged[left] != 0) --left;
      while (flagged[right] != 0) ++right;
      return from[left] +
             (from[right] - from[left]) * static_cast<float>(column - left) / static_cast<float>(right - left);
    };
  }
};

// Takes each column's gain out of it, and replaces flagged columns by their smoothed form.
struct LevelColumns {
  View<float> out;
  View<const float> smoothed, gains, flags;
  bool by_difference;

  HST_HD auto line(Index plane, Index row) const {
    return [own = out.row(plane, row), smooth = smoothed.row(plane, row), gain = gains.row(plane, 0),
            flagged = flags.row(plane, 0), subtract = by_difference](int column) {
      const float levelled = subtract ? own[column] - gain[column] : own[column] / gain[column];
      return flagged[column] != 0 ? smooth[column] : levelled;
    };
  }
};

// Returns sorted values to their angles.
struct Unsort {
  View<float> out;
  View<const float> sorted;
  View<const std::int32_t> ranks;

  HST_HD auto line(Index plane, Index row) const {
    return [values = sorted.row(plane, 0), stride = sorted.row_stride, rank = ranks.row(plane, row)](int column) {
      return values[rank[column] * stride + column];
    };
  }
};

using VoOps =
    PixelOps<SumRows, SumFluctuation, CommonDeviation, FindLimits, FlagColumns, BridgeColumns, LevelColumns, Unsort>;

}  // namespace hst
