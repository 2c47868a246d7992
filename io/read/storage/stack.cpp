#include "io/read/storage/stack.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <unordered_set>

#include "hst/error.hpp"
#include "hst/source.hpp"
#include "io/base/file.hpp"

namespace hst {
namespace {

class TransposedStack : public Stack {
 public:
  TransposedStack(StackInfo info, StackPtr stored) : Stack(std::move(info)), stored_(std::move(stored)) {}

  void read(const Selection& selection, const Target& target, Scratch& scratch) const override {
    stored_->read({selection.rows, selection.planes, selection.columns},
                  {target.data, target.row_stride, target.plane_stride}, scratch);
  }

 private:
  StackPtr stored_;
};

class ConstantStack : public Stack {
 public:
  ConstantStack(StackInfo info, float value) : Stack(std::move(info)), value_(value) {}

  void read(const Selection& selection, const Target& target, Scratch&) const override {
    for_each_row(selection, target,
                 [&](std::byte* row) { std::fill_n(reinterpret_cast<float*>(row), selection.columns.size(), value_); });
  }

 private:
  float value_;
};

class RawStack : public Stack {
 public:
  RawStack(StackInfo info, File file, Index offset, bool swapped)
      : Stack(std::move(info)), file_(std::move(file)), offset_(offset), swapped_(swapped) {}

  void read(const Selection& selection, const Target& target, Scratch& scratch) const override {
    const Index bytes = sample_bytes(info().type);
    read_raw(file_, {offset_, info().shape, bytes}, selection, target, scratch);
    if (swapped_) swap_byte_order(selection, target, bytes);
  }

