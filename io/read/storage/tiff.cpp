#include "io/read/storage/tiff.hpp"

#include <tiffio.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <optional>

#include "engine/settings/parse.hpp"
#include "hst/error.hpp"
#include "hst/source.hpp"
#include "io/base/file.hpp"
#include "io/read/storage/mosaic.hpp"
#include "io/read/storage/pool.hpp"

namespace hst {
namespace {

// An open TIFF, for one thread at a time. It keeps libtiff's messages off the terminal.
class TiffReader {
 public:
  explicit TiffReader(std::string file) : file_(std::move(file)) {
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                   TIFFOpenOptionsFree);
    if (!options) throw std::bad_alloc();
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), gib);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_first_message, &error_);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_first_message, &warning_);
    // Unmapped, since a mapped file that shrinks kills the process; and with its strips as they are stored.
    tiff_.reset(TIFFOpenExt(file_.c_str(), "rmc", options.get()));
    if (!tiff_) fail();
  }

  TIFF* get() const { return tiff_.get(); }
  const std::string& file() const { return file_; }

  [[noreturn]] void fail() const {
    std::string_view cause = error_.empty() ? warning_ : error_;
    if (cause.starts_with(file_ + ": ")) cause.remove_prefix(file_.size() + 2);
    throw Error(concat(file_, " is damaged or truncated: ", cause, ". Copy it again from its source"));
  }

  template <class T>
  T field(std::uint32_t tag) const {
    T value{};
    return TIFFGetFieldDefaulted(get(), tag, &value) == 1 ? value : T{};
  }

 private:
  static int keep_first_message(TIFF*, void* text, const char*, const char* format, va_list arguments) {
    char line[256] = {};
    std::vsnprintf(line, sizeof line, format, arguments);
    if (static_cast<std::string*>(text)->empty()) *static_cast<std::string*>(text) = line;
    return 1;
  }

  std::string file_, error_, warning_;
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

struct Page {
  std::uint64_t directory = 0;
  Index rows = 0, columns = 0, bits = 0;
  SampleType type = SampleType::uint8;
  bool tiled = false;
  Index piece_rows = 0, piece_columns = 0;  // Of a strip or tile.
  std::optional<Index> raw_offset;          // If its samples lie in the file as they are.

  Index piece_row_bytes() const { return ceil_div(piece_columns * bits, 8); }
  Index bytes() const { return rows * columns * sample_bytes(type); }
};

SampleType page_type(const TiffReader& reader, Index bits) {
  using enum SampleType;
  const auto format = reader.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
  const bool is_unsigned = format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID;
  if (is_unsigned && bits >= 1 && bits <= 16) return bits <= 8 ? uint8 : uint16;
  for (const SampleType type : {uint32, uint64})
    if (is_unsigned && bits == 8 * sample_bytes(type)) return type;
  for (const SampleType type : {int8, int16, int32, int64, float16, float32, float64})
    if (format == (is_integer(type) ? SAMPLEFORMAT_INT : SAMPLEFORMAT_IEEEFP) && bits == 8 * sample_bytes(type))
      return type;
  throw Error(concat(reader.file(), " has samples of ", bits, " bits in TIFF format ", format,
                     ", which hst cannot read; save it as 16-bit integers or 32-bit floats"));
}

Page read_page(const TiffReader& reader, Index file_bytes) {
  TIFF* const tiff = reader.get();
  if (reader.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL) != 1)
    throw Error(reader.file() + " is a colour image; save it with one sample a pixel, as grey values");
  Page page{.directory = TIFFCurrentDirOffset(tiff),
            .rows = reader.field<std::uint32_t>(TIFFTAG_IMAGELENGTH),
            .columns = reader.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
            .bits = reader.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE),
            .tiled = TIFFIsTiled(tiff) != 0};
  check_limits({1, page.rows, page.columns}, reader.file());
  page.type = page_type(reader, page.bits);
  page.piece_columns = page.tiled ? reader.field<std::uint32_t>(TIFFTAG_TILEWIDTH) : page.columns;
  page.piece_rows = page.tiled ? reader.field<std::uint32_t>(TIFFTAG_TILELENGTH)
                               : std::min<Index>(reader.field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP), page.rows);
  if (std::min({page.rows, page.columns, page.piece_rows, page.piece_columns}) == 0)
    throw Error(reader.file() + " has a page without pixels");

  const auto compression = reader.field<std::uint16_t>(TIFFTAG_COMPRESSION);
  if (TIFFIsCODECConfigured(compression) == 0)
    throw Error(concat(reader.file(), " uses TIFF compression ", compression,
                       ", which the installed libtiff lacks; save it with deflate, LZW or none"));
  bool is_raw = compression == COMPRESSION_NONE && !page.tiled && page.bits == 8 * sample_bytes(page.type) &&
                reader.field<std::uint16_t>(TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB;
  const std::uint64_t first = TIFFGetStrileOffset(tiff, 0), size = file_bytes;
  const std::uint32_t pieces = page.tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
  for (std::uint32_t piece = 0; piece < pieces; ++piece) {
    const std::uint64_t offset = TIFFGetStrileOffset(tiff, piece), bytes = TIFFGetStrileByteCount(tiff, piece);
    if (offset == 0 || bytes == 0 || offset > size || bytes > size - offset)
      throw Error(reader.file() + " is truncated: a page lacks some of its pixels. Copy it again");
    is_raw = is_raw && offset == first + piece * page.piece_rows * page.piece_row_bytes();
  }
  if (is_raw && first + page.bytes() > size)
    throw Error(reader.file() + " is truncated: a page lacks some of its pixels. Copy it again");
  if (is_raw)
    page.raw_offset = first;
  else if (1.0 * page.piece_rows * page.piece_columns * sample_bytes(page.type) > gib)
    throw Error(reader.file() + " claims strips or tiles beyond the limit of 1 GiB");
  return page;
}

