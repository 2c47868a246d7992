// Filtered backprojection.
#pragma once

#include "engine/methods/filtering.hpp"
#include "filters/project/driver.hpp"

namespace hst {

struct FbpSpec {
  Detector detector;  // The chain's output.
  Geometry geometry;
  Filtering filtering;
  ProjectorWish wish;
  Grid grid;
  // By slice. A volume's differ only in z, which rises; a sweep's differ in their axes.
  std::vector<Plane> planes;
  bool is_sweep = false;
};

class Fbp final : public Method {
 public:
  explicit Fbp(FbpSpec spec) : spec_(std::move(spec)) {}

  const FbpSpec& spec() const { return spec_; }

  MethodTraits traits() const override { return {spec_.grid.rows, spec_.grid.columns, is_upright(), spec_.is_sweep}; }
  Range rows_for(const Steps& slices) const override;
  Approach approach(const DeviceInfo& device, Index planes_together, bool in_order) const override;
  MethodStep bind(const Plan& plan, Arena& arena) const override;
  std::string text(const Plan& plan) const override;

 private:
  bool is_upright() const {
    return spec_.geometry.orbit() && !spec_.is_sweep && rows_are_planes(spec_.detector, std::ssize(spec_.planes));
  }
  // With the plan's sizes.
  BackprojectorSpec projector_for(const Plan& plan) const;

  FbpSpec spec_;
};

}  // namespace hst
