// Reads and decodes chunks, outside HDF5's lock where their addresses are known.
#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "filters/base/ranges.hpp"
#include "io/read/storage/chunk_blocks.hpp"
#include "io/read/storage/chunking.hpp"

namespace hst {
namespace {

struct Place {
  Index offset = 0, bytes = 0;
  unsigned skipped_filters = 0;
  std::shared_ptr<const ChunkBlocks> blocks;  // If they are read one by one.
};

// Some rows of one plane of a chunk, and where the first goes.
struct RowRun {
  Range bytes;  // Of the chunk.
  std::byte* to;
};

class ChunkedStack : public Stack {
 public:
  ChunkedStack(Dataset dataset, Chunking chunking)
      : Stack(dataset.info), dataset_(std::move(dataset)), chunking_(std::move(chunking)) {
    if (chunking_.by_address) file_.emplace(dataset_.node.file(), File::Mode::read);
  }

  void read(const Selection& selection, const Target& target, Scratch& scratch) const override {
    for_each_chunk(selection, target, [&](const Shape& at, const Selection& within, const Target& to) {
      read_chunk(at, within, to, scratch);
      if (dataset_.swapped) swap_byte_order(within, to, sample_bytes(info().type));
    });
  }

  bool read_coded(const Selection& selection, const Target& target, Scratch& scratch,
                  BlockDecoder& decoder) const override {
    bool is_offered = chunking_.block_bytes > 0 && !dataset_.swapped &&
                      selection.columns == Range{0, chunking_.shape.columns} && target.row_stride == row_bytes();
    for_each_chunk(selection, target, [&](const Shape& at, const Selection& within, const Target& to) {
      const std::shared_ptr<const ChunkBlocks> blocks = is_offered ? locate(at).blocks : nullptr;
      is_offered = blocks && blocks->layout().suits_device();
      if (!is_offered) return;
      for_each_block(at, *blocks, within, to, scratch, [&](const RowRun& run, Index number, ConstBytes coded) {
        const Range bytes = blocks->layout().bytes_of(number), wanted = bytes.within(run.bytes);
        CodedBlock block = blocks->layout().for_device(number, coded);
        block.to = run.to + (wanted.begin - run.bytes.begin);
        block.skipped = static_cast<std::int32_t>(wanted.begin - bytes.begin);
        block.wanted = static_cast<std::int32_t>(wanted.size());
        decoder.add(coded, block);
      });
    });
    return is_offered;
  }

 private:
  Index row_bytes() const { return chunking_.shape.columns * sample_bytes(info().type); }

  // Calls `visit(at, within, target)` for the part of the selection in each chunk.
  template <class Visit>
  void for_each_chunk(const Selection& selection, const Target& target, const Visit& visit) const {
    const std::vector<BlockRuns> rows = cut_into_blocks(selection.rows, chunking_.shape.rows);
    const std::vector<BlockRuns> columns =
        cut_into_blocks({{selection.columns.begin, selection.columns.size(), 0}}, chunking_.shape.columns);
    Selection within;
    for (const BlockRuns& plane : cut_into_blocks(selection.planes, chunking_.shape.planes))
      for (const BlockRuns& row : rows)
        for (const BlockRuns& column : columns) {
          const Run& run = column.runs.front();
          within.planes = plane.runs;
          within.rows = row.runs;
          within.columns = {run.from, run.from + run.count};
          visit(Shape{plane.block, row.block, column.block}, within,
                target.shifted(run.to * sample_bytes(info().type)));
        }
  }

  // Calls `visit(run, number, coded)` for each block of each run of rows.
  template <class Visit>
  void for_each_block(const Shape& at, const ChunkBlocks& blocks, const Selection& within, const Target& target,
                      Scratch& scratch, const Visit& visit) const {
    for (const Run& planes : within.planes)
      for (Index plane = 0; plane < planes.count; ++plane)
        for (const Run& rows : within.rows) {
          const Index first_row = (planes.from + plane) * chunking_.shape.rows + rows.from;
          const RowRun run{{first_row * row_bytes(), (first_row + rows.count) * row_bytes()},
                           target.row(planes.to + plane, rows.to)};
          naming_the_chunk(at, [&] {
            blocks.for_each(blocks.layout().blocks_in(run.bytes), scratch,
                            [&](Index number, ConstBytes coded) { visit(run, number, coded); });
          });
        }
  }

