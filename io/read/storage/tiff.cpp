// Grey-value TIFF and BigTIFF, through libtiff where the samples do not lie in the file as they are.
#include <tiffio.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <exception>
#include <optional>

#include "hst/error.hpp"
#include "io/read/storage/image_file.hpp"
#include "io/read/storage/image_formats.hpp"
#include "io/read/storage/pool.hpp"
#include "io/read/storage/tiff_description.hpp"

namespace hst {
namespace {

// An open TIFF, for one thread at a time. It keeps libtiff's messages off the terminal. It reads through a file that is
// open already, so it takes no descriptor, and what the system refuses is not taken for damage.
class TiffReader {
 public:
  explicit TiffReader(const File& file) : file_(file), size_(file.size()) {
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                   TIFFOpenOptionsFree);
    if (!options) throw std::bad_alloc();
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), gib);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_first_message, &error_);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_first_message, &warning_);
    // Unmapped, since a mapped file that shrinks kills the process; and with its strips as they are stored.
    tiff_.reset(TIFFClientOpenExt(
        file.path().c_str(), "rmc", this, read_bytes, [](thandle_t, void*, tmsize_t) { return tmsize_t{-1}; }, seek,
        [](thandle_t) { return 0; }, [](thandle_t self) -> toff_t { return static_cast<TiffReader*>(self)->size_; },
        nullptr, nullptr, options.get()));
    if (!tiff_ || failure_) fail();
    is_from_tifffile_ = text(TIFFTAG_SOFTWARE).starts_with("tifffile");
  }
  TiffReader(const TiffReader&) = delete;
  TiffReader& operator=(const TiffReader&) = delete;

  TIFF* get() const { return tiff_.get(); }
  const std::string& file() const { return file_.path(); }
  Index size() const { return size_; }
  bool is_from_tifffile() const { return is_from_tifffile_; }

  [[noreturn]] void fail() const {
    if (failure_) std::rethrow_exception(failure_);
    std::string_view cause = error_.empty() ? warning_ : error_;
    if (cause.starts_with(file() + ": ")) cause.remove_prefix(file().size() + 2);
    throw Error(concat(file(), " is damaged or truncated: ", cause.empty() ? "a page cannot be read" : cause,
                       ". Copy it again from its source"));
  }

  bool next_page() const {
    if (TIFFLastDirectory(get()) != 0) return false;
    // libtiff passes over a tag that it cannot read.
    if (TIFFReadDirectory(get()) == 0 || failure_) fail();
    return true;
  }

  std::string_view text(std::uint32_t tag) const {
    const char* const stored = field<const char*>(tag);
    return stored == nullptr ? "" : stored;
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

  static tmsize_t read_bytes(thandle_t handle, void* to, tmsize_t wanted) {
    TiffReader& self = *static_cast<TiffReader*>(handle);
    if (wanted < 0 || self.position_ >= static_cast<toff_t>(self.size_)) return 0;
    const Index offset = static_cast<Index>(self.position_), count = std::min<Index>(wanted, self.size_ - offset);
    try {
      self.file_.read_at(offset, {static_cast<std::byte*>(to), static_cast<std::size_t>(count)});
    } catch (...) {
      self.failure_ = std::current_exception();
      return -1;
    }
    self.position_ += count;
    return count;
  }

  static toff_t seek(thandle_t handle, toff_t offset, int from) {
    TiffReader& self = *static_cast<TiffReader*>(handle);
    return self.position_ = offset + (from == SEEK_CUR ? self.position_ : from == SEEK_END ? self.size_ : 0);
  }

  const File& file_;
  Index size_;
  toff_t position_ = 0;
  bool is_from_tifffile_ = false;
  std::exception_ptr failure_;
  std::string error_, warning_;
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

struct Page {
  std::uint64_t directory = 0;
  Index first_plane = 0, planes = 1, rows = 0, columns = 0, bits = 0;
  SampleType type = SampleType::uint8;
  bool tiled = false;
  Index piece_planes = 1, piece_rows = 0, piece_columns = 0;  // Of a strip or tile.
  Index stored_bytes = 0;
  std::optional<Index> raw_offset;  // If its samples lie in the file as they are.

  Index piece_row_bytes() const { return ceil_div(piece_columns * bits, 8); }
  Index bytes() const { return planes * rows * columns * sample_bytes(type); }
  Index end_plane() const { return first_plane + planes; }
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

Page read_page(const TiffReader& reader, Index first_plane) {
  TIFF* const tiff = reader.get();
  if (reader.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL) != 1)
    throw Error(reader.file() + " is a colour image; save it with one sample a pixel, as grey values");
  Page page{.directory = TIFFCurrentDirOffset(tiff),
            .first_plane = first_plane,
            .planes = std::max<Index>(reader.field<std::uint32_t>(TIFFTAG_IMAGEDEPTH), 1),
            .rows = reader.field<std::uint32_t>(TIFFTAG_IMAGELENGTH),
            .columns = reader.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
            .bits = reader.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE),
            .tiled = TIFFIsTiled(tiff) != 0};
  check_limits({page.end_plane(), page.rows, page.columns}, reader.file());
  page.type = page_type(reader, page.bits);
  if (page.tiled) page.piece_planes = std::max<Index>(reader.field<std::uint32_t>(TIFFTAG_TILEDEPTH), 1);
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
  const std::uint64_t first = TIFFGetStrileOffset(tiff, 0), size = reader.size();
  const std::uint32_t pieces = page.tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
  for (std::uint32_t piece = 0; piece < pieces; ++piece) {
    const std::uint64_t offset = TIFFGetStrileOffset(tiff, piece), bytes = TIFFGetStrileByteCount(tiff, piece);
    if (offset == 0 || bytes == 0 || offset > size || bytes > size - offset)
      throw Error(reader.file() + " is truncated: a page lacks some of its pixels. Copy it again");
    is_raw = is_raw && offset == first + piece * page.piece_rows * page.piece_row_bytes();
    page.stored_bytes += static_cast<Index>(bytes);
  }
  // libtiff shows only the first plane's strips. tifffile lets the others follow them.
  if (page.planes > 1 && !page.tiled && !(is_raw && reader.is_from_tifffile()))
    throw Error(concat(reader.file(), " has an ImageDepth of ", page.planes,
                       " in strips that libtiff cannot read; save it in tiles, or with a page for each frame"));
  if (is_raw && first + page.bytes() > size)
    throw Error(reader.file() + " is truncated: a page lacks some of its pixels. Copy it again");
  if (is_raw)
    page.raw_offset = first;
  else if (1.0 * page.piece_planes * page.piece_rows * page.piece_columns * sample_bytes(page.type) > gib)
    throw Error(reader.file() + " claims strips or tiles beyond the limit of 1 GiB");
  return page;
}

