#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "filters/base/ranges.hpp"
#include "hst/error.hpp"
#include "io/base/file.hpp"
#include "io/codecs/filters.hpp"
#include "io/read/storage/dataset_kinds.hpp"

namespace hst {
namespace {

constexpr Index max_compressed_chunk_bytes = gib;

struct Chunking {
  std::vector<hsize_t> dimensions;
  Shape shape;  // Of one chunk.
  Shape grid;   // Chunks along each axis.
  Index bytes = 0;
  FilterPipeline filters;
  bool plain_edges = false;  // Chunks that reach past the dataset are unfiltered, though their masks do not say so.
  bool by_address = false;

  // The origin of the chunk at a place in the grid.
  std::vector<hsize_t> origin(const Dataset& dataset, const Shape& at) const {
    return dataset.coordinates(at.planes * shape.planes, at.rows * shape.rows, at.columns * shape.columns);
  }
};

struct Place {
  Index offset = 0, bytes = 0;
  unsigned skipped_filters = 0;
};

FilterPipeline read_filters(const Dataset& dataset) {
  FilterPipeline filters(h5::check(H5Pget_nfilters(dataset.properties.get()), dataset.failure()));
  for (unsigned step = 0; step < filters.size(); ++step) {
    ChunkFilter& filter = filters[step];
    char name[256] = {};
    std::size_t count = 16;
    filter.parameters.resize(count);
    filter.id = h5::check(H5Pget_filter2(dataset.properties.get(), step, nullptr, &count, filter.parameters.data(),
                                         sizeof name - 1, name, nullptr),
                          dataset.failure());
    filter.parameters.resize(std::min(count, filter.parameters.size()));
    filter.stored_name = name;
    filter.stored_name.resize(std::min(filter.stored_name.find(';'), filter.stored_name.size()));
  }
  return filters;
}

void require_plugins(const Dataset& dataset, FilterPipeline filters) {
  // Name a filter that hst lacks too, if there is one.
  std::stable_partition(filters.begin(), filters.end(),
                        [](const ChunkFilter& filter) { return !can_decode({filter}); });
  for (const ChunkFilter& filter : filters)
    if (H5Zfilter_avail(filter.id) <= 0)
      throw Error(concat(dataset.info.name, " is compressed with ", filter.name(),
                         ", which needs an HDF5 plug-in here. Install one (the Python package hdf5plugin has most) "
                         "and set HDF5_PLUGIN_PATH to its folder"));
}

// Reading by address needs no lock, but HDF5 scans its whole index to find one, and gets some wrong.
bool addresses_pay(const Dataset& dataset, const Chunking& chunking) {
  constexpr Index bytes_read_while_scanning_one_entry = 256;
  if (chunking.grid.size() > chunking.bytes / bytes_read_while_scanning_one_entry) return false;

  const std::string what = dataset.failure();
  const h5::Handle file(H5Iget_file_id(dataset.node.id()), what), space(H5Dget_space(dataset.node.id()), what);
  hsize_t user_block = 0;  // Versions differ in whether addresses count it.
  h5::check(H5Pget_userblock(h5::Handle(H5Fget_create_plist(file.get()), what).get(), &user_block), what);
  std::vector<hsize_t> limits(dataset.dimensions.size());
  h5::check(H5Sget_simple_extent_dims(space.get(), nullptr, limits.data()), what);
  const bool grows_sideways = limits[0] != H5S_UNLIMITED && std::ranges::count(limits, H5S_UNLIMITED) == 1;
  return user_block == 0 && !grows_sideways;
}

void find_unwritten(Dataset& dataset, const Chunking& chunking, bool grid_is_true) {
  StackInfo& info = dataset.info;
  Index expected = 1;
  for (std::size_t axis = 0; axis < chunking.dimensions.size(); ++axis)
    expected *= ceil_div(dataset.dimensions[axis], chunking.dimensions[axis]);
  const h5::Handle space(H5Dget_space(dataset.node.id()), dataset.failure());
  hsize_t counted = 0;
  h5::check(H5Dget_num_chunks(dataset.node.id(), space.get(), &counted), dataset.failure());
  auto unseen = static_cast<Index>(counted);
  if (unseen >= expected) return;
  // Looking for each chunk of a huge and nearly empty dataset would take too long.
  if (!grid_is_true || (expected > 200'000 && unseen < expected / 100))
    throw Error(concat(info.name, " claims a shape of ", shape_text(info.shape), ", but only ", unseen, " of its ",
                       expected, " chunks were written"));

  std::vector<bool> plane_blocks(chunking.grid.planes), row_blocks(chunking.grid.rows);
  for (Shape at; at.planes < chunking.grid.planes; ++at.planes)
    for (at.rows = 0; at.rows < chunking.grid.rows; ++at.rows)
      for (at.columns = 0; at.columns < chunking.grid.columns; ++at.columns) {
        hsize_t bytes = 0;
        if (unseen > 0 &&
            H5Dget_chunk_storage_size(dataset.node.id(), chunking.origin(dataset, at).data(), &bytes) >= 0 && bytes > 0)
          --unseen;
        else
          plane_blocks[at.planes] = row_blocks[at.rows] = true;
      }
  const auto positions = [](const std::vector<bool>& blocks, Index block_size, Index size) {
    std::vector<Range> ranges = ranges_of(blocks);
    for (Range& range : ranges) range = {range.begin * block_size, std::min(range.end * block_size, size)};
    return ranges;
  };
  info.missing_planes = positions(plane_blocks, chunking.shape.planes, info.shape.planes);
  info.missing_rows = positions(row_blocks, chunking.shape.rows, info.shape.rows);
}

class ChunkedStack : public Stack {
 public:
  ChunkedStack(Dataset dataset, Chunking chunking)
      : Stack(dataset.info), dataset_(std::move(dataset)), chunking_(std::move(chunking)) {
    if (chunking_.by_address) file_.emplace(dataset_.node.file(), File::Mode::read);
  }

  void read(const Selection& selection, const Target& target, Scratch& scratch) const override {
    const Index bytes = sample_bytes(info().type);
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
          read_chunk({plane.block, row.block, column.block}, within, target.shifted(run.to * bytes), scratch);
          if (dataset_.swapped) swap_byte_order(within, target.shifted(run.to * bytes), bytes);
        }
  }

 private:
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
    const std::lock_guard guard(places_mutex_);
    return places_[number] = place;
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
    if (H5Dread_chunk(dataset_.node.id(), H5P_DEFAULT, origin.data(), &skipped_filters, stored.data()) < 0)
      refuse(at, h5::last_error());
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
    const Index height = chunking_.shape.rows, row_bytes = chunking_.shape.columns * sample_bytes(info().type);
    return {(planes.begin * height + rows.begin) * row_bytes, ((planes.end - 1) * height + rows.end) * row_bytes};
  }

  void read_chunk(const Shape& at, const Selection& within, const Target& target, Scratch& scratch) const {
    const Shape& shape = chunking_.shape;
    const Index bytes = sample_bytes(info().type);
    if (chunking_.by_address && chunking_.filters.empty())
      return read_raw(*file_, {locate(at).offset, shape, bytes}, within, target, scratch);

    std::uint32_t skipped = 0;
    const ConstBytes stored = fetch(at, skipped, scratch);
    if (chunking_.plain_edges && reaches_past_the_end(at)) skipped = ~0U;
    const Run &planes = within.planes.front(), &rows = within.rows.front();
    const bool is_whole = within.planes.size() == 1 && within.rows.size() == 1 &&
                          Shape{planes.count, rows.count, within.columns.size()} == shape;
    try {
      if (is_whole && target.is_dense(shape, bytes)) {
        std::byte* const out = target.row(planes.to, rows.to);
        decode_chunk(chunking_.filters, skipped, stored, Bytes(out, out + chunking_.bytes), scratch);
      } else {
        const Range wanted = bytes_spanned(within);
        const ConstBytes samples = decode_chunk(chunking_.filters, skipped, stored, chunking_.bytes, wanted, scratch);
        copy_selection(samples.data(), shape, bytes, within, target);
      }
    } catch (const Error& error) {
      refuse(at, error.what());
    }
  }

  Dataset dataset_;
  Chunking chunking_;
  std::optional<File> file_;
  mutable std::mutex places_mutex_;
  mutable std::unordered_map<Index, Place> places_;
};

Chunking read_chunking(const Dataset& dataset) {
  const std::string what = dataset.failure();
  const StackInfo& info = dataset.info;
  Chunking chunking{.dimensions = dataset.dimensions, .filters = read_filters(dataset)};
  const auto rank = static_cast<int>(chunking.dimensions.size());
  const bool has_rank =
      h5::check(H5Pget_chunk(dataset.properties.get(), rank, chunking.dimensions.data()), what) == rank;
  const Shape& shape = chunking.shape = shape_of(chunking.dimensions);

  const double bytes = 1.0 * shape.planes * shape.rows * shape.columns * sample_bytes(info.type);
  const double data_bytes = 1.0 * info.shape.size() * sample_bytes(info.type);
  const double limit = chunking.filters.empty() ? 4 * gib : max_compressed_chunk_bytes;
  // A growing dataset may stop early in its first chunk, but not that early.
  if (!has_rank || rank == 0 || bytes == 0 || bytes > limit || bytes > 64 * (data_bytes + mib))
    throw Error(concat(info.name, " claims chunks of ", shape_text(shape), " for a shape of ", shape_text(info.shape),
                       ". The limit is 1 GiB a chunk, and 64 times the dataset; h5repack can make them smaller"));
  chunking.bytes = static_cast<Index>(bytes);
  chunking.grid = {ceil_div(info.shape.planes, shape.planes), ceil_div(info.shape.rows, shape.rows),
                   ceil_div(info.shape.columns, shape.columns)};
  unsigned options = 0;
  h5::check(H5Pget_chunk_opts(dataset.properties.get(), &options), what);
  chunking.plain_edges = (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) != 0;
  return chunking;
}

// Whether each chunk holds consecutive planes, and all start at multiples of their number.
bool chunks_follow_planes(const Dataset& dataset, const Chunking& chunking) {
  const std::size_t rank = dataset.dimensions.size();
  if (rank <= 3) return true;
  return static_cast<Index>(chunking.dimensions[rank - 3]) == chunking.shape.planes &&
         (dataset.inner_planes() == dataset.info.shape.planes || dataset.inner_planes() % chunking.shape.planes == 0);
}

}  // namespace

StackPtr open_chunked(Dataset dataset) {
  StackInfo& info = dataset.info;
  Chunking chunking = read_chunking(dataset);
  info.storage = "chunks of " + shape_text(chunking.shape);
  for (std::size_t step = 0; step < chunking.filters.size(); ++step)
    info.compression = concat(step == 0 ? "" : info.compression + ", ", chunking.filters[step].name());

  const bool grid_is_true = chunks_follow_planes(dataset, chunking);
  const bool decodes = grid_is_true && dataset.is_plain && can_decode(chunking.filters);
  if (!decodes) require_plugins(dataset, chunking.filters);
  find_unwritten(dataset, chunking, grid_is_true);
  chunking.by_address = decodes && addresses_pay(dataset, chunking);
  if (chunking.by_address && chunking.filters.empty()) {
    info.bytes_per_reader = raw_reader_bytes;
  } else {
    info.block_planes = std::min(chunking.shape.planes, info.shape.planes);
    info.block_rows = std::min(chunking.shape.rows, info.shape.rows);
    info.bytes_per_reader = 2 * chunking.bytes;
    // The LZ4 filter's blocks are as large as the chunk, unless the writer chose otherwise.
    info.decodes_rows_apart = decodes && chunking.shape.planes == 1 && decodes_in_parts(chunking.filters) &&
                              chunking.filters[0].id == ChunkFilter::bitshuffle;
  }
  if (!decodes) return open_through_library(std::move(dataset));
  return std::make_shared<ChunkedStack>(std::move(dataset), std::move(chunking));
}

}  // namespace hst