  void read_blocks(const Shape& at, const ChunkBlocks& blocks, const Selection& within, const Target& target,
                   Scratch& scratch) const {
    const Index size = sample_bytes(info().type), stride = row_bytes();
    const Range columns{within.columns.begin * size, within.columns.end * size};
    const bool is_dense = columns.size() == stride && target.row_stride == stride;
    for_each_block(at, blocks, within, target, scratch, [&](const RowRun& run, Index number, ConstBytes coded) {
      const Range bytes = blocks.layout().bytes_of(number).shifted(-run.bytes.begin), all{0, run.bytes.size()};
      if (is_dense && all.contains(bytes))
        return blocks.layout().decode(number, coded, {run.to + bytes.begin, run.to + bytes.end}, scratch);
      const Bytes decoded = scratch.decoded.get(bytes.size());
      blocks.layout().decode(number, coded, decoded, scratch);
      for (Index row = bytes.within(all).begin / stride; row * stride < bytes.within(all).end; ++row) {
        const Range wanted = columns.shifted(row * stride), part = wanted.within(bytes);
        if (!part.empty())
          std::copy_n(&decoded[part.begin - bytes.begin], part.size(),
                      run.to + row * target.row_stride + (part.begin - wanted.begin));
      }
    });
  }

  // A file that cannot be read is not thereby damaged.
  template <class Work>
  void naming_the_chunk(const Shape& at, const Work& work) const {
    try {
      work();
    } catch (const SystemError&) {
      throw;
    } catch (const Error& error) {
      refuse(at, error.what());
    }
  }

  [[noreturn]] void refuse(const Shape& at, std::string_view cause) const {
    std::string origin;
    for (const hsize_t position : chunking_.origin(dataset_, at))
      origin += concat(origin.empty() ? "" : ", ", position);
    throw Error(concat(info().name, " is damaged: cannot read the chunk at [", origin, "]: ", cause,
                       ". Copy the file again from its source"));
  }

  // No filter makes a chunk much larger.
  void check_size(const Shape& at, hsize_t bytes) const {
    const auto whole = static_cast<hsize_t>(chunking_.bytes);
    if (chunking_.filters.empty() ? bytes != whole : bytes == 0 || bytes > 2 * whole + 4096)
      refuse(at, concat("it claims to take ", bytes, " bytes"));
  }

  Place locate(const Shape& at) const {
    const Index number = (at.planes * chunking_.grid.rows + at.rows) * chunking_.grid.columns + at.columns;
    {
      const std::lock_guard guard(places_mutex_);
      if (const auto known = places_.find(number); known != places_.end()) return known->second;
    }
    Place place;
    haddr_t offset = 0;
    hsize_t bytes = 0;
    {
      const h5::Lock lock;
      if (H5Dget_chunk_info_by_coord(dataset_.node.id(), chunking_.origin(dataset_, at).data(), &place.skipped_filters,
                                     &offset, &bytes) < 0)
        refuse(at, h5::last_error());
    }
    check_size(at, bytes);
    if (offset > static_cast<haddr_t>(file_->size())) refuse(at, "it lies past the end of the file");
    place.offset = static_cast<Index>(offset);
    place.bytes = static_cast<Index>(bytes);
    if (chunking_.block_bytes > 0 && place.skipped_filters == 0 && !(chunking_.plain_edges && reaches_past_the_end(at)))
      naming_the_chunk(at, [&] {
        place.blocks = std::make_shared<ChunkBlocks>(*file_, Range{0, place.bytes}.shifted(place.offset),
                                                     chunking_.filters[0], chunking_.bytes);
      });
    const std::lock_guard guard(places_mutex_);
    return places_.try_emplace(number, place).first->second;
  }

