// Filtered backprojection of every window of a time series, from a ring of the latest filtered projections.
#pragma once

#include "engine/methods/fbp.hpp"

namespace hst {

struct SeriesSpec {
  FbpSpec fbp;                 // Its planes are rows, and its geometry has the projections of all windows.
  Steps slices;                // Of each volume.
  std::vector<Range> windows;  // Among the job's projections. Neither end goes back.
  std::function<std::vector<double>(std::span<const double> angles_deg)> weights_of;
};

// Its slices count through the volumes.
class FbpSeries final : public Method {
 public:
  explicit FbpSeries(SeriesSpec spec);

  MethodTraits traits() const override;
  Range rows_for(const Steps& planes) const override;
  bool needs(const Steps& planes, Range positions) const override;
  Approach approach(const DeviceInfo& device, Index planes_together, bool in_order) const override;
  MethodStep bind(const Plan& plan, Arena& arena) const override;
  std::string text(const Plan& plan) const override;

 private:
  class Bound;

  Range volumes_of(const Steps& planes) const {
    return {planes.first / spec_.slices.count, planes.last() / spec_.slices.count + 1};
  }
  Steps slices_of(const Steps& planes) const;

  SeriesSpec spec_;
  Index longest_ = 0;
  bool overlaps_ = false;
};

}  // namespace hst
