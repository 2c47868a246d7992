// The small tables that the GPU projectors read.
#pragma once

#include "cuda/runtime/stream.hpp"
#include "filters/project/backprojector.hpp"

namespace hst::gpu {

class GeometryTables {
 public:
  GeometryTables(Stream& stream, const BackprojectorSpec& spec);

  void upload(const Backprojection& job);

  // A job has one or the other.
  const Direction* directions() const { return directions_.as<Direction>(); }
  const PosedView* views() const { return directions_.as<PosedView>(); }
  const PlaneMap* planes() const { return planes_.as<PlaneMap>(); }

 private:
  Stream& stream_;
  Buffer directions_, planes_;
  std::vector<double> angles_deg_;  // Those uploaded last.
  std::vector<PlaneMap> maps_;
};

// Factors that bring data into the range of half precision, from the min/max reduction. They are powers of two, so
// they add no rounding, and they stay on the device.
class HalfScales {
 public:
  HalfScales(Stream& stream, Index most_planes);

  const float* for_each_plane(View<const float> values);
  const float* for_all(View<const float> values);

 private:
  Stream& stream_;
  Buffer statistics_, scales_;
};

}  // namespace hst::gpu