  ConstBytes fetch(const Shape& at, std::uint32_t& skipped_filters, Scratch& scratch) const {
    // Room for nearly any chunk at once, so that the buffer does not grow again and again.
    const auto buffer = [&](Index bytes) { return scratch.stored.get(std::max(bytes, chunking_.bytes)).first(bytes); };
    if (chunking_.by_address) {
      const Place place = locate(at);
      const Bytes stored = buffer(place.bytes);
      file_->read_at(place.offset, stored);
      skipped_filters = place.skipped_filters;
      return stored;
    }
    const std::vector<hsize_t> origin = chunking_.origin(dataset_, at);
    const h5::Lock lock;
    hsize_t bytes = 0;
    if (H5Dget_chunk_storage_size(dataset_.node.id(), origin.data(), &bytes) < 0) refuse(at, h5::last_error());
    check_size(at, bytes);
    const Bytes stored = buffer(static_cast<Index>(bytes));
#if H5_VERS_MAJOR >= 2
    std::size_t room = stored.size();
    if (H5Dread_chunk2(dataset_.node.id(), H5P_DEFAULT, origin.data(), &skipped_filters, stored.data(), &room) < 0)
      refuse(at, h5::last_error());
    if (room > stored.size()) refuse(at, "it has grown while it was read");
#else
    if (H5Dread_chunk(dataset_.node.id(), H5P_DEFAULT, origin.data(), &skipped_filters, stored.data()) < 0)
      refuse(at, h5::last_error());
#endif
    return stored;
  }

  bool reaches_past_the_end(const Shape& at) const {
    const Shape &chunk = chunking_.shape, &whole = info().shape;
    return (at.planes + 1) * chunk.planes > whole.planes || (at.rows + 1) * chunk.rows > whole.rows ||
           (at.columns + 1) * chunk.columns > whole.columns;
  }

  Range bytes_spanned(const Selection& within) const {
    const auto span_of_runs = [](const auto& runs) {
      Range span{runs.front().from, runs.front().from};
      for (const Run& run : runs) span = span_of(span, {run.from, run.from + run.count});
      return span;
    };
    const Range planes = span_of_runs(within.planes), rows = span_of_runs(within.rows);
    const Index height = chunking_.shape.rows;
    return {(planes.begin * height + rows.begin) * row_bytes(), ((planes.end - 1) * height + rows.end) * row_bytes()};
  }

  void read_chunk(const Shape& at, const Selection& within, const Target& target, Scratch& scratch) const {
    const Shape& shape = chunking_.shape;
    const Index bytes = sample_bytes(info().type);
    if (chunking_.by_address && chunking_.filters.empty())
      return read_raw(*file_, {locate(at).offset, shape, bytes}, within, target, scratch);
    if (const auto blocks = chunking_.block_bytes > 0 ? locate(at).blocks : nullptr)
      return read_blocks(at, *blocks, within, target, scratch);

    std::uint32_t skipped = 0;
    const ConstBytes stored = fetch(at, skipped, scratch);
    if (chunking_.plain_edges && reaches_past_the_end(at)) skipped = ~0U;
    const Run &planes = within.planes.front(), &rows = within.rows.front();
    const bool is_whole = within.planes.size() == 1 && within.rows.size() == 1 &&
                          Shape{planes.count, rows.count, within.columns.size()} == shape;
    naming_the_chunk(at, [&] {
      if (is_whole && target.is_dense(shape, bytes)) {
        std::byte* const out = target.row(planes.to, rows.to);
        decode_chunk(chunking_.filters, skipped, stored, Bytes(out, out + chunking_.bytes), scratch);
      } else {
        const Range wanted = bytes_spanned(within);
        const ConstBytes samples = decode_chunk(chunking_.filters, skipped, stored, chunking_.bytes, wanted, scratch);
        copy_selection(samples.data(), shape, bytes, within, target);
      }
    });
  }

  Dataset dataset_;
  Chunking chunking_;
  std::optional<File> file_;
  mutable std::mutex places_mutex_;
  mutable std::unordered_map<Index, Place> places_;
};

}  // namespace

StackPtr chunked_stack(Dataset dataset, Chunking chunking) {
  return std::make_shared<ChunkedStack>(std::move(dataset), std::move(chunking));
}

}  // namespace hst
