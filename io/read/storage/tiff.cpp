// Grey-value TIFF and BigTIFF, through libtiff where the samples do not lie in the file as they are.
#include <algorithm>
#include <cstring>

#include "hst/error.hpp"
#include "io/read/storage/image_file.hpp"
#include "io/read/storage/image_formats.hpp"
#include "io/read/storage/pool.hpp"
#include "io/read/storage/tiff_description.hpp"
#include "io/read/storage/tiff_page.hpp"

namespace hst {
namespace {

DescribedPlanes description_of(const TiffReader& reader, const TiffPage& page) {
  try {
    return described_planes(reader.text(TIFFTAG_IMAGEDESCRIPTION), page.rows, page.columns);
  } catch (const UsageError& error) {
    throw Error(concat(reader.file(), ": its description has a wrong count of images: ", error.what()));
  }
}

// Samples narrower than their type are packed from the highest bit down, and each row starts on a byte.
ConstBytes unpack(ConstBytes packed, const TiffPage& page, Index rows, GrowingBuffer& buffer) {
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
  TiffStack(StackInfo info, File file, std::vector<TiffPage> pages, bool swapped)
      : Stack(std::move(info)), file_(std::move(file)), pages_(std::move(pages)), swapped_(swapped) {}

  void read(const Selection& selection, const Target& target, Scratch& scratch) const override {
    const Index bytes = sample_bytes(info().type);
    for (const Run& run : selection.planes)
      for (Index done = 0; done < run.count;) {
        const TiffPage& page = *std::ranges::upper_bound(pages_, run.from + done, {}, &TiffPage::end_plane);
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
  static bool decode_piece(TIFF* tiff, const TiffPage& page, Index number, Bytes piece, Scratch& scratch) {
    const auto read_piece = page.tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    if (page.piece_planes == 1) return read_piece(tiff, number, piece.data(), std::ssize(piece)) == std::ssize(piece);
    // That would stop after the first plane of a deep tile.
    const Bytes stored = scratch.block.get(static_cast<Index>(TIFFGetStrileByteCount(tiff, number)));
    return TIFFReadRawTile(tiff, number, stored.data(), std::ssize(stored)) == std::ssize(stored) &&
           TIFFReadFromUserBuffer(tiff, number, stored.data(), std::ssize(stored), piece.data(), std::ssize(piece)) ==
               1;
  }

  static void decode(const TiffReader& reader, const TiffPage& page, const Selection& selection, const Target& target,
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
  std::vector<TiffPage> pages_;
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
    TiffPage page = read_page(reader_, planes());
    const TiffPage& first = pages_.empty() ? page : pages_[0];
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

  bool leaves_room_for_series(const TiffPage& next) const {
    const TiffPage& last = pages_.back();
    const auto offset = static_cast<Index>(TIFFGetStrileOffset(reader_.get(), 0));
    return last.raw_offset && (offset - *last.raw_offset) / (next.bytes() / next.planes) >= series_.count;
  }

  // For large stacks, ImageJ and tifffile write the tags of one page, and let all samples follow that page's.
  void end_series() {
    TiffPage& page = pages_.back();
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
  std::vector<TiffPage> pages_;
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
