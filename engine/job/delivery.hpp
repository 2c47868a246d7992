// What a device makes of a slab beyond its slices, so that an output needs no work of the host: deflated blocks, and
// the coarser levels of a pyramid.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "filters/codec/blocks.hpp"
#include "hst/sink.hpp"

namespace hst {

struct Delivery {
  std::optional<BlockForm> blocks;
  Index levels = 1;       // With the volume itself. Each has half the rows and columns of the one before.
  Index solid_depth = 0;  // The slices of one volume, if levels halve those too.

  // What the output that the volume's settings name will take.
  static Delivery expected_for(const VolumeInfo& volume);
  // Levels until no side is over 128, and two at least.
  static Delivery pyramid(const Shape& volume, bool is_solid);

  // The slices that one plane of a level stands for.
  Index span(Index level) const { return solid_depth > 0 ? Index{1} << level : 1; }
  Shape shape_at(Index level, const Shape& slices) const {
    return {ceil_div(slices.planes, span(level)), ceil_div(slices.rows, Index{1} << level),
            ceil_div(slices.columns, Index{1} << level)};
  }
  bool is_plain() const { return !blocks && levels == 1; }
  // Whether an output that takes this takes `other` too. It can deflate rows by itself.
  bool covers(const Delivery& other) const {
    return levels == other.levels && solid_depth == other.solid_depth && (!other.blocks || other.blocks == blocks);
  }
};

// Only a solid is halved along its slices too. The values of a sweep, far-apart slices and frames that are no volume do
// not average into anything.
inline bool is_solid(const VolumeInfo& volume) {
  return volume.settings && volume.slice_numbers.step == 1 && volume.sweep.empty() && !volume.slice_axis &&
         !volume.scan;
}

inline BlockGrid blocks_in(const VolumeInfo& volume, BlockForm form) {
  return {form, volume.shape.rows, volume.shape.columns, sample_bytes(volume.type)};
}

// The side of a sink that takes a delivery. A plane of any level is known by the first slice that it stands for. One
// thread writes all of a plane, in order. The sink makes the coarse planes that it is not given.
class DeliverySink {
 public:
  using Streams = std::span<const std::span<const std::byte>>;

  virtual ~DeliverySink() = default;
  virtual Delivery delivery() const = 0;
  // For levels from 1 on.
  virtual void write_coarse(Index level, Index slice, Range rows, std::span<const std::byte> samples) = 0;
  // In place of Sink::write() and write_coarse().
  virtual void write_blocks(Index level, Index slice, Index first_block, Streams streams) = 0;
};

// How the numbers of a volume are stored.
struct Encoding {
  IntegerScale scale;
  float rounding_step = 0;  // In the stored numbers; 0 for none.

  static Encoding of(const VolumeInfo& volume);
};

// Where the planes of one slab lie in memory: its slices, then each coarse plane whose slices it has all.
// Deflated, they are a table of where each block's stream starts, and then the streams.
class SlabLayout {
 public:
  struct Level {
    Steps slices;
    Shape shape;
    Index offset = 0, first_block = 0;
    std::optional<BlockGrid> grid;
  };

  SlabLayout(const Delivery& delivery, Range slices, Index rows, Index columns, Index sample_bytes);
  // No slab of this many slices takes more.
  static SlabLayout largest(Delivery delivery, const Shape& slab, Index sample_bytes);

  const std::vector<Level>& levels() const { return levels_; }
  Index planes() const { return planes_; }
  Index raw_bytes() const { return raw_bytes_; }
  Index table_bytes() const { return round_up((blocks_ + 1) * bytes_of<Index>, 256); }
  Index slot_bytes() const { return blocks_ > 0 ? table_bytes() + round_up(stream_bytes_, 256) : raw_bytes_; }
  // The largest of any level.
  Index most_stream_bytes() const;
  Index scratch_bytes_a_block() const;

 private:
  std::vector<Level> levels_;
  Index planes_ = 0, raw_bytes_ = 0, blocks_ = 0, stream_bytes_ = 0;
};

}  // namespace hst
