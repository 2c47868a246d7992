#include "engine/tune/small_matrix.hpp"

#include <algorithm>

namespace hst {
namespace {

void take_multiple(Vector& from, const Vector& taken, double factor) {
  for (std::size_t i = 0; i < from.size(); ++i) from[i] -= factor * taken[i];
}

}  // namespace

Vector product_of(const SmallMatrix& matrix, const Vector& vector) {
  Vector product(matrix.size());
  std::ranges::transform(matrix, product.begin(), [&](const Vector& row) { return dot_product(row, vector); });
  return product;
}

double trace_of(const SmallMatrix& matrix) {
  double trace = 0;
  for (std::size_t i = 0; i < matrix.size(); ++i) trace += matrix[i][i];
  return trace;
}

Vector solved(SmallMatrix matrix, Vector right_side) {
  const double damping = 1e-7 * trace_of(matrix) + 1e-30;
  for (std::size_t i = 0; i < matrix.size(); ++i) matrix[i][i] += damping;
  for (std::size_t pivot = 0; pivot < matrix.size(); ++pivot)
    for (std::size_t i = 0; i < matrix.size(); ++i) {
      const double factor = i == pivot ? 0 : matrix[i][pivot] / matrix[pivot][pivot];
      take_multiple(matrix[i], matrix[pivot], factor);
      right_side[i] -= factor * right_side[pivot];
    }
  for (std::size_t i = 0; i < matrix.size(); ++i) right_side[i] /= matrix[i][i];
  return right_side;
}

// Power iteration is slow only to part eigenvalues that are nearly equal, and any mixture of those serves as well.
SmallMatrix leading_eigenvectors(const SmallMatrix& matrix, Index count) {
  const double negligible = 1e-9 * trace_of(matrix);
  SmallMatrix found;
  while (std::ssize(found) < count) {
    Vector vector(matrix.size());
    for (std::size_t i = 0; i < vector.size(); ++i) vector[i] = std::sin(std::pow(i + 1 + found.size(), 2));
    for (int round = 0; round < 100; ++round) {
      vector = product_of(matrix, vector);
      for (const Vector& earlier : found) take_multiple(vector, earlier, dot_product(vector, earlier));
      const double length = std::sqrt(dot_product(vector, vector));
      for (double& part : vector) part = length > negligible ? part / length : 0;
    }
    found.push_back(std::move(vector));
  }
  return found;
}

}  // namespace hst
