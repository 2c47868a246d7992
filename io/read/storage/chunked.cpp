// Looks at a chunked dataset, and picks the way to read it.
#include <algorithm>

#include "hst/error.hpp"
#include "io/read/storage/chunk_blocks.hpp"
#include "io/read/storage/chunking.hpp"
#include "io/read/storage/dataset_kinds.hpp"

namespace hst {
namespace {

constexpr Index max_compressed_chunk_bytes = gib;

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

// A writer need not use the size that the filter's parameters state. The LZ4 filter's blocks are as large as the chunk,
// unless the writer chose otherwise.
Index small_block_bytes(const Dataset& dataset, const Chunking& chunking) {
  if (!chunking.by_address || !decodes_in_parts(chunking.filters)) return 0;
  unsigned skipped = 0;
  haddr_t offset = 0;
  hsize_t bytes = 0;
  if (H5Dget_chunk_info_by_coord(dataset.node.id(), chunking.origin(dataset, {}).data(), &skipped, &offset, &bytes) <
          0 ||
      skipped != 0 || bytes == 0 || std::max<hsize_t>(offset, bytes) > INT64_MAX / 2)
    return 0;
  try {
    const File file(dataset.node.file(), File::Mode::read);
    const Range place = Range{0, static_cast<Index>(bytes)}.shifted(static_cast<Index>(offset));
    const Index block = ChunkBlocks(file, place, chunking.filters[0], chunking.bytes).layout().block_bytes();
    return block <= std::min(chunking.bytes / chunking.shape.planes, ChunkBlocks::window_bytes) ? block : 0;
  } catch (const Error&) {
    return 0;  // The read that needs this chunk says what is wrong with it.
  }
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
  chunking.block_bytes = small_block_bytes(dataset, chunking);
  if (chunking.by_address && chunking.filters.empty()) {
    info.bytes_per_reader = raw_reader_bytes;
  } else if (chunking.block_bytes > 0) {
    info.block_rows =
        std::min(ceil_div(chunking.block_bytes, chunking.shape.columns * sample_bytes(info.type)), info.shape.rows);
    info.bytes_per_reader = ChunkBlocks::window_bytes + 3 * chunking.block_bytes;
    info.decodes_rows_apart = true;
  } else {
    info.block_planes = std::min(chunking.shape.planes, info.shape.planes);
    info.block_rows = std::min(chunking.shape.rows, info.shape.rows);
    info.bytes_per_reader = 2 * chunking.bytes;
    info.decodes_rows_apart = decodes && chunking.shape.planes == 1 && decodes_in_parts(chunking.filters) &&
                              chunking.filters[0].id == ChunkFilter::bitshuffle;
  }
  if (!decodes) return open_through_library(std::move(dataset));
  return chunked_stack(std::move(dataset), std::move(chunking));
}

}  // namespace hst
