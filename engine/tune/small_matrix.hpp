// Symmetric matrices of a few rows, with no negative eigenvalue.
#pragma once

#include <cmath>
#include <numeric>
#include <vector>

#include "hst/index.hpp"

namespace hst {

using Vector = std::vector<double>;
using SmallMatrix = std::vector<Vector>;

inline double dot_product(const Vector& one, const Vector& other) {
  return std::inner_product(one.begin(), one.end(), other.begin(), 0.0);
}

// What the matrix leaves undetermined comes out as 0.
Vector solved(SmallMatrix matrix, Vector right_side);

// Orthonormal, and those of the largest eigenvalues first. Beyond the matrix's rank they are 0.
SmallMatrix leading_eigenvectors(const SmallMatrix& matrix, Index count);

Vector product_of(const SmallMatrix& matrix, const Vector& vector);
double trace_of(const SmallMatrix& matrix);

}  // namespace hst
