// The forward projection and its transpose, for a caller's own methods. docs/transform.md is the manual.
#pragma once

#include <array>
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
  // takes center, center_row, tilt_deg, roll_deg, source_distance_m with pixel_size_um, rotation, pitch, depth,
  // projector, device and threads, and refuses any other. The centre is the detector's middle by default. `cuda_stream`
  // is a cudaStream_t that outlives the transform.
  Transform(std::span<const double> angles_deg, Index rows, Index columns, const Settings& settings = {},
            Index size = 0, void* cuda_stream = nullptr);

  // Row by row, it takes a voxel's (x, y, z, 1) to (u w, v w, w), in the coordinates of docs/geometry.md and at any
  // scale.
  using Matrix = std::array<double, 12>;
  // For any geometry, with a matrix for each projection. The source must lie outside the volume. Of the settings it
  // takes depth, which is the rows by default, projector, device and threads.
  static Transform of_matrices(std::span<const Matrix> matrices, Index rows, Index columns,
                               const Settings& settings = {}, Index size = 0, void* cuda_stream = nullptr);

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
  explicit Transform(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace hst
