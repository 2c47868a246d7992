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
  std::optional<TurnWindow> window;  // Of a helix.
};

class Fbp final : public Method {
 public:
  explicit Fbp(FbpSpec spec) : spec_(std::move(spec)) {}

  const FbpSpec& spec() const { return spec_; }

  MethodTraits traits() const override;
  Range rows_for(const Steps& slices) const override { return rows_in(slices, {0, spec_.geometry.count()}); }
  Range rows_in(const Steps& slices, Range positions) const override;
  bool needs(const Steps& slices, Range positions) const override;
  Approach approach(const DeviceInfo& device, Index planes_together, bool in_order) const override;
  MethodStep bind(const Plan& plan, Arena& arena) const override;
  std::string text(const Plan& plan) const override;

 private:
  bool planes_are_rows() const {
    return spec_.geometry.is_orbit() && !spec_.is_sweep && rows_are_planes(spec_.detector, std::ssize(spec_.planes));
  }
  // They are, or become so once a helix is unwound.
  bool is_upright() const {
    return planes_are_rows() || (spec_.window && !spec_.is_sweep && spec_.detector.axis.is_level());
  }
  // Calls `visit(geometry, box)` for all slices of a volume together, and for each of a sweep.
  template <class Visit>
  void for_each_box(const Steps& slices, const Visit& visit) const;
  // With the plan's sizes.
  BackprojectorSpec projector_for(const Plan& plan) const;

  FbpSpec spec_;
};

}  // namespace hst
