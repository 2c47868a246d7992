// Pairs of projections, padded for the Fourier transform.
#pragma once

#include "filters/cpu/rows/pack.hpp"
#include "filters/stages/phase_ops.hpp"

namespace hst::cpu {

inline void fill_row(const PackImages& op, Index plane, Index row) {
  const auto [planes, rows, columns] = op.projections.shape;
  const Index from = op.source_row(row), end = op.columns_before + columns;
  const float* first = op.projections.row(2 * plane, from);
  const float* second = op.projections.row(std::min(2 * plane + 1, planes - 1), from);
  float* out = op.out.row(plane, row);
  fill_pairs(out, {0, op.columns_before}, first[0], second[0]);
  interleave(out + 2 * Index{op.columns_before}, first, second, columns);
  fill_pairs(out, {end, op.out.shape.columns / 2}, first[columns - 1], second[columns - 1]);
}

}  // namespace hst::cpu
