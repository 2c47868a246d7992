// Slices of a sample that is still turning. docs/cpp.md is the manual.
#pragma once

#include <array>
#include <memory>
#include <span>

#include "hst/any_view.hpp"
#include "hst/observer.hpp"
#include "hst/settings.hpp"

namespace hst {

enum class WhenFull { wait, drop };

struct LiveSpec {
  Index rows = 0, columns = 0;  // Of a frame.
  SampleType type = SampleType::uint16;
  Index window = 0;  // Slices are made from this many projections, the latest.
  Index queue = 64;  // Frames that may wait for the device.
  WhenFull when_full = WhenFull::wait;
};

// A flat cut through the volume. Positions and steps are in voxels, as [slice, row, column].
struct Cut {
  std::array<double, 3> origin{};  // Of the image's first pixel.
  std::array<double, 3> down{0, 1, 0}, right{0, 0, 1};

  // The volume at `position` along its dimension 0, 1 or 2.
  static Cut across(int dimension, double position);
};

// Counts of projections.
struct LiveStatus {
  Index pushed = 0;  // With those dropped.
  Index dropped = 0;
  Index processed = 0;
  Index in_window = 0;
  Index replaced_values = 0;  // Pixels that were not finite, or out of range.
};

// Any thread may call any function at any time. Frames and results lie in host or GPU memory, and are the caller's
// again when the call returns.
class Live {
 public:
  // The settings need a centre. The observer hears warnings and may stop a wait, on the thread that made the call.
  // Calls with GPU memory come after what is queued on `cuda_stream`, or without one, on the default stream.
  Live(const LiveSpec& spec, const Settings& settings, Observer observer = {}, void* cuda_stream = nullptr);
  ~Live();
  Live(Live&&) noexcept;
  Live& operator=(Live&&) noexcept;

  // The first of either kind after a projection starts a series that replaces the one before.
  void push_darks(const AnyConstView& frames);
  void push_flats(const AnyConstView& frames);
  // Copies frames of the spec's size and type, each with its angle. Gives the number that were taken and not dropped.
  // A failure of the worker is thrown by the next call that waits for it.
  Index push(const AnyConstView& projections, std::span<const double> angles_deg);

  // Both take in every projection pushed before the call, and give the status that the result shows.
  // Plane i of `images` gets cut i.
  LiveStatus slices(std::span<const Cut> cuts, View<float> images);
  // `values` has the shape volume_shape(bin).
  LiveStatus volume(Index bin, View<float> values);

  Shape volume_shape(Index bin = 1) const;
  LiveStatus status() const;
  // "cpu" or "cuda:N".
  std::string device() const;
  // It holds for the projections in the window too. A half acquisition keeps its centre.
  void set_center(double center);
  // Empties the window, for another sample. Flats, darks and counts stay.
  void clear();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace hst
