// The latest projections, filtered, on the device; and the slices and volumes that they give.
#pragma once

#include "engine/live/setup.hpp"
#include "engine/references/references.hpp"
#include "filters/device/scratch_buffer.hpp"
#include "filters/geometry/angles.hpp"
#include "filters/project/reslice.hpp"

namespace hst {

// For one thread at a time. Each call returns when the device is done.
class LiveWindow {
 public:
  LiveWindow(Arena& arena, const LiveJob& job, Index capacity);

  // The most frames in one call of add().
  static Index batch_size(const LiveJob& job);

  // The frames are on the device. Gives the number of values replaced so far.
  Index add(const AnyConstView& frames, std::span<const double> angles_deg, const References& references);

  void clear() { added_ = 0; }
  void set_center(double center);
  Index count() const { return std::min(added_, capacity_); }

  // Why a full window would give wrong values; empty if there is no reason.
  std::string doubt() const;

  Shape volume_shape(Index bin) const;

  // A request takes what more it needs from `spare`, which is what the budgets have left.
  void slices(std::span<const Cut> cuts, View<float> images, Memory memory, const Machine& spare);
  void volume(Index bin, View<float> values, Memory memory, const Machine& spare, const Observer& observer);

 private:
  bool is_widened() const { return joins_half_turns(job_.half_acquisition); }
  std::span<const double> angles_deg() const { return {angles_deg_, static_cast<std::size_t>(count())}; }
  // [row][slot][column], so that a slice reads memory that lies together.
  View<float> sinograms() const;
  AngularWeights angular() const;
  std::vector<float> weights() const;

  Backend* backend_;
  const LiveJob& job_;
  Index capacity_;
  double center_;  // On the binned detector.
  Axis axis_;      // On the chain's last.
  ChainRows rows_;
  ChainRunner chain_;
  ProjectionFilter filter_;
  Allocation<float> ring_;
  const FlatMix* mixes_;
  ViewDirection* directions_;
  double* angles_deg_;  // For each slot.
  Index added_ = 0;
};

}  // namespace hst