DescribedPlanes description_of(const TiffReader& reader, const Page& page) {
  try {
    return described_planes(reader.text(TIFFTAG_IMAGEDESCRIPTION), page.rows, page.columns);
  } catch (const UsageError& error) {
    throw Error(concat(reader.file(), ": its description has a wrong count of images: ", error.what()));
  }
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
    for (const Run& run : selection.planes)
      for (Index done = 0; done < run.count;) {
        const Page& page = *std::ranges::upper_bound(pages_, run.from + done, {}, &Page::end_plane);
        const Index count = std::min(run.count - done, page.end_plane() - run.from - done);
        const Selection within{
            {{run.from + done - page.first_plane, count, run.to + done}}, selection.rows, selection.columns};
        if (page.raw_offset) {
          read_raw(file_, {*page.raw_offset, {page.planes, page.rows, page.columns}, bytes}, within, target, scratch);
          if (swapped_) swap_byte_order(within, target, bytes);
        } else {
          readers_.lend([&](const TiffReader& reader) { decode(reader, page, within, target, scratch); }, file_);
        }
        done += count;
      }
    // The files of a series would each keep one for every thread.
    if (pages_.size() == 1) readers_.clear();
  }

 private:
  static bool decode_piece(TIFF* tiff, const Page& page, Index number, Bytes piece, Scratch& scratch) {
    const auto read_piece = page.tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    if (page.piece_planes == 1) return read_piece(tiff, number, piece.data(), std::ssize(piece)) == std::ssize(piece);
    // That would stop after the first plane of a deep tile.
    const Bytes stored = scratch.block.get(static_cast<Index>(TIFFGetStrileByteCount(tiff, number)));
    return TIFFReadRawTile(tiff, number, stored.data(), std::ssize(stored)) == std::ssize(stored) &&
           TIFFReadFromUserBuffer(tiff, number, stored.data(), std::ssize(stored), piece.data(), std::ssize(piece)) ==
               1;
  }

  static void decode(const TiffReader& reader, const Page& page, const Selection& selection, const Target& target,
                     Scratch& scratch) {
    TIFF* const tiff = reader.get();
    if (TIFFCurrentDirOffset(tiff) != page.directory && TIFFSetSubDirectory(tiff, page.directory) == 0) reader.fail();
    const Index bytes = sample_bytes(page.type), across = ceil_div(page.columns, page.piece_columns);
    const Runs columns{{selection.columns.begin, selection.columns.size(), 0}};
    const Index down = ceil_div(page.rows, page.piece_rows);
    for (const BlockRuns& plane : cut_into_blocks(selection.planes, page.piece_planes))
      for (const BlockRuns& row : cut_into_blocks(selection.rows, page.piece_rows))
        for (const BlockRuns& column : cut_into_blocks(columns, page.piece_columns)) {
          // The last strip is short; tiles are all whole.
          const Index rows =
              page.tiled ? page.piece_rows : std::min(page.piece_rows, page.rows - row.block * page.piece_rows);
          const Index all_rows = page.piece_planes * rows,
                      number = (plane.block * down + row.block) * across + column.block;
          const Bytes piece = scratch.stored.get(all_rows * page.piece_row_bytes());
          if (!decode_piece(tiff, page, number, piece, scratch)) reader.fail();
          const ConstBytes samples = page.bits == 8 * bytes ? piece : unpack(piece, page, all_rows, scratch.decoded);
          const Run& run = column.runs.front();
          copy_selection(samples.data(), {page.piece_planes, rows, page.piece_columns}, bytes,
                         {plane.runs, row.runs, {run.from, run.from + run.count}}, target.shifted(run.to * bytes));
        }
  }

  File file_;
  std::vector<Page> pages_;
  bool swapped_;
  mutable Pool<TiffReader> readers_;
};

