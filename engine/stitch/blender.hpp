// Passes the slices of stacked scans on to their common sink, one scan after another.
#pragma once

#include <atomic>

#include "engine/job/delivery.hpp"
#include "engine/run/spill_space.hpp"
#include "engine/stitch/stacking.hpp"

namespace hst {

// It is the sink of each tile in turn. A plane that a later tile has too waits, weighted, for that one.
class Blender final : public Sink {
 public:
  // The output has begun. It and the stacking must outlive the blender.
  Blender(const Stacking& stacking, const VolumeInfo& volume, Sink& output);

  // The most that waits at once.
  Index waiting_bytes() const { return slots_ * stacking_.shape.rows * stacking_.shape.columns * bytes_of<float>; }
  // Before the first tile. It also writes the planes that no tile has.
  void prepare(bool waits_in_memory);

  // Those of a tile's own planes that the output lacks.
  SliceSet wanted_of(Index tile) const;
  // Tiles come in order.
  void turn_to(Index tile) { tile_ = tile; }
  Index clipped_values() const { return clipped_; }

  void begin(const VolumeInfo& /*volume*/) override {}
  void write(Index slice, Range rows, std::span<const std::byte> samples) override;
  void commit(Range slices) override;
  std::string checkpoint_folder() const override;

 private:
  struct Plane {
    std::vector<Index> tiles;
    bool is_wanted = false;
    Index slot = 0;
  };

  void put(Index plane, Range rows, const float* values);
  void fill(Index plane, Range rows, const float* values, std::span<float> out) const;
  void emit(Index plane, Range rows, std::span<float> values);

  const Stacking& stacking_;
  const VolumeInfo& volume_;
  Encoding encoding_;
  Sink& output_;
  std::vector<Plane> planes_;
  Index slots_ = 0, tile_ = 0;
  std::optional<SpillSpace> waiting_;
  std::atomic<Index> clipped_ = 0;
};

}  // namespace hst