// For large stacks, ImageJ and tifffile write the tags of one page, and say in its description how many follow it.
Index declared_planes(const TiffReader& reader) {
  const char* const stored = reader.field<const char*>(TIFFTAG_IMAGEDESCRIPTION);
  const std::string_view description = stored == nullptr ? "" : stored;
  const auto between = [&](std::string_view key, char end) {
    const std::size_t at = description.find(key);
    const std::string_view rest = at == std::string_view::npos ? "1" : description.substr(at + key.size());
    return rest.substr(0, rest.find(end));
  };
  std::vector<std::string_view> counts;
  if (description.starts_with("ImageJ=")) {
    counts = {between("\nimages=", '\n')};
  } else if (description.find("\"truncated\": true") != std::string_view::npos) {
    counts = split(between("\"shape\": [", ']'), ',');
    counts.resize(std::max<std::size_t>(counts.size(), 2) - 2);
  }
  Index planes = 1;
  try {
    for (const std::string_view count : counts) planes *= parse_integer(count, 1, max_projections / planes);
  } catch (const UsageError& error) {
    throw Error(concat(reader.file(), ": its description has a wrong count of images: ", error.what()));
  }
  return planes;
}

// Samples narrower than their type are packed from the highest bit down, and each row starts on a byte.
ConstBytes unpack(ConstBytes packed, const Page& page, Index rows, GrowingBuffer& buffer) {
  const Index bytes = sample_bytes(page.type);
  const Bytes samples = buffer.get(rows * page.piece_columns * bytes);
  for (Index row = 0; row < rows; ++row) {
    const std::byte* next = &packed[row * page.piece_row_bytes()];
    std::uint32_t held = 0;
    for (Index column = 0, held_bits = 0; column < page.piece_columns; ++column) {
      for (; held_bits < page.bits; held_bits += 8) held = held << 8 | std::to_integer<unsigned>(*next++);
      held_bits -= page.bits;
      const auto value = static_cast<std::uint16_t>(held >> held_bits & ((1U << page.bits) - 1));
      std::byte* const to = &samples[(row * page.piece_columns + column) * bytes];
      bytes == 1 ? void(*to = static_cast<std::byte>(value)) : void(std::memcpy(to, &value, sizeof value));
    }
  }
  return samples;
}

class TiffStack : public Stack {
 public:
  TiffStack(StackInfo info, File file, std::vector<Page> pages, bool swapped)
      : Stack(std::move(info)), file_(std::move(file)), pages_(std::move(pages)), swapped_(swapped) {}

  void read(const Selection& selection, const Target& target, Scratch& scratch) const override {
    const Index bytes = sample_bytes(info().type);
    for (const BlockRuns& plane : cut_into_blocks(selection.planes, 1)) {
      const Page& page = pages_[plane.block];
      const Selection within{plane.runs, selection.rows, selection.columns};
      if (page.raw_offset) {
        read_raw(file_, {*page.raw_offset, {1, page.rows, page.columns}, bytes}, within, target, scratch);
        if (swapped_) swap_byte_order(within, target, bytes);
      } else {
        readers_.lend([&](const TiffReader& reader) { decode(reader, page, within, target, scratch); }, file_.path());
      }
    }
    // The files of a series would each keep one for every thread.
    if (pages_.size() == 1) readers_.clear();
  }

