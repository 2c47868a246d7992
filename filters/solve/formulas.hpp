// The solvers' arithmetic, element by element. A formula takes a factor `k`, and then one value of each input.
#pragma once

#include <utility>

#include "filters/device/pixel_op.hpp"

namespace hst {

// One number, or one for each plane or row, on the device.
struct Factor {
  float all = 1;
  const float* each = nullptr;
  Index by_plane = 0, by_row = 0;
};

template <class Formula>
struct Apply {
  View<float> out;
  Formula formula;
  Factor factor;
  View<const float> in[Formula::inputs];

  struct Line {
    Formula formula;
    float k;
    const float* rows[Formula::inputs];

    template <int... i>
    HST_HD float at(int column, std::integer_sequence<int, i...> /*inputs*/) const {
      return formula(k, rows[i][column]...);
    }
    HST_HD float operator()(int column) const { return at(column, std::make_integer_sequence<int, Formula::inputs>()); }
  };

  HST_HD Line line(Index plane, Index row) const {
    Line own{formula, factor.each != nullptr ? factor.all * factor.each[plane * factor.by_plane + row * factor.by_row]
                                             : factor.all};
    for (int i = 0; i < Formula::inputs; ++i) own.rows[i] = in[i].row(plane, row);
    return own;
  }
};

// Row r of a plane of `out` is the sum of a formula over the rows r, r + `out`'s rows, and so on.
template <class Formula>
struct SumDown {
  View<float> out;
  Apply<Formula> terms;

  HST_HD auto line(Index plane, Index first) const {
    return [=, this](int column) {
      float sum = 0;
      for (Index row = first; row < terms.in[0].shape.rows; row += out.shape.rows)
        sum += terms.line(plane, row)(column);
      return sum;
    };
  }
};

struct Scaled {
  static constexpr int inputs = 1;
  float least = -FLT_MAX;
  HST_HD float operator()(float k, float a) const { return k * a < least ? least : k * a; }
};

struct PlusScaled {
  static constexpr int inputs = 2;
  HST_HD float operator()(float k, float a, float b) const { return a + k * b; }
};

struct Product {
  static constexpr int inputs = 2;
  HST_HD float operator()(float k, float a, float b) const { return k * a * b; }
};

struct LessBoth {
  static constexpr int inputs = 3;
  HST_HD float operator()(float k, float a, float b, float c) const { return k * a - b - c; }
};

struct SquaredSum {
  static constexpr int inputs = 2;
  HST_HD float operator()(float k, float a, float b) const { return (a + k * b) * (a + k * b); }
};

// The same, where a pixel has any weight.
struct Misfit {
  static constexpr int inputs = 3;
  HST_HD float operator()(float k, float a, float b, float weight) const {
    return weight > 0 ? SquaredSum()(k, a, b) : 0;
  }
};

struct WhereLit {
  static constexpr int inputs = 2;
  HST_HD float operator()(float k, float a, float weight) const { return weight > 1e-3F ? k * a : 0; }
};

// By a sum of the transform's weights, in voxel lengths. What hardly meets anything counts for nothing.
struct PerLength {
  static constexpr int inputs = 2;
  HST_HD float operator()(float k, float a, float length) const { return length > 0.01F ? k * a / length : 0; }
};

struct SirtResidual {
  static constexpr int inputs = 3;
  HST_HD float operator()(float /*k*/, float data, float projected, float weight) const {
    return weight * (data - projected);
  }
};

struct SirtUpdate {
  static constexpr int inputs = 3;
  float least;
  HST_HD float operator()(float k, float x, float step, float length) const {
    return Scaled{least}(1, x + PerLength()(k, step, length));
  }
};

struct MlemRatio {
  static constexpr int inputs = 2;
  HST_HD float operator()(float /*k*/, float data, float projected) const { return data / Scaled{1e-6F}(1, projected); }
};

// With a `k` of 0 it changes nothing. The floor keeps a CPU from slow, subnormal numbers.
struct MlemUpdate {
  static constexpr int inputs = 3;
  HST_HD float operator()(float k, float x, float ratios, float length) const {
    return Scaled{1e-20F}(x, 1 - k + PerLength()(k, ratios, length));
  }
};

// How much of a pixel's misfit is put down to its noise: none at a weight of 1, and all at 0.
struct SlackUpdate {
  static constexpr int inputs = 3;
  HST_HD float operator()(float k, float slack, float dual, float weight) const {
    return (slack + k * dual) * (1 - weight) / (1 - weight + k * weight);
  }
};

// A line integral's variance is the inverse of its counts. With a `k` of 0 it says nothing of them.
struct CountWeight {
  static constexpr int inputs = 2;
  HST_HD float operator()(float k, float line_integral, float beam) const {
    return beam * expf(-k * clamped(line_integral, 0.0F, 20.0F));
  }
};

using FormulaOps =
    PixelOps<Apply<Scaled>, Apply<PlusScaled>, Apply<Product>, Apply<LessBoth>, Apply<PerLength>, Apply<SirtResidual>,
             Apply<SirtUpdate>, Apply<MlemRatio>, Apply<MlemUpdate>, Apply<SlackUpdate>, Apply<CountWeight>,
             SumDown<Product>, SumDown<SquaredSum>, SumDown<Misfit>, Apply<WhereLit>>;

}  // namespace hst