 private:
  File file_;
  Index offset_;
  bool swapped_;
};

template <class Word>
void swap_words(std::byte* bytes, Index count) {
  for (Index i = 0; i < count; ++i, bytes += sizeof(Word)) {
    Word word;
    std::memcpy(&word, bytes, sizeof word);
    if constexpr (sizeof word == 2) word = __builtin_bswap16(word);
    if constexpr (sizeof word == 4) word = __builtin_bswap32(word);
    if constexpr (sizeof word == 8) word = __builtin_bswap64(word);
    std::memcpy(bytes, &word, sizeof word);
  }
}

}  // namespace

void append(Runs& runs, Index from, Index to) {
  if (!runs.empty() && runs.back().from + runs.back().count == from && runs.back().to + runs.back().count == to)
    ++runs.back().count;
  else
    runs.push_back({from, 1, to});
}

std::vector<BlockRuns> cut_into_blocks(const Runs& runs, Index block_size) {
  std::map<Index, Runs> by_block;
  for (const Run& run : runs)
    for (Index done = 0; done < run.count;) {
      const Index from = (run.from + done) % block_size, count = std::min(run.count - done, block_size - from);
      by_block[(run.from + done) / block_size].push_back({from, count, run.to + done});
      done += count;
    }
  std::vector<BlockRuns> blocks;
  blocks.reserve(by_block.size());
  for (auto& [block, within] : by_block) blocks.push_back({block, std::move(within)});
  return blocks;
}

bool StackInfo::lacks_plane(Index plane) const {
  const auto gap = std::ranges::upper_bound(missing_planes, plane, {}, &Range::end);
  return plane >= shape.planes || (gap != missing_planes.end() && gap->contains(plane));
}

StackPtr transposed(StackPtr stack) {
  StackInfo info = stack->info();
  std::swap(info.shape.planes, info.shape.rows);
  std::swap(info.block_planes, info.block_rows);
  info.decodes_rows_apart = false;
  std::swap(info.missing_planes, info.missing_rows);
  info.single_image = false;
  info.storage += ", in sinogram order";
  return std::make_shared<TransposedStack>(std::move(info), std::move(stack));
}

StackPtr constant_stack(const std::string& name, Index rows, Index columns, float value) {
  return std::make_shared<ConstantStack>(StackInfo{.name = name, .storage = "constant", .shape = {1, rows, columns}},
                                         value);
}

void read_raw(const File& file, const RawArray& array, const Selection& selection, const Target& target,
              Scratch& scratch) {
  const Shape& shape = array.shape;
  const Index row_bytes = shape.columns * array.sample_bytes;
  const auto read = [&](Index plane, Index row, std::byte* to, Index rows) {
    file.read_at(array.offset + (plane * shape.rows + row) * row_bytes, {to, to + rows * row_bytes});
  };
  const auto fits = [&](Index planes, Index rows) {
    return selection.columns.size() == shape.columns &&
           target.is_dense({planes, rows, shape.columns}, array.sample_bytes);
  };
  for (const Run& planes : selection.planes)
    for (const Run& rows : selection.rows) {
      if (rows.count == shape.rows && fits(planes.count, rows.count)) {
        read(planes.from, 0, target.row(planes.to, rows.to), planes.count * rows.count);
        continue;
      }
      for (Index plane = 0; plane < planes.count; ++plane) {
        if (fits(1, rows.count)) {
          read(planes.from + plane, rows.from, target.row(planes.to + plane, rows.to), rows.count);
          continue;
        }
        // Rows that land apart go through a buffer that stays in the cache.
        const Index batch = std::max<Index>(raw_reader_bytes / row_bytes, 1);
        for (Index done = 0; done < rows.count; done += batch) {
          const Index count = std::min(batch, rows.count - done);
          std::byte* const buffer = scratch.stored.get(count * row_bytes).data();
          read(planes.from + plane, rows.from + done, buffer, count);
          copy_selection(buffer, {1, count, shape.columns}, array.sample_bytes,
                         {{{0, 1, planes.to + plane}}, {{0, count, rows.to + done}}, selection.columns}, target);
        }
      }
    }
}

StackPtr raw_stack(StackInfo info, const std::string& file, Index offset, bool swapped) {
  File opened(file, File::Mode::read);
  const Index bytes = info.shape.size() * sample_bytes(info.type);
  if (offset < 0 || offset > opened.size() - bytes)
    throw Error(concat(file, " is truncated: it has ", opened.size(), " bytes, but its samples take ", bytes,
                       " from byte ", offset, " on. Copy it again"));
  info.bytes_per_reader = raw_reader_bytes;
  return std::make_shared<RawStack>(std::move(info), std::move(opened), offset, swapped);
}

void copy_selection(const std::byte* array, const Shape& shape, Index sample_bytes, const Selection& selection,
                    const Target& target) {
  for (const Run& planes : selection.planes)
    for (Index plane = 0; plane < planes.count; ++plane)
      for (const Run& rows : selection.rows)
        for (Index row = 0; row < rows.count; ++row) {
          const Index first = ((planes.from + plane) * shape.rows + rows.from + row) * shape.columns;
          std::memcpy(target.row(planes.to + plane, rows.to + row),
                      array + (first + selection.columns.begin) * sample_bytes,
                      selection.columns.size() * sample_bytes);
        }
}

void swap_byte_order(const Selection& selection, const Target& target, Index sample_bytes) {
  if (sample_bytes == 1) return;
  const auto swap = sample_bytes == 2   ? swap_words<std::uint16_t>
                    : sample_bytes == 4 ? swap_words<std::uint32_t>
                                        : swap_words<std::uint64_t>;
  for_each_row(selection, target, [&](std::byte* row) { swap(row, selection.columns.size()); });
}

void check_limits(const Shape& shape, const std::string& name) {
  // Either of the first two axes may count projections.
  const auto [fewer, more] = std::minmax(shape.planes, shape.rows);
  if (more > max_projections || fewer > max_detector_side || shape.columns > max_detector_side)
    throw Error(concat(name, " claims a shape of ", shape_text(shape), ", beyond the limit of ", max_projections,
                       " frames of ", max_detector_side, " x ", max_detector_side, " pixels"));
}

std::vector<Range> ranges_of(const std::vector<bool>& mask) {
  std::vector<Range> ranges;
  for (Index i = 0; i < std::ssize(mask); ++i) {
    if (!mask[i]) continue;
    if (ranges.empty() || ranges.back().end != i) ranges.push_back({i, i});
    ++ranges.back().end;
  }
  return ranges;
}

void add_new(std::vector<std::string>& list, std::span<const std::string> more) {
  std::unordered_set<std::string> known(list.begin(), list.end());
  for (const std::string& text : more)
    if (known.insert(text).second) list.push_back(text);
}

}  // namespace hst
