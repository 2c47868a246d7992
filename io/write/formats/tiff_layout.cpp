#include "io/write/formats/tiff_layout.hpp"

#include <tiffio.h>

#include <cmath>
#include <memory>
#include <vector>

#include "hst/reconstruct.hpp"
#include "io/base/little_endian.hpp"
#include "io/write/record/record.hpp"

namespace hst {
namespace {

struct Field {
  int tag;
  TIFFDataType type;
  Index count;
  std::string value;
};

Field short_field(int tag, Index value) { return {tag, TIFF_SHORT, 1, little_endian(value, 2)}; }
Field long_field(int tag, Index value) { return {tag, TIFF_LONG, 1, little_endian(narrow<std::uint32_t>(value), 4)}; }
Field text_field(int tag, const std::string& text) { return {tag, TIFF_ASCII, std::ssize(text) + 1, text + '\0'}; }

Field ratio_field(int tag, double value) {
  constexpr double largest = 0xffffffff;
  const double denominator = clamped(std::floor(largest / value), 1.0, 1e9);
  const double numerator = clamped(std::round(value * denominator), 1.0, largest);
  return {tag, TIFF_RATIONAL, 1,
          little_endian(static_cast<Index>(numerator), 4) + little_endian(static_cast<Index>(denominator), 4)};
}

int sample_format(SampleType type) {
  if (!is_integer(type)) return SAMPLEFORMAT_IEEEFP;
  return name_of(type).starts_with('u') ? SAMPLEFORMAT_UINT : SAMPLEFORMAT_INT;
}

// In ImageJ's form, which gives it and tifffile the voxel size and the integers' scale. That form has no stack of one.
std::string description(const VolumeInfo& volume, Index pages, bool is_stack) {
  if (is_stack && pages == 1) return concat(R"({"shape": [1, )", volume.shape.rows, ", ", volume.shape.columns, "]}");
  std::string text = concat("ImageJ=1.11a\nimages=", pages, "\nslices=", pages, '\n');
  if (volume.voxel_size_um)
    text += concat("unit=micron\nspacing=", *volume.voxel_size_um * volume.slice_numbers.step, '\n');
  if (volume.scale)
    text += concat("cf=0\nc0=", volume.scale->offset, "\nc1=", volume.scale->factor, "\nvunit=", volume.units, '\n');
  return text;
}

struct HeaderWriter {
  const VolumeInfo& volume;
  Index pages;
  std::string description, record;
  Index word;  // Bytes in an offset: 4, or 8 in BigTIFF.

  // Those of compressed strips are filled in later.
  Field strip_field(int tag, Index plain_value) const {
    const Index count = volume.tolerance ? blocks_in(volume, BlockForm::strips).count() : 1;
    return {tag, word == 8 ? TIFF_LONG8 : TIFF_LONG, count,
            volume.tolerance ? std::string(count * word, '\0') : little_endian(plain_value, word)};
  }

  // In the order of their tags.
  std::vector<Field> fields(Index page, Index samples_offset) const {
    std::vector<Field> list{
        long_field(TIFFTAG_IMAGEWIDTH, volume.shape.columns), long_field(TIFFTAG_IMAGELENGTH, volume.shape.rows),
        short_field(TIFFTAG_BITSPERSAMPLE, 8 * sample_bytes(volume.type)),
        short_field(TIFFTAG_COMPRESSION, volume.tolerance ? COMPRESSION_ADOBE_DEFLATE : COMPRESSION_NONE),
        short_field(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK)};
    if (page == 0) {
      list.push_back(text_field(TIFFTAG_DOCUMENTNAME, record));
      list.push_back(text_field(TIFFTAG_IMAGEDESCRIPTION, description));
    }
    list.push_back(strip_field(TIFFTAG_STRIPOFFSETS, samples_offset + page * volume.slice_bytes()));
    list.push_back(short_field(TIFFTAG_SAMPLESPERPIXEL, 1));
    list.push_back(long_field(TIFFTAG_ROWSPERSTRIP,
                              volume.tolerance ? blocks_in(volume, BlockForm::strips).block_rows : volume.shape.rows));
    list.push_back(strip_field(TIFFTAG_STRIPBYTECOUNTS, volume.slice_bytes()));
    // ImageJ's form counts pixels per the description's unit, and the standard per centimetre.
    const bool in_cm = volume.voxel_size_um && !description.starts_with("ImageJ");
    const double resolution = (in_cm ? 1e4 : 1) / volume.voxel_size_um.value_or(1);
    list.push_back(ratio_field(TIFFTAG_XRESOLUTION, resolution));
    list.push_back(ratio_field(TIFFTAG_YRESOLUTION, resolution));
    list.push_back(short_field(TIFFTAG_RESOLUTIONUNIT, in_cm ? RESUNIT_CENTIMETER : RESUNIT_NONE));
    if (page == 0) list.push_back(text_field(TIFFTAG_SOFTWARE, concat("hst ", version())));
    list.push_back(short_field(TIFFTAG_SAMPLEFORMAT, sample_format(volume.type)));
    return list;
  }

