// A flat of its own for each projection, after Van Nieuwenhove et al. (2015).
#pragma once

#include <memory>
#include <vector>

#include "filters/stages/stage.hpp"

namespace hst {

// A flat is the mean flat times 1 plus a weighted sum of components.
struct ComponentWeights {
  float taken = 0;   // Of the flat that the correction has divided by, which lies between two series.
  float fitted = 0;  // Of the projection's own.
};

struct FlatModel {
  std::vector<float> components;          // As [component][row][column].
  std::vector<ComponentWeights> weights;  // As [projection][component].
};

// Where the beam all but ends, the components are only noise.
inline constexpr float least_flat_share = 0.05F;

struct ExchangeFlat {
  View<float> out;
  View<const float> components;  // In the rows of `out`.
  const ComponentWeights* weights;
  const std::int32_t* projections;

  HST_HD auto line(Index plane, Index row) const {
    return [values = out.row(plane, row), first = components.row(0, row), stride = components.plane_stride,
            count = static_cast<int>(components.shape.planes),
            own = weights + projections[plane] * components.shape.planes](int column) {
      float taken = 1, fitted = 1;
      for (int i = 0; i < count; ++i) {
        const float component = first[i * stride + column];
        taken += own[i].taken * component;
        fitted += own[i].fitted * component;
      }
      return values[column] * clamped(taken, least_flat_share, FLT_MAX) / clamped(fitted, least_flat_share, FLT_MAX);
    };
  }
};

using DynamicFlatOps = PixelOps<ExchangeFlat>;

class DynamicFlats final : public Stage {
 public:
  // Without a model it takes the same memory, and changes nothing.
  DynamicFlats(const Shape& components, Index projections, std::shared_ptr<const FlatModel> model)
      : components_(components), projections_(projections), model_(std::move(model)) {}

  StageTraits traits() const override {
    return {.name = "dynamic flats", .domain = Domain::raw_pixels, .in_place = true, .serves_search = true};
  }

  Step bind(const StageSizes& /*largest*/, Arena& arena) const override {
    const auto place = [&]<class T>(Index count, const std::vector<T> FlatModel::*values) -> const T* {
      arena.reserve_on_host(count * bytes_of<T>);  // The model itself.
      if (!model_) return arena.take_zeros<T>(count).data;
      return arena.upload<T>(count, [&]() -> const std::vector<T>& { return *model_.*values; }).data;
    };
    const View<const float> components = dense_view(place(components_.size(), &FlatModel::components), components_);
    const ComponentWeights* weights = place(projections_ * components_.planes, &FlatModel::weights);
    return [=](const StageCall& call) {
      call.backend.map({ExchangeFlat{call.in, components.rows(call.in_rows), weights, call.projections}});
      return call.in;
    };
  }

 private:
  Shape components_;
  Index projections_;
  std::shared_ptr<const FlatModel> model_;
};

}  // namespace hst