// Follows the chain of pages, and holds it against what their descriptions say.
class PageChain {
 public:
  explicit PageChain(const File& file)
      : reader_(file),
        info_{.name = file.path(), .storage = "TIFF", .bytes_per_reader = raw_reader_bytes, .files = {file.path()}} {
    do {
      if ((reader_.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) == 0) add_page();
    } while (reader_.next_page());
    if (pages_.empty()) throw Error(info_.name + " holds only thumbnails");
    end_series();
    if (planes() < stated_end_) report_short_chain();
    info_.shape = {planes(), pages_[0].rows, pages_[0].columns};
    info_.single_image = planes() == 1;
    info_.type = pages_[0].type;
    check_limits(info_.shape, info_.name);
  }

  // `file` is the one that the chain was read from.
  OpenedImage into_image(File file) && {
    const bool swapped = TIFFIsByteSwapped(reader_.get()) != 0;
    return {std::make_shared<TiffStack>(std::move(info_), std::move(file), std::move(pages_), swapped), series_.in_set};
  }

 private:
  Index planes() const { return pages_.empty() ? 0 : pages_.back().end_plane(); }

  void add_page() {
    Page page = read_page(reader_, planes());
    const Page& first = pages_.empty() ? page : pages_[0];
    if (page.rows != first.rows || page.columns != first.columns || page.type != first.type)
      throw Error(concat(info_.name, ": page ", pages_.size() + 1, " is ",
                         frame_text(page.rows, page.columns, page.type), ", but the first is ",
                         frame_text(first.rows, first.columns, first.type)));
    if (pages_.empty() || series_.opens_series) {
      const DescribedPlanes described = description_of(reader_, page);
      // Some programs repeat the first description on every page.
      if (described.count > 0 && !pages_.empty() && leaves_room_for_series(page)) end_series();
      if (pages_.empty() || (described.count > 0 && planes() >= stated_end_)) {
        series_ = described;
        series_page_ = std::ssize(pages_);
        page.first_plane = planes();
        stated_end_ = planes() + described.count;
      }
    }
    if (!page.raw_offset) {
      const TIFFCodec* const codec = TIFFFindCODEC(reader_.field<std::uint16_t>(TIFFTAG_COMPRESSION));
      if (codec != nullptr && codec->scheme != COMPRESSION_NONE) info_.compression = codec->name;
      info_.block_planes = std::max(info_.block_planes, std::min(page.piece_planes, page.planes));
      info_.block_rows = std::max(info_.block_rows, std::min(page.piece_rows, page.rows));
      info_.bytes_per_reader = std::max(info_.bytes_per_reader, 2 * page.piece_planes * page.piece_rows *
                                                                    page.piece_columns * sample_bytes(page.type));
    }
    pages_.push_back(page);
  }