  // A page's directory, followed by the numbers that do not fit in it. Its texts go to `texts`, which will lie from
  // `texts_offset` on.
  void append_page(TiffHeader& header, const std::vector<Field>& list, bool is_last, std::string& texts,
                   Index texts_offset) const {
    std::string& bytes = header.bytes;
    bytes += little_endian(std::ssize(list), word == 8 ? 8 : 2);
    const Index values_offset = std::ssize(bytes) + std::ssize(list) * (4 + 2 * word) + word;
    std::string values;
    StreamEntry& strip = header.strips.emplace_back();
    for (const Field& field : list) {
      bytes += little_endian(field.tag, 2) + little_endian(field.type, 2) + little_endian(field.count, word);
      const bool fits = std::ssize(field.value) <= word, is_text = field.type == TIFF_ASCII;
      const Index at = fits      ? std::ssize(bytes)
                       : is_text ? texts_offset + std::ssize(texts)
                                 : values_offset + std::ssize(values);
      if (field.tag == TIFFTAG_STRIPOFFSETS) strip.offset = {at, word};
      if (field.tag == TIFFTAG_STRIPBYTECOUNTS) strip.size = {at, word};
      bytes += fits ? field.value + std::string(word - field.value.size(), '\0') : little_endian(at, word);
      if (!fits) (is_text ? texts : values) += field.value + std::string(field.value.size() % 2, '\0');
    }
    bytes += little_endian(is_last ? 0 : values_offset + std::ssize(values), word) + values;
  }

  // No size depends on an offset, so a first pass finds those.
  TiffHeader write() const {
    TiffHeader header;
    Index texts_offset = 0, samples_offset = 0;
    for (int pass = 0; pass < 2; ++pass) {
      header = {word == 8 ? "II" + little_endian(TIFF_VERSION_BIG, 2) + little_endian(8, 4) + little_endian(16, 8)
                          : "II" + little_endian(TIFF_VERSION_CLASSIC, 2) + little_endian(8, 4)};
      std::string texts;
      for (Index page = 0; page < pages; ++page)
        append_page(header, fields(page, samples_offset), page + 1 == pages, texts, texts_offset);
      texts_offset = std::ssize(header.bytes);
      header.bytes += texts;
      samples_offset = round_up(std::ssize(header.bytes), 4 * kib);
      header.bytes.resize(samples_offset);
    }
    return header;
  }
};

int stay_silent(TIFF*, void*, const char*, const char*, va_list) { return 1; }

}  // namespace

TiffHeader tiff_header(const VolumeInfo& volume, Index pages, bool is_stack, const std::string& record) {
  HeaderWriter writer{volume, pages, description(volume, pages, is_stack), record, 4};
  // Deflate may add a little, and so may a resumed run.
  const Index more = volume.tolerance ? 512 * mib : std::ssize(writer.write().bytes);
  if (pages * volume.slice_bytes() + more >= 4 * gib) writer.word = 8;
  return writer.write();
}

TiffContents read_tiff_contents(const std::string& path) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), stay_silent, nullptr);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), stay_silent, nullptr);
  const std::unique_ptr<TIFF, void (*)(TIFF*)> tiff(TIFFOpenExt(path.c_str(), "rmc", options.get()), TIFFClose);
  const char* record = nullptr;
  if (!tiff || TIFFGetField(tiff.get(), TIFFTAG_DOCUMENTNAME, &record) != 1 || !is_record(record)) return {};
  return {record, static_cast<Index>(TIFFGetStrileOffset(tiff.get(), 0))};
}

}  // namespace hst