 private:
  static void decode(const TiffReader& reader, const Page& page, const Selection& selection, const Target& target,
                     Scratch& scratch) {
    TIFF* const tiff = reader.get();
    if (TIFFCurrentDirOffset(tiff) != page.directory && TIFFSetSubDirectory(tiff, page.directory) == 0) reader.fail();
    const Index bytes = sample_bytes(page.type), across = ceil_div(page.columns, page.piece_columns);
    const Runs columns{{selection.columns.begin, selection.columns.size(), 0}};
    for (const BlockRuns& row : cut_into_blocks(selection.rows, page.piece_rows))
      for (const BlockRuns& column : cut_into_blocks(columns, page.piece_columns)) {
        // The last strip is short; tiles are all whole.
        const Index rows =
            page.tiled ? page.piece_rows : std::min(page.piece_rows, page.rows - row.block * page.piece_rows);
        const Bytes piece = scratch.stored.get(rows * page.piece_row_bytes());
        const auto read_piece = page.tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
        if (read_piece(tiff, row.block * across + column.block, piece.data(), std::ssize(piece)) != std::ssize(piece))
          reader.fail();
        const ConstBytes samples = page.bits == 8 * bytes ? piece : unpack(piece, page, rows, scratch.decoded);
        const Run& run = column.runs.front();
        copy_selection(samples.data(), {1, rows, page.piece_columns}, bytes,
                       {selection.planes, row.runs, {run.from, run.from + run.count}}, target.shifted(run.to * bytes));
      }
  }

  File file_;
  std::vector<Page> pages_;
  bool swapped_;
  mutable Pool<TiffReader> readers_;
};

std::string frame_text(Index rows, Index columns, SampleType type) {
  return concat(rows, " x ", columns, " ", name_of(type));
}

}  // namespace

StackPtr open_tiff(const std::string& file) {
  File opened(file, File::Mode::read);
  const TiffReader reader(file);
  TIFF* const tiff = reader.get();
  StackInfo info{.name = file, .storage = "TIFF", .bytes_per_reader = raw_reader_bytes, .files = {file}};
  const Index declared = declared_planes(reader), file_bytes = opened.size();
  const bool swapped = TIFFIsByteSwapped(tiff) != 0;

  std::vector<Page> pages;
  for (;;) {
    const bool is_thumbnail = (reader.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0;
    if (!is_thumbnail) {
      const Page& page = pages.emplace_back(read_page(reader, file_bytes));
      const Page& first = pages.front();
      if (page.rows != first.rows || page.columns != first.columns || page.type != first.type)
        throw Error(concat(file, ": page ", pages.size(), " is ", frame_text(page.rows, page.columns, page.type),
                           ", but the first is ", frame_text(first.rows, first.columns, first.type)));
      if (!page.raw_offset) {
        const TIFFCodec* const codec = TIFFFindCODEC(reader.field<std::uint16_t>(TIFFTAG_COMPRESSION));
        if (codec != nullptr && codec->scheme != COMPRESSION_NONE) info.compression = codec->name;
        info.block_rows = std::max(info.block_rows, std::min(page.piece_rows, page.rows));
        info.bytes_per_reader =
            std::max(info.bytes_per_reader, 2 * page.piece_rows * page.piece_columns * sample_bytes(page.type));
      }
    }
    if (TIFFLastDirectory(tiff) != 0) break;
    if (TIFFReadDirectory(tiff) == 0) reader.fail();
  }
  if (pages.empty()) throw Error(file + " holds only thumbnails");

  const Page& first = pages.front();
  info.shape = {std::max(std::ssize(pages), declared), first.rows, first.columns};
  info.single_image = info.shape.planes == 1;
  info.type = first.type;
  check_limits(info.shape, file);
  if (declared > 1 && pages.size() == 1 && first.raw_offset) return raw_stack(info, file, *first.raw_offset, swapped);
  if (declared > std::ssize(pages))
    throw Error(concat(file, " is truncated: it has ", pages.size(), " of the ", declared, " images that it declares"));
  return std::make_shared<TiffStack>(std::move(info), std::move(opened), std::move(pages), swapped);
}

StackPtr open_tiff_series(const std::string& name, const std::vector<std::string>& files) {
  StackInfo info{.name = name, .missing_because = "the numbers of the files have gaps"};
  std::string first_file;
  std::vector<MosaicSource> sources;
  std::vector<Tile> tiles;
  for (const std::string& file : files) {
    if (file.empty()) {
      ++info.shape.planes;
      continue;
    }
    const StackInfo part = open_tiff(file)->info();
    if (first_file.empty()) {
      first_file = file;
      info.shape = {info.shape.planes, part.shape.rows, part.shape.columns};
      info.type = part.type;
    }
    if (part.shape.rows != info.shape.rows || part.shape.columns != info.shape.columns || part.type != info.type)
      throw Error(concat(file, " is ", frame_text(part.shape.rows, part.shape.columns, part.type), ", but ", first_file,
                         " is ", frame_text(info.shape.rows, info.shape.columns, info.type),
                         "; move what is no frame out of the folder"));
    tiles.push_back(whole_planes(std::ssize(sources), info.shape.planes, part.shape));
    sources.emplace_back([file] { return open_tiff(file); });
    info.shape.planes += part.shape.planes;
    check_limits(info.shape, name);
  }
  info.storage = count_text(std::ssize(sources), "TIFF file");
  return open_mosaic(std::move(info), std::move(sources), std::move(tiles));
}

}  // namespace hst
