// The solvers without a prior. A is the transform, b the data and x the volume.
#pragma once

#include "filters/solve/solver.hpp"

namespace hst {

// x += C A' R (b - Ax), where R and C divide by the sums of A's rows and columns.
class Sirt final : public Solver {
 public:
  Sirt(Arena& arena, const SolverSpec& spec) : Solver(arena, spec, 3, 3) {}

 private:
  std::vector<double> begin() override {
    work().fill(other(), 1);
    work().forward(other(), projected());
    work().adjoint(weights(), lengths());
    work().set(weights(), PerLength{}, {}, weights(), projected());
    work().fill(projected(), 0);
    return misfits();
  }

  std::vector<double> step() override {
    work().set(projected(), SirtResidual{}, {}, data(), projected(), weights());
    work().adjoint(projected(), other());
    work().set(other(), SirtUpdate{least()}, work().factor_by_part(state().moving), solution(), other(), lengths());
    work().forward(other(), projected());
    return misfits();
  }

  std::vector<double> misfits() const { return work().sums(Misfit{}, {-1}, projected(), data(), weights()); }
  View<float> lengths() const { return work().volume(2); }
  View<float> projected() const { return work().sinogram(2); }
};

// Conjugate gradients on |Ax - b|. The data become the residual.
class Cgls final : public Solver {
 public:
  Cgls(Arena& arena, const SolverSpec& spec) : Solver(arena, spec, 3, 3) {}

 private:
  std::vector<double> begin() override {
    work().set(data(), Product{}, {}, data(), weights());
    state().memory.assign(state().moving.size(), 0);
    return work().sums(Product{}, {}, data(), data());
  }

  std::vector<double> step() override {
    const View<float> residual = data(), gradient = other(), direction = work().volume(2),
                      projected = work().sinogram(2);
    work().adjoint(residual, gradient);
    const std::vector<double> steepness = work().dots_by_part(gradient, gradient);
    work().set(direction, PlusScaled{}, quotient(steepness, std::exchange(state().memory, steepness)), gradient,
               direction);
    work().forward(direction, projected);
    work().set(projected, Product{}, {}, projected, weights());
    // The best step along the direction. Unlike the textbook's, it cannot raise the misfit, whatever the rounding.
    Factor length = quotient(work().dots_by_part(residual, projected), work().dots_by_part(projected, projected));
    work().set(other(), PlusScaled{}, length, solution(), direction);
    length.all = -length.all;
    work().set(residual, PlusScaled{}, length, residual, projected);
    return work().sums(Product{}, {}, residual, residual);
  }

  Factor quotient(std::vector<double> above, const std::vector<double>& below) {
    for (std::size_t part = 0; part < above.size(); ++part)
      above[part] = below[part] != 0 ? state().moving[part] * above[part] / below[part] : 0;
    return work().factor_by_part(above);
  }
};

// x *= A'(b / Ax) / A'1, where b is not negative.
class Mlem final : public Solver {
 public:
  Mlem(Arena& arena, const SolverSpec& spec) : Solver(arena, spec, 3, 3) {}

 private:
  std::vector<double> begin() override {
    work().set(data(), Product{}, {}, data(), weights());
    work().set(data(), Scaled{0}, {}, data());
    work().adjoint(weights(), lengths());
    work().fill(solution(), 0.5F / static_cast<float>(spec().pair.side));
    return misfits_of(solution());
  }

  std::vector<double> step() override {
    work().set(projected(), MlemRatio{}, {}, data(), projected());
    work().adjoint(projected(), other());
    work().set(other(), MlemUpdate{}, work().factor_by_part(state().moving), solution(), other(), lengths());
    return misfits_of(other());
  }

  std::vector<double> misfits_of(View<const float> volume) const {
    work().forward(volume, projected());
    return work().sums(Misfit{}, {-1}, projected(), data(), weights());
  }
  View<float> lengths() const { return work().volume(2); }
  View<float> projected() const { return work().sinogram(2); }
};

}  // namespace hst
