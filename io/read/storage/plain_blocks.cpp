// What EDF and FITS share: blocks of samples between headers of text.
#include <algorithm>
#include <bit>
#include <cmath>

#include "io/read/storage/image_file.hpp"
#include "io/read/storage/image_formats.hpp"

namespace hst {
namespace {

// FITS has no unsigned words and no signed bytes. It stores them with half their range as the zero.
std::optional<SampleType> with_other_sign(const PlainBlock& block) {
  using enum SampleType;
  if (block.scale != 1 || block.blank) return std::nullopt;
  if (block.stored == uint8 && block.zero == -0x1p7) return int8;
  if (block.stored == int16 && block.zero == 0x1p15) return uint16;
  if (block.stored == int32 && block.zero == 0x1p31) return uint32;
  if (block.stored == int64 && block.zero == 0x1p63) return uint64;
  return std::nullopt;
}

template <class Word>
void flip_top_bits(std::byte* row, Index count) {
  constexpr Index top = std::endian::native == std::endian::little ? bytes_of<Word> - 1 : 0;
  for (Index i = 0; i < count; ++i) row[i * bytes_of<Word> + top] ^= std::byte{0x80};
}

// From the end, since the values take the place of the narrower samples.
template <class Stored, class Value>
void scale_in_place(const PlainBlock& block, std::byte* row, Index count) {
  for (Index i = count - 1; i >= 0; --i) {
    Stored stored;
    std::memcpy(&stored, row + i * bytes_of<Stored>, sizeof stored);
    const auto number = static_cast<double>(stored);
    const auto value = static_cast<Value>(number == block.blank ? NAN : block.zero + block.scale * number);
    std::memcpy(row + i * bytes_of<Value>, &value, sizeof value);
  }
}

class BlockStack : public Stack {
 public:
  BlockStack(StackInfo info, File file, std::vector<PlainBlock> blocks, std::vector<Index> ends)
      : Stack(std::move(info)), file_(std::move(file)), blocks_(std::move(blocks)), ends_(std::move(ends)) {}

  void read(const Selection& selection, const Target& target, Scratch& scratch) const override {
    for (const Run& run : selection.planes)
      for (Index done = 0; done < run.count;) {
        const Index plane = run.from + done, number = std::ranges::upper_bound(ends_, plane) - ends_.begin();
        const PlainBlock& block = blocks_[number];
        const Index left = ends_[number] - plane, count = std::min(run.count - done, left);
        read_block(block, {{{block.shape.planes - left, count, run.to + done}}, selection.rows, selection.columns},
                   target, scratch);
        done += count;
      }
  }

 private:
  void read_block(const PlainBlock& block, const Selection& selection, const Target& target, Scratch& scratch) const {
    const Index bytes = sample_bytes(block.stored), count = selection.columns.size();
    read_raw(file_, {block.offset, block.shape, bytes}, selection, target, scratch);
    if (block.big_endian != (std::endian::native == std::endian::big)) swap_byte_order(selection, target, bytes);
    if (block.zero == 0 && block.scale == 1 && !block.blank) return;
    visit_type(block.stored, [&]<class Stored>(Stored) {
      if constexpr (std::is_arithmetic_v<Stored>) {
        using Value = std::conditional_t<sizeof(Stored) <= 2 || std::is_same_v<Stored, float>, float, double>;
        for_each_row(selection, target, [&](std::byte* row) {
          is_integer(info().type) ? flip_top_bits<Stored>(row, count)
                                  : scale_in_place<Stored, Value>(block, row, count);
        });
      }
    });
  }

  File file_;
  std::vector<PlainBlock> blocks_;
  std::vector<Index> ends_;  // Of each block's planes.
};

}  // namespace

SampleType PlainBlock::type() const {
  if (zero == 0 && scale == 1 && !blank) return stored;
  const bool fits_float = sample_bytes(stored) <= 2 || stored == SampleType::float32;
  return with_other_sign(*this).value_or(fits_float ? SampleType::float32 : SampleType::float64);
}

StackPtr join_blocks(File file, std::string_view format, std::vector<PlainBlock> blocks,
                     std::vector<std::string> warnings) {
  const std::string& name = file.path();
  if (blocks.empty()) throw Error(concat(name, " is in ", format, " format, but holds no images"));
  StackInfo info{.name = name,
                 .storage = std::string(format),
                 .shape = {0, blocks[0].shape.rows, blocks[0].shape.columns},
                 .type = blocks[0].type(),
                 .bytes_per_reader = raw_reader_bytes,
                 .files = {name},
                 .warnings = std::move(warnings)};
  const Index file_bytes = file.size();
  std::vector<Index> ends;
  for (const PlainBlock& block : blocks) {
    const Shape& shape = block.shape;
    if (shape.rows != info.shape.rows || shape.columns != info.shape.columns || block.type() != info.type)
      throw Error(concat(name, ": frame ", info.shape.planes + 1, " is ",
                         frame_text(shape.rows, shape.columns, block.type()), ", but the first is ",
                         frame_text(info.shape.rows, info.shape.columns, info.type)));
    if (block.bytes() > file_bytes - block.offset)
      throw Error(concat(name, " is truncated: it has ", file_bytes, " bytes, but its samples take ", block.bytes(),
                         " from byte ", block.offset, " on. Copy it again"));
    ends.push_back(info.shape.planes += shape.planes);
    check_limits(info.shape, name);
  }
  info.single_image = info.shape.planes == 1;
  return std::make_shared<BlockStack>(std::move(info), std::move(file), std::move(blocks), std::move(ends));
}

}  // namespace hst
