// The latest projections, filtered, on the device; and the slices and volumes that they give.
#pragma once

#include <optional>

#include "engine/run/cleaning_chain.hpp"
#include "engine/run/references.hpp"
#include "filters/device/scratch_buffer.hpp"
#include "hst/live.hpp"

namespace hst {

// For one thread at a time. Each call returns when the device is done.
class LiveWindow {
 public:
  // `job` has the geometry and the stages of a scan on this detector.
  LiveWindow(Backend& backend, Job job, Index capacity);

  // The most frames in one call of add().
  static Index batch_size(const Job& job);
  static Index device_bytes(const Job& job, Index capacity);

  // The frames are on the device. Gives the number of values replaced.
  Index add(const AnyConstView& frames, std::span<const double> angles_deg, const References& references);
  void clear() { added_ = 0; }
  void set_center(double center);
  Index count() const { return std::min(added_, std::ssize(angles_deg_)); }

  // Why a full window would give wrong values; empty if there is no reason.
  std::string doubt(bool is_no_half_acquisition) const;

  Shape volume_shape(Index bin) const;
  void slices(std::span<const Cut> cuts, View<float> images, Memory memory);
  void volume(Index bin, View<float> values, Memory memory, const Observer& observer);

 private:
  View<float> clean(const AnyConstView& frames, const References& references);
  AngularWeights angular() const;
  std::vector<float> weights() const;
  View<float> room_for(View<float> result, Memory memory);

  Backend& backend_;
  const Job job_;
  double center_;  // On the binned detector.
  Axis axis_;      // On the working one.
  Buffer ring_, work_, mixes_, replaced_, sights_;
  View<float> sinograms_;           // [row][slot][column], so that a slice reads memory that lies together.
  std::vector<double> angles_deg_;  // For each slot.
  Index added_ = 0;
  CleaningChain cleaning_;
  RampFilter ramp_;
  ScratchBuffer result_;
};

}  // namespace hst
