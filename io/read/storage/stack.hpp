// A three-dimensional array in files. Every way of storing one is a Stack.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "hst/sample_type.hpp"
#include "hst/view.hpp"
#include "io/codecs/scratch.hpp"

namespace hst {

class BlockDecoder;
class File;

// `count` positions along one axis, which start at `from` in the stack and at `to` in the target.
struct Run {
  Index from = 0, count = 0, to = 0;
};
using Runs = std::vector<Run>;

// Adds a position, to the last run if it continues that.
void append(Runs& runs, Index from, Index to);

// The runs within one block of an axis, with `from` counted from the block's start.
struct BlockRuns {
  Index block = 0;
  Runs runs;
};
// Each block that is touched comes once.
std::vector<BlockRuns> cut_into_blocks(const Runs& runs, Index block_size);

struct Selection {
  Runs planes, rows;
  Range columns;
};

// Where selected samples go. Strides count bytes, and the first selected column lands at the start of a row.
struct Target {
  std::byte* data = nullptr;
  Index plane_stride = 0, row_stride = 0;

  std::byte* row(Index plane, Index number) const { return data + plane * plane_stride + number * row_stride; }
  Target shifted(Index bytes) const { return {data + bytes, plane_stride, row_stride}; }
  // Whether a box of this shape lies in it without gaps.
  bool is_dense(const Shape& box, Index sample_bytes) const {
    return (box.rows == 1 || row_stride == box.columns * sample_bytes) &&
           (box.planes == 1 || plane_stride == box.rows * box.columns * sample_bytes);
  }
};

// Calls `visitor(row)` with the start of each row of the target that the selection fills.
template <class Visitor>
void for_each_row(const Selection& selection, const Target& target, const Visitor& visitor) {
  for (const Run& planes : selection.planes)
    for (Index plane = planes.to; plane < planes.to + planes.count; ++plane)
      for (const Run& rows : selection.rows)
        for (Index row = rows.to; row < rows.to + rows.count; ++row) visitor(target.row(plane, row));
}

struct StackInfo {
  std::string name;     // For messages.
  std::string storage;  // In words, such as "chunks of 1 x 2048 x 2048".
  std::string compression = "none";
  Shape shape;
  bool single_image = false;
  SampleType type = SampleType::float32;
  Index block_planes = 1, block_rows = 1, bytes_per_reader = 0;  // As in ScanInfo.
  bool decodes_rows_apart = false;

  // The planes, and the rows, that lack some of their samples; in order, and apart from each other.
  std::vector<Range> missing_planes, missing_rows;
  std::string missing_because = "they were never written";
  std::array<std::byte, 8> fill{};  // The sample that stands where nothing was written.

  std::vector<std::string> files, warnings;
  std::string moved_file;  // One of the files that HDF5's own search would not arrive at.

  bool lacks_plane(Index plane) const;
};

class Stack {
 public:
  explicit Stack(StackInfo info) : info_(std::move(info)) {}
  virtual ~Stack() = default;

  const StackInfo& info() const { return info_; }

  // Gives samples in this machine's byte order. Many threads may call it at once, each with a scratch of its own.
  // The selection lies within the shape, and leaves out the missing planes or the missing rows.
  virtual void read(const Selection& selection, const Target& target, Scratch& scratch) const = 0;
  // As Source::read_coded(). The target is on the decoder's device.
  virtual bool read_coded(const Selection& /*selection*/, const Target& /*target*/, Scratch& /*scratch*/,
                          BlockDecoder& /*decoder*/) const {
    return false;
  }

 private:
  StackInfo info_;
};

using StackPtr = std::shared_ptr<const Stack>;

// Planes become rows and rows planes.
StackPtr transposed(StackPtr stack);

// One plane of one value.
StackPtr constant_stack(const std::string& name, Index rows, Index columns, float value);

// The rest is for the kinds of Stack.

// A dense array at a known place in a file.
struct RawArray {
  Index offset = 0;
  Shape shape;
  Index sample_bytes = 0;
};
inline constexpr Index raw_reader_bytes = 256 * kib;
void read_raw(const File& file, const RawArray& array, const Selection& selection, const Target& target,
              Scratch& scratch);

// A whole stack stored so, from `offset` on. A file that is too short is refused.
StackPtr raw_stack(StackInfo info, const std::string& file, Index offset, bool swapped);

// Copies from a dense array in memory.
void copy_selection(const std::byte* array, const Shape& shape, Index sample_bytes, const Selection& selection,
                    const Target& target);

void swap_byte_order(const Selection& selection, const Target& target, Index sample_bytes);

// Refuses a shape that no scan has, before anything is sized by it.
void check_limits(const Shape& shape, const std::string& name);

// The positions that are true.
std::vector<Range> ranges_of(const std::vector<bool>& mask);

// Adds the texts that `list` lacks.
void add_new(std::vector<std::string>& list, std::span<const std::string> more);

}  // namespace hst
