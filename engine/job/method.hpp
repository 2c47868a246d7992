// What turns a chain's projections into the planes of a result.
#pragma once

#include <atomic>
#include <functional>
#include <stop_token>

#include "engine/job/plan.hpp"
#include "filters/solve/convergence.hpp"

namespace hst {

// What the solves of one device's pass are told, and tell.
struct SolveWatch {
  std::string checkpoint_folder;  // Empty for none.
  Index volume_bytes = 0;         // That the same disk has to take.

  std::atomic<Index> iteration = 0;  // Of the current slab. Another thread reads it.
  Index iterations_kept = 0;         // From a checkpoint.
  Convergence convergence;
};

// One batch on its way into one slab.
struct MethodCall {
  View<float> batch;  // As [projection][row][column]. The method may overwrite it.
  Index first_row;
  Index batch_number;  // A slab gets its batches in order: all, or in a helix those that see it.
  Steps slices;
  View<float> slab;
  std::stop_token stop;
  // Waits for the device, and books the time since the last call under this name in the report.
  std::function<void(std::string_view stage)> book_time;

  // The flat above the dark, in the raw rows behind the batch; 0 for a bad pixel.
  View<const float> beam;
  Index first_raw_row = 0;
  SolveWatch* watch = nullptr;
  Index first_batch = 0;  // Of the slab.
};

// It ends by booking its time, since the raw batch is then given up.
using MethodStep = std::function<void(const MethodCall&)>;

struct MethodTraits {
  Index rows = 0, columns = 0;     // Of a plane.
  bool planes_are_rows = false;    // Slice s needs only row s, so slabs share no work.
  bool planes_share_rows = false;  // All need about the same rows, so they are best made together.
  Index halo = 0;                  // Planes on each side of a slab that are computed with it.
  Index iterations = 0;            // Of a solver, at most.
  bool needs_one_device = false;
  bool follows_helix = false;  // Slices then need only some projections, and other rows of each. Batches are in order.
  // Of a method whose slices count through the volumes of a series. No slab has planes of two, and one that follows
  // the same slices of an earlier volume gets only the batches that are new, or else the last once more.
  Index planes_a_volume = 0;
  bool volumes_overlap = false;
};

class Method {
 public:
  virtual ~Method() = default;
  virtual MethodTraits traits() const = 0;
  // Of the chain's output.
  virtual Range rows_for(const Steps& slices) const = 0;
  // Of a method that follows a helix: the rows of these projections. Of any: whether they add anything.
  virtual Range rows_in(const Steps& slices, Range /*positions*/) const { return rows_for(slices); }
  virtual bool needs(const Steps& /*slices*/, Range /*positions*/) const { return true; }
  // `in_order` forbids groups that reorder the projections. A device that cannot do the work is a UsageError.
  virtual Approach approach(const DeviceInfo& device, Index planes_together, bool in_order) const = 0;
  // Takes the memory that it needs. The step may use the method and the plan, which outlive it.
  virtual MethodStep bind(const Plan& plan, Arena& arena) const = 0;
  // For --dry-run.
  virtual std::string text(const Plan& plan) const = 0;
};

}  // namespace hst
