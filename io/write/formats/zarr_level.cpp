#include "io/write/formats/zarr_level.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "filters/stages/halve.hpp"
#include "io/base/little_endian.hpp"
#include "io/base/paths.hpp"
#include "io/write/formats/deflated_planes.hpp"

namespace hst {
namespace {

constexpr Index index_entry_bytes = 16, index_checksum_bytes = 4;

Index crc32c(std::string_view bytes) {
  std::uint32_t sum = ~0U;
  for (const char byte : bytes) {
    sum ^= static_cast<std::uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) sum = sum >> 1 ^ (sum & 1) * 0x82f63b78U;
  }
  return ~sum;
}

// Of a shard that is not compressed. Tiles beyond the volume are absent.
std::string plain_index(const ZarrLayout& layout, Index file) {
  const Shape &all = layout.tiles(), own = layout.tiles_in(file);
  std::string index;
  for (Index tile = 0, offset = 0; tile < all.size(); ++tile) {
    const bool is_there = tile % all.columns < own.columns && tile / all.columns % all.rows < own.rows;
    index += little_endian(is_there ? offset : -1, 8) + little_endian(is_there ? layout.tile_bytes() : -1, 8);
    if (is_there) offset += layout.tile_bytes();
  }
  return index;
}

// A Blosc buffer is a header, the start of each block, and the blocks in any order, each after its size. A chunk of
// version 0.4 is one such buffer. In a shard each tile is one, and the index waits at the file's start.
class BloscTiles final : public DeflatedPlanes {
 public:
  explicit BloscTiles(const ZarrLayout& layout) : DeflatedPlanes(layout.grid()), layout_(layout) {}

 private:
  static constexpr Index header_bytes = 16, total_at = 12, word = 4;

  bool is_sharded() const { return layout_.form().is_sharded; }

  std::string header_for(Index blocks, Index total_bytes) const {
    constexpr Index format = 2, zlib_format = 1, shuffled = 1, not_split = 0x10, zlib = 3 << 5;
    return little_endian(format, 1) + little_endian(zlib_format, 1) + little_endian(shuffled | not_split | zlib, 1) +
           little_endian(grid().sample_bytes, 1) + little_endian(blocks * layout_.tile_bytes(), word) +
           little_endian(layout_.tile_bytes(), word) + little_endian(total_bytes, word);
  }

  StreamEntry entry_of(Index plane, Index block) const override {
    const ZarrLayout::Place place = layout_.place_of(plane, block);
    const Index file = place.file, tile = place.tile;
    if (is_sharded()) return {file, {tile * index_entry_bytes, 8}, {tile * index_entry_bytes + 8, 8}};
    return {file, {header_bytes + tile * word, word}};
  }

  std::string path_of(Index file) const override { return layout_.path_of(file); }
  Index files_made_on_the_way() const override { return layout_.file_count(); }

  std::string heading_of(Index /*file*/) const override {
    const Index tiles = layout_.tiles().size();
    return is_sharded() ? std::string(tiles * index_entry_bytes, '\xff')
                        : header_for(tiles, 0) + std::string(tiles * word, '\0');
  }

  Index prefix_bytes() const override { return is_sharded() ? header_bytes + 2 * word : word; }

  void put_framed(std::span<const std::byte> stream, std::string& bytes) const override {
    // Blosc takes a block of just the plain size for plain.
    const Index padding = std::ssize(stream) == layout_.tile_bytes() ? 1 : 0, size = std::ssize(stream) + padding;
    if (is_sharded()) bytes += header_for(1, prefix_bytes() + size) + little_endian(header_bytes + word, word);
    bytes += little_endian(size, word);
    bytes.append(reinterpret_cast<const char*>(stream.data()), stream.size()).append(padding, '\0');
  }

  // The last chunk reaches past the volume, and there repeats its last slice.
  void after_appending(const File& file, Index plane, Range bytes) const override {
    if (is_sharded()) return;
    file.write_at(total_at, paths::bytes_of_text(little_endian(bytes.end, word)));
    if ((plane + 1) % layout_.shape().planes != 0) return;
    for (Index tile = layout_.place_of(plane, 0).tile + 1; tile < layout_.tiles().planes; ++tile)
      file.write_at(header_bytes + tile * word, paths::bytes_of_text(little_endian(bytes.begin, word)));
  }

  ZarrLayout layout_;
};

}  // namespace

// What one tile holds of some rows of a slice.
struct ZarrLevel::Piece {
  Index file, file_offset, file_row_bytes;
  Index rows;
  Index offset, row_bytes;  // In the rows as they lie in memory.
};

ZarrLevel::ZarrLevel(ZarrLayout layout)
    : layout_(std::move(layout)),
      deflated_(layout_.form().is_deflated ? std::make_shared<BloscTiles>(layout_) : nullptr) {}

std::vector<ZarrLevel::Piece> ZarrLevel::pieces(Index slice, Range rows) const {
  const BlockGrid& grid = layout_.grid();
  const Index size = grid.sample_bytes, file_row_bytes = grid.block_columns * size;
  std::vector<Piece> list;
  for (Index block = rows.begin / grid.block_rows * grid.across();
       block < ceil_div(rows.end, grid.block_rows) * grid.across(); ++block) {
    const Range band = grid.rows_of(block).within(rows), columns = grid.columns_of(block);
    const ZarrLayout::Place place = layout_.place_of(slice, block);
    list.push_back({place.file, place.plain_offset + band.begin % grid.block_rows * file_row_bytes, file_row_bytes,
                    band.size(), ((band.begin - rows.begin) * grid.columns + columns.begin) * size,
                    columns.size() * size});
  }
  return list;
}

