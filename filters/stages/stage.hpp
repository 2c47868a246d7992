// What all steps between the flat correction and the method have in common. docs/extending.md shows how to add one.
#pragma once

#include <functional>
#include <string_view>

#include "filters/device/arena.hpp"
#include "filters/device/pixel_op.hpp"
#include "filters/geometry/axis.hpp"

namespace hst {

// What a stage works on, in the order of a chain. A scan of attenuations holds line integrals throughout.
enum class Domain {
  raw_pixels,     // Transmissions, up to and with the binning.
  intensities,    // Transmissions, in pixels of the volume's size.
  line_integrals  // After the logarithm.
};

struct StageTraits {
  std::string_view name;  // For --dry-run.
  Domain domain;
  bool in_place = false;
  bool needs_all_projections = false;  // In one batch, and in the order in which they were taken.
  bool serves_search = false;          // The search for the axis needs it too. Only for raw pixels.
};

// Of the largest batch, as [projection][row][column].
struct StageSizes {
  Shape in, out;
};

// One batch. Rows are numbered as on the stage's two detectors.
struct StageCall {
  Backend& backend;
  View<float> in;
  Range in_rows, out_rows;
  Index out_columns;
  Allocation<float> spare;  // Apart from `in`, with room for either shape. Empty for a stage that works in place.
  Counter* harmed;          // Grows by the places where the stage may have changed the sample much.
  const std::int32_t* projections;  // On the device: each plane's number in the scan. Null for live frames.

  View<float> out() const { return spare.view({in.shape.planes, out_rows.size(), out_columns}); }
};

// Gives the batch's `out_rows`. It only joins the queue.
using Step = std::function<View<float>(const StageCall&)>;

class Stage {
 public:
  virtual ~Stage() = default;
  virtual StageTraits traits() const = 0;
  virtual Detector output(const Detector& in) const { return in; }
  // The rows that it reads, to give these. The chain leaves out those that the detector lacks.
  virtual Range rows_needed(Range out) const { return out; }
  // Takes the memory that it needs. The step may use the stage, which outlives it.
  virtual Step bind(const StageSizes& largest, Arena& arena) const = 0;
};

}  // namespace hst
