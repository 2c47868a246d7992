#include "io/codecs/deflate_blocks.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <new>

#include "hst/error.hpp"
#include "io/codecs/filters.hpp"

namespace hst {
namespace {

template <int size>
void shuffle_row(const std::byte* samples, Index count, std::byte* to, Index plane_bytes) {
  for (int byte = 0; byte < size; ++byte)
    for (Index i = 0; i < count; ++i) to[byte * plane_bytes + i] = samples[i * size + byte];
}

void gather_tile(const BlockGrid& grid, Index block, ConstBytes rows, std::vector<std::byte>& tile) {
  const Index size = grid.sample_bytes;
  const auto shuffle = size == 1   ? shuffle_row<1>
                       : size == 2 ? shuffle_row<2>
                       : size == 4 ? shuffle_row<4>
                                   : shuffle_row<8>;
  const Range columns = grid.columns_of(block);
  tile.assign(grid.bytes_of_block(block), {});
  for (Index row = 0; row < grid.rows_of(block).size(); ++row)
    shuffle(&rows[(row * grid.columns + columns.begin) * size], columns.size(), &tile[row * grid.block_columns],
            grid.block_rows * grid.block_columns);
}

}  // namespace

std::vector<std::vector<std::byte>> deflate_blocks(const BlockGrid& grid, Index first, ConstBytes rows) {
  constexpr int level = 1;
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
      libdeflate_alloc_compressor(level), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::vector<std::vector<std::byte>> streams;
  std::vector<std::byte> tile;
  for (Index block = first; block < round_up(first + 1, grid.across()); ++block) {
    if (grid.form == BlockForm::tiles) gather_tile(grid, block, rows, tile);
    const ConstBytes plain = grid.form == BlockForm::tiles ? tile : rows;
    std::vector<std::byte>& stream =
        streams.emplace_back(libdeflate_zlib_compress_bound(compressor.get(), plain.size()));
    stream.resize(libdeflate_zlib_compress(compressor.get(), plain.data(), plain.size(), stream.data(), stream.size()));
    if (stream.empty()) throw Error("internal error: libdeflate passed its own bound");
  }
  return streams;
}

void inflate_block(const BlockGrid& grid, Index block, ConstBytes stream, Range rows, Bytes samples, Scratch& scratch) {
  const Index size = grid.sample_bytes, bytes = grid.bytes_of_block(block);
  FilterPipeline filters{{ChunkFilter::deflate}};
  if (grid.form == BlockForm::tiles)
    filters.insert(filters.begin(), {ChunkFilter::shuffle, {static_cast<unsigned>(size)}});
  const ConstBytes plain = decode_chunk(filters, 0, stream, bytes, {0, bytes}, scratch);
  const Range own = grid.rows_of(block), columns = grid.columns_of(block), wanted = own.within(rows);
  for (Index row = wanted.begin; row < wanted.end; ++row)
    std::copy_n(&plain[(row - own.begin) * grid.block_columns * size], columns.size() * size,
                &samples[((row - rows.begin) * grid.columns + columns.begin) * size]);
}

}  // namespace hst
