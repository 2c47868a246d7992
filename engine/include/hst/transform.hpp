// The forward projection and its transpose, for a caller's own methods. docs/transform.md is the manual.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "hst/settings.hpp"
#include "hst/view.hpp"

namespace hst {

// From a volume to its line integrals, in voxel lengths, and back by the transpose, with no weights or filter. Results
// repeat bit for bit. Calls from several threads take turns.
class Transform {
 public:
  // For a detector of `rows` and `columns`, and slices of `size` x `size`; 0 takes the columns. Of the settings it
  // takes center, center_row, tilt_deg, roll_deg, depth, projector, device and threads, and refuses any other. The
  // centre is the detector's middle by default. `cuda_stream` is a cudaStream_t that outlives the transform.
  Transform(std::span<const double> angles_deg, Index rows, Index columns, const Settings& settings = {},
            Index size = 0, void* cuda_stream = nullptr);

  Shape volume_shape() const;
  Shape projections_shape() const;
  // "cpu" or "cuda:N".
  std::string device() const;

  // Each sets its second array. With a stream and both arrays on the GPU, they only join that stream. Otherwise they
  // come after what is queued on it, or on the default stream, and return when the result is there.
  void forward(View<const float> volume, View<float> projections) const;
  void adjoint(View<const float> projections, View<float> volume) const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace hst