void ZarrLevel::write(Index slice, Range rows, std::span<const std::byte> samples) const {
  if (deflated_) return deflated_->write(slice, rows, samples);
  const Index stride = layout_.grid().columns * layout_.grid().sample_bytes;
  std::vector<Piece> list = pieces(slice, rows);
  // A file takes one writer at a time, so neighbouring slices start at different ones.
  if (!list.empty()) std::rotate(list.begin(), list.begin() + slice % std::ssize(list), list.end());
  std::vector<std::byte> tile;
  for (const Piece& piece : list) {
    tile.resize(piece.rows * piece.file_row_bytes);
    if (piece.row_bytes < piece.file_row_bytes) std::ranges::fill(tile, std::byte{0});
    for (Index row = 0; row < piece.rows; ++row)
      std::copy_n(&samples[piece.offset + row * stride], piece.row_bytes, &tile[row * piece.file_row_bytes]);
    File file(layout_.path_of(piece.file), File::Mode::update_or_create);
    if (const Index bytes = layout_.plain_bytes_of(piece.file); file.size() < bytes) file.resize(bytes);
    file.write_at(piece.file_offset, tile);
    file.close();
  }
}

void ZarrLevel::read(Index slice, Range rows, std::span<std::byte> samples) const {
  if (deflated_) return deflated_->read(slice, rows, samples);
  const Index stride = layout_.grid().columns * layout_.grid().sample_bytes;
  std::vector<std::byte> tile;
  for (const Piece& piece : pieces(slice, rows)) {
    tile.resize(piece.rows * piece.file_row_bytes);
    File(layout_.path_of(piece.file), File::Mode::read).read_at(piece.file_offset, tile);
    for (Index row = 0; row < piece.rows; ++row)
      std::copy_n(&tile[row * piece.file_row_bytes], piece.row_bytes, &samples[piece.offset + row * stride]);
  }
}

std::vector<StoredFile> ZarrLevel::files_of(Range slices) const {
  if (deflated_) return deflated_->files_of(slices);
  std::set<Index> numbers;
  for (Index slice = slices.begin; slice < slices.end; ++slice)
    if (slice == slices.begin || layout_.place_of(slice, 0).tile == 0)
      for (Index block = 0; block < layout_.grid().count(); ++block)
        numbers.insert(layout_.place_of(slice, block).file);
  std::vector<StoredFile> files;
  files.reserve(numbers.size());
  for (const Index file : numbers) files.push_back({layout_.path_of(file), layout_.plain_bytes_of(file)});
  return files;
}

// Some readers know of no index but one at the end, with a checksum.
void ZarrLevel::close_shards() const {
  if (!layout_.form().is_sharded) return;
  const std::vector<StoredFile> shards = files_of({0, layout_.planes()});
  for (Index number = 0; number < std::ssize(shards); ++number) {
    const StoredFile& shard = shards[number];
    File file(shard.path, File::Mode::update);
    std::string index = plain_index(layout_, number);
    if (deflated_) file.read_at(0, std::as_writable_bytes(std::span(index)));
    file.write_at(shard.bytes, paths::bytes_of_text(index + little_endian(crc32c(index), index_checksum_bytes)));
    file.close();
  }
}

std::vector<StoredFile> ZarrLevel::closed_files() const {
  std::vector<StoredFile> files = files_of({0, layout_.planes()});
  if (layout_.form().is_sharded)
    for (StoredFile& file : files) file.bytes += layout_.tiles().size() * index_entry_bytes + index_checksum_bytes;
  return files;
}

void ZarrLevel::average_from(const ZarrLevel& finer, Index slice, Range rows) const {
  const Shape &own = layout_.shape(), &other = finer.layout_.shape();
  const Range slices = Range{0, other.planes}
                           .piece(slice % own.planes, other.planes > own.planes ? 2 : 1)
                           .shifted(slice / own.planes * other.planes);
  const Range fine_rows = Range{2 * rows.begin, 2 * rows.end}.within({0, other.rows});
  const Shape fine_shape{slices.size(), fine_rows.size(), other.columns}, shape{1, rows.size(), own.columns};
  visit_type(layout_.form().type, [&]<class T>(T) {
    std::vector<T> fine(fine_shape.size()), coarse(shape.size());
    const View<T> view = dense_view(fine.data(), fine_shape);
    for (Index plane = 0; plane < fine_shape.planes; ++plane)
      finer.read(slices.begin + plane, fine_rows,
                 std::as_writable_bytes(std::span(view.row(plane, 0), view.plane_stride)));
    const Halve<T> halve{dense_view(coarse.data(), shape), view, slices.size()};
    for (Index row = 0; row < shape.rows; ++row) {
      const auto mean_at = halve.line(0, row);
      for (int column = 0; column < shape.columns; ++column) halve.out(0, row, column) = mean_at(column);
    }
    write(slice, rows, std::as_bytes(std::span(coarse)));
  });
}

}  // namespace hst