  bool leaves_room_for_series(const Page& next) const {
    const Page& last = pages_.back();
    const auto offset = static_cast<Index>(TIFFGetStrileOffset(reader_.get(), 0));
    return last.raw_offset && (offset - *last.raw_offset) / (next.bytes() / next.planes) >= series_.count;
  }

  // For large stacks, ImageJ and tifffile write the tags of one page, and let all samples follow that page's.
  void end_series() {
    Page& page = pages_.back();
    if (!series_.may_lack_pages || series_page_ + 1 != std::ssize(pages_) || !page.raw_offset) return;
    page.planes = std::max(page.planes, series_.count);
    check_limits({page.end_plane(), page.rows, page.columns}, info_.name);
    if (page.bytes() > reader_.size() - *page.raw_offset)
      throw Error(concat(info_.name, " is truncated: it has ", reader_.size(), " bytes, but the ", page.planes,
                         " images that it declares take ", page.bytes(), " from byte ", *page.raw_offset,
                         " on. Copy it again"));
  }

  void report_short_chain() {
    const std::string fact = concat("it has ", planes(), " of the ", stated_end_, " images that it declares");
    // Programs that split a stack keep its description. Such a file has no room for a second image.
    const Index tag_bytes = 2 * kib + std::ssize(reader_.text(TIFFTAG_IMAGEDESCRIPTION));
    if (planes() > 1 || series_.may_lack_pages || reader_.size() >= 2 * pages_[0].stored_bytes + tag_bytes)
      throw Error(concat(info_.name, " is truncated: ", fact, ". Copy it again from its source"));
    info_.warnings.push_back(concat(info_.name, " is taken as one frame out of a stack: ", fact));
  }

  TiffReader reader_;
  DescribedPlanes series_;  // Of the last page that opened one.
  Index series_page_ = 0, stated_end_ = 0;
  StackInfo info_;
  std::vector<Page> pages_;
};

}  // namespace

bool starts_like_tiff(std::string_view start) {
  using namespace std::string_view_literals;
  return std::ranges::any_of(std::array{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv},
                             [&](std::string_view signature) { return start.starts_with(signature); });
}

std::string document_name_in(const std::string& file) {
  const File opened(file, File::Mode::read);
  return starts_like_tiff(text_at(opened, 0, 4)) ? std::string(TiffReader(opened).text(TIFFTAG_DOCUMENTNAME)) : "";
}

OpenedImage open_tiff(File file) {
  PageChain chain(file);
  return std::move(chain).into_image(std::move(file));
}

}  // namespace hst
