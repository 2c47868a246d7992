// Look-up table integration as a library call.
#pragma once

#include <optional>
#include <span>

#include "filters/device/scratch_buffer.hpp"
#include "filters/integrate/table.hpp"

namespace hst {

// The images are one frame each, in host memory, or empty if there is none.
struct Corrections {
  std::span<const std::uint8_t> mask;  // Pixels are left out where it is not 0.
  std::span<const float> dark;
  Index dark_frames = 1;  // How many the dark is the mean of, for its error.
  // What a pixel would measure of a uniform intensity of 1, such as the flat. It is left out unless this is above 0.
  std::span<const float> norm;
  // Pixels within `delta_dummy` of it are left out, and a bin without pixels gets it in place of 0.
  std::optional<double> dummy;
  double delta_dummy = 0;
  // Leaves out negative values of integer frames, as Pilatus and Eiger mark pixels. The largest value of a 32-bit
  // integer is always left out.
  bool negative_is_marked = false;
};

// Keeps a copy of a table and its corrections on a device. For one thread at a time; it must not outlive the back end.
class Integrator {
 public:
  // Throws a UsageError for corrections that do not fit the table.
  Integrator(Backend& backend, const IntegrationTable& table, const Corrections& corrections = {});

  // Each plane of `frames` gives one pattern. Frames and patterns lie in the same kind of memory.
  void integrate(const AnyConstView& frames, const Patterns& patterns, Memory memory);

 private:
  void integrate_on_device(const AnyConstView& frames, const Patterns& patterns);

  Backend& backend_;
  Index rows_, columns_;
  bool negative_is_marked_;
  std::vector<Buffer> constants_;
  IntegrationJob job_{};
  ScratchBuffer frames_, partials_, patterns_;
};

}  // namespace hst
