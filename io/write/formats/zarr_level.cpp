#include "io/write/formats/zarr_level.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "io/base/paths.hpp"

namespace hst {
namespace {

constexpr Shape largest_chunk{32, 256, 256};

// The last chunk is padded to full size, so equal chunks waste least.
Index even_cut(Index length, Index largest) { return ceil_div(length, ceil_div(length, largest)); }

template <class T>
double as_double(T sample) {
  if constexpr (std::is_same_v<T, Half>)
    return static_cast<float>(sample);
  else
    return static_cast<double>(sample);
}

template <class T>
T as_sample(double value) {
  if constexpr (std::is_integral_v<T>) {
    constexpr T largest = std::numeric_limits<T>::max();
    return value >= static_cast<double>(largest) ? largest : static_cast<T>(std::round(value));
  } else if constexpr (std::is_same_v<T, Half>) {
    return Half(static_cast<float>(value));
  } else {
    return static_cast<T>(value);
  }
}

// `fine` has one or two planes. A voxel past its edge repeats the last, which gives the mean of those that exist.
template <class T>
void halve(View<const T> fine, View<T> coarse) {
  for (Index row = 0; row < coarse.shape.rows; ++row) {
    const Index next_row = std::min(2 * row + 1, fine.shape.rows - 1), last_plane = fine.shape.planes - 1;
    const T* lines[] = {fine.row(0, 2 * row), fine.row(0, next_row), fine.row(last_plane, 2 * row),
                        fine.row(last_plane, next_row)};
    for (Index column = 0; column < coarse.shape.columns; ++column) {
      const Index next_column = std::min(2 * column + 1, fine.shape.columns - 1);
      double sum = 0;
      for (const T* line : lines) sum += as_double(line[2 * column]) + as_double(line[next_column]);
      coarse(0, row, column) = as_sample<T>(sum / 8);
    }
  }
}

// `counts` has the chunks along each dimension that lies below `path`. Gives whether all of `path` is the level's.
bool collect_chunks(const std::string& path, std::span<const Index> counts, bool is_top,
                    std::vector<std::string>& entries) {
  if (!paths::exists(path) || paths::is_folder(path) == counts.empty()) return false;
  const std::size_t before = entries.size();
  bool is_whole = true;
  for (const std::string& name : paths::names_in(path)) {
    const Index number = std::strtoll(name.c_str(), nullptr, 10);
    const bool is_metadata = is_top && name == ".zarray";
    const bool is_own = is_metadata || (name == to_text(number) && number >= 0 && number < counts[0]);
    if (!is_own ||
        !collect_chunks(concat(path, '/', name), counts.subspan(is_metadata ? counts.size() : 1), false, entries))
      is_whole = false;
  }
  if (!is_whole) return false;
  entries.resize(before);
  entries.push_back(path);
  return true;
}

}  // namespace

// What one chunk holds of some rows of a slice.
struct ZarrLevel::Piece {
  std::string path;
  Index file_offset, file_row_bytes;
  Index rows;
  Index offset, row_bytes;  // In the rows as they lie in memory.
};

ZarrLevel::ZarrLevel(std::string folder, std::optional<Index> volumes, const Shape& shape, SampleType type)
    : folder_(std::move(folder)),
      volumes_(volumes),
      shape_(shape),
      chunk_{even_cut(shape.planes, largest_chunk.planes), even_cut(shape.rows, largest_chunk.rows),
             even_cut(shape.columns, largest_chunk.columns)},
      grid_{ceil_div(shape.planes, chunk_.planes), ceil_div(shape.rows, chunk_.rows),
            ceil_div(shape.columns, chunk_.columns)},
      type_(type) {}

Index ZarrLevel::bytes() const { return volumes_.value_or(1) * grid_.size() * round_up(chunk_bytes(), 4 * kib); }

std::string ZarrLevel::folder_of(Index volume) const { return volumes_ ? concat(folder_, '/', volume) : folder_; }

void ZarrLevel::make_folders() const {
  paths::make_folder(folder_);
  for (Index volume = 0; volume < volumes_.value_or(1); ++volume) {
    const std::string folder = folder_of(volume);
    paths::make_folder(folder);
    for (Index z = 0; z < grid_.planes; ++z) {
      paths::make_folder(concat(folder, '/', z));
      for (Index y = 0; y < grid_.rows; ++y) paths::make_folder(concat(folder, '/', z, '/', y));
    }
  }
}

std::vector<ZarrLevel::Piece> ZarrLevel::pieces(Index slice, Range rows) const {
  const Index size = sample_bytes(type_), file_row_bytes = chunk_.columns * size;
  const Index z = slice % shape_.planes;
  const std::string folder = folder_of(slice / shape_.planes);
  std::vector<Piece> list;
  for (Index y = rows.begin / chunk_.rows; y * chunk_.rows < rows.end; ++y)
    for (Index x = 0; x < grid_.columns; ++x) {
      const Range band = Range{0, shape_.rows}.piece(y, chunk_.rows).within(rows);
      const Range columns = Range{0, shape_.columns}.piece(x, chunk_.columns);
      list.push_back({concat(folder, '/', z / chunk_.planes, '/', y, '/', x),
                      (z % chunk_.planes * chunk_.rows + band.begin % chunk_.rows) * file_row_bytes, file_row_bytes,
                      band.size(), ((band.begin - rows.begin) * shape_.columns + columns.begin) * size,
                      columns.size() * size});
    }
  return list;
}

void ZarrLevel::write(Index slice, Range rows, std::span<const std::byte> samples) const {
  const Index stride = shape_.columns * sample_bytes(type_);
  std::vector<Piece> list = pieces(slice, rows);
  // A file takes one writer at a time, so neighbouring slices start at different chunks.
  if (!list.empty()) std::rotate(list.begin(), list.begin() + slice % std::ssize(list), list.end());
  std::vector<std::byte> tile;
  for (const Piece& piece : list) {
    tile.assign(piece.rows * piece.file_row_bytes, {});
    for (Index row = 0; row < piece.rows; ++row)
      std::copy_n(&samples[piece.offset + row * stride], piece.row_bytes, &tile[row * piece.file_row_bytes]);
    File file(piece.path, File::Mode::update_or_create);
    if (file.size() < chunk_bytes()) file.resize(chunk_bytes());
    file.write_at(piece.file_offset, tile);
    file.close();
  }
}

void ZarrLevel::read(Index slice, Range rows, std::span<std::byte> samples) const {
  const Index stride = shape_.columns * sample_bytes(type_);
  std::vector<std::byte> tile;
  for (const Piece& piece : pieces(slice, rows)) {
    tile.resize(piece.rows * piece.file_row_bytes);
    File(piece.path, File::Mode::read).read_at(piece.file_offset, tile);
    for (Index row = 0; row < piece.rows; ++row)
      std::copy_n(&tile[row * piece.file_row_bytes], piece.row_bytes, &samples[piece.offset + row * stride]);
  }
}

std::vector<StoredFile> ZarrLevel::files_of(Range slices) const {
  std::vector<StoredFile> files;
  for (Index slice = slices.begin; slice < slices.end; ++slice)
    if (slice == slices.begin || slice % shape_.planes % chunk_.planes == 0)
      for (const Piece& piece : pieces(slice, {0, shape_.rows})) files.push_back({piece.path, chunk_bytes()});
  return files;
}

std::vector<std::string> ZarrLevel::own_entries() const {
  std::vector<std::string> entries;
  const std::array counts{volumes_.value_or(1), grid_.planes, grid_.rows, grid_.columns};
  collect_chunks(folder_, std::span(counts).subspan(volumes_ ? 0 : 1), true, entries);
  return entries;
}

void ZarrLevel::average_from(const ZarrLevel& finer, Index slice, Range rows) const {
  const Range slices = Range{0, finer.shape_.planes}
                           .piece(slice % shape_.planes, finer.shape_.planes > shape_.planes ? 2 : 1)
                           .shifted(slice / shape_.planes * finer.shape_.planes);
  const Range fine_rows = Range{2 * rows.begin, 2 * rows.end}.within({0, finer.shape_.rows});
  const Shape fine_shape{slices.size(), fine_rows.size(), finer.shape_.columns}, shape{1, rows.size(), shape_.columns};
  visit_type(type_, [&]<class T>(T) {
    std::vector<T> fine(fine_shape.size()), coarse(shape.size());
    const View<T> view = dense_view(fine.data(), fine_shape);
    for (Index plane = 0; plane < fine_shape.planes; ++plane)
      finer.read(slices.begin + plane, fine_rows,
                 std::as_writable_bytes(std::span(view.row(plane, 0), view.plane_stride)));
    halve<T>(view, dense_view(coarse.data(), shape));
    write(slice, rows, std::as_bytes(std::span(coarse)));
  });
}

}  // namespace hst
