#include "io/read/storage/chunk_blocks.hpp"

#include <array>
#include <optional>

#include "io/codecs/decoding.hpp"

namespace hst {
namespace {

constexpr Index most_marks = 128;

Range checked_part(Range place, Index start, Index bytes) {
  decoding::require(bytes <= place.size() - start, "it ends too early");
  return Range{0, bytes}.shifted(place.begin + start);
}

Index size_in(ConstBytes bytes) {
  return static_cast<Index>(decoding::Cursor{bytes}.big_endian(BlockLayout::size_bytes));
}

BlockLayout read_layout(const File& file, Range place, const ChunkFilter& filter, Index chunk_bytes) {
  std::array<std::byte, BlockLayout::most_header_bytes> header{};
  const Bytes start = std::span(header).first(std::min(std::ssize(header), place.size()));
  file.read_at(place.begin, start);
  return {filter, start, chunk_bytes};
}

}  // namespace

ChunkBlocks::ChunkBlocks(const File& file, Range place, const ChunkFilter& filter, Index chunk_bytes)
    : file_(file),
      place_(place),
      layout_(read_layout(file, place, filter, chunk_bytes)),
      block_count_(layout_.blocks_in({0, chunk_bytes}).end),
      blocks_a_mark_(std::max(ceil_div(block_count_, most_marks), 32 * kib / layout_.block_bytes())),
      marks_(ceil_div(block_count_, blocks_a_mark_)) {}

void ChunkBlocks::remember(Index block, Index start) const {
  if (block % blocks_a_mark_ == 0 && block < block_count_)
    marks_[block / blocks_a_mark_] = narrow<std::uint32_t>(start);
}

Index ChunkBlocks::find(Index block) const {
  Index mark = block / blocks_a_mark_;
  while (mark > 0 && marks_[mark] == 0) --mark;
  Index start = mark > 0 ? Index{marks_[mark]} : layout_.header_bytes();
  const Range passed{mark * blocks_a_mark_, block};
  // Threads that share a descriptor wait for each other at every call, and so short a read is little else.
  std::optional<File> own;
  if (passed.size() > 32) {
    own.emplace(file_.path(), File::Mode::read);
    own->expect_reads({place_.begin + start, place_.begin + place_.size() / block_count_ * block});
  }
  for (Index before = passed.begin; before < passed.end; ++before) {
    Index bytes = layout_.bytes_of(before).size();
    if (layout_.has_size(before)) {
      std::array<std::byte, BlockLayout::size_bytes> size{};
      (own ? *own : file_).read_at(checked_part(place_, start, std::ssize(size)).begin, size);
      bytes = std::ssize(size) + size_in(size);
    }
    start += checked_part(place_, start, bytes).size();
    remember(before + 1, start);
  }
  return start;
}

void ChunkBlocks::for_each(Range blocks, Scratch& scratch, const std::function<void(Index, ConstBytes)>& visit) const {
  Index start = find(blocks.begin);
  Range held;  // Of the file.
  Bytes window;
  for (Index block = blocks.begin; block < blocks.end; ++block) {
    const auto take = [&](Index bytes) {
      const Range part = checked_part(place_, start, bytes);
      if (!held.contains(part)) {
        const Index likely = (blocks.end - block) * (place_.size() / block_count_) * 9 / 8 + 64;
        held = Range{0, std::max(bytes, std::min(likely, window_bytes))}.shifted(part.begin).within(place_);
        window = scratch.stored.get(std::max(held.size(), window_bytes)).first(held.size());
        file_.read_at(held.begin, window);
      }
      start += bytes;
      return window.subspan(part.begin - held.begin, bytes);
    };
    visit(block,
          take(layout_.has_size(block) ? size_in(take(BlockLayout::size_bytes)) : layout_.bytes_of(block).size()));
    remember(block + 1, start);
  }
}

}  // namespace hst
