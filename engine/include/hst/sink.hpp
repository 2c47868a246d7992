// Where a volume goes.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hst/any_view.hpp"
#include "hst/settings.hpp"
#include "hst/source.hpp"

namespace hst {

class DeliverySink;

// value = stored * factor + offset
struct IntegerScale {
  double factor = 1, offset = 0;
};

// Of the middle of each window of a time series.
struct TimeAxis {
  std::vector<double> angles_deg;
  std::vector<double> times_s;  // Since the scan's first projection. Empty if the scan has no times.
};

struct VolumeInfo {
  Shape shape;  // Planes are slices.
  SampleType type = SampleType::float32;
  Steps slice_numbers;  // Of each slice in the full volume; in a sweep they count from 0.
  std::string units;
  std::optional<double> voxel_size_um;
  std::optional<IntegerScale> scale;
  std::vector<double> sweep;         // In a sweep, each slice's value of the parameter that the settings name.
  std::optional<Settings> settings;  // With every automatic choice filled in: they repeat the run.
  // The planes of a series are those of its volumes, one volume after another. `slice_numbers` is of one volume.
  std::optional<TimeAxis> series;
  std::optional<RowAxis> slice_axis;  // The scan's row axis, with a value for each slice.
  std::optional<ScanInfo> scan;       // If the planes are cleaned projections: the scan that they make.
  std::optional<double> tolerance;    // Of a volume that is to be compressed: the most that rounding moves a value.

  Index volumes() const { return series ? std::ssize(series->angles_deg) : 1; }
  Index slices_a_volume() const { return shape.planes / volumes(); }
  Index row_bytes() const { return shape.columns * sample_bytes(type); }
  Index slice_bytes() const { return shape.rows * row_bytes(); }
};

// The engine calls begin(), then write() and commit() from many threads at once, then finish(). If the run fails,
// finish() is never called. Slices count from 0 up to shape.planes.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual void begin(const VolumeInfo& volume) = 0;

  // Whether an earlier run committed all of these slices, so that they need not be computed.
  virtual bool has(Range /*slices*/) const { return false; }

  // Slices come in any order. One thread writes all rows of a slice, from top to bottom. The samples are
  // whole rows of the volume's type, and last only for the call.
  virtual void write(Index slice, Range rows, std::span<const std::byte> samples) = 0;

  // After begin(): the whole volume, if it lies in a GPU's memory. A GPU then copies to there, and not through write().
  virtual std::optional<AnyView> on_gpu() const { return std::nullopt; }

  // All of these slices have been written.
  virtual void commit(Range /*slices*/) {}

  virtual void finish() {}

  // After begin(): where a long solve may keep its state, for a later run of the same volume. It need not exist yet.
  virtual std::string checkpoint_folder() const { return {}; }

  // After begin(), for hst's own outputs: the side that takes what a device has deflated or averaged.
  virtual DeliverySink* delivery_sink() { return nullptr; }
};

}  // namespace hst
