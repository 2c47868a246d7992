#include "io/read/storage/tiff_page.hpp"

#include "io/read/storage/stack.hpp"

namespace hst {
namespace {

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

}  // namespace

TiffPage read_page(const TiffReader& reader, Index first_plane) {
  TIFF* const tiff = reader.get();
  if (reader.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL) != 1)
    throw Error(reader.file() + " is a colour image; save it with one sample a pixel, as grey values");
  TiffPage page{.directory = TIFFCurrentDirOffset(tiff),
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

}  // namespace hst
