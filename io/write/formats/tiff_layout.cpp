#include "io/write/formats/tiff_layout.hpp"

#include <tiffio.h>

#include <cmath>
#include <memory>
#include <vector>

#include "hst/reconstruct.hpp"
#include "io/write/record/record.hpp"

namespace hst {
namespace {

struct Field {
  int tag;
  TIFFDataType type;
  Index count;
  std::string value;
};

std::string little_endian(Index value, Index bytes) {
  std::string text;
  for (Index i = 0; i < bytes; ++i) text += static_cast<char>(value >> 8 * i);
  return text;
}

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

  Field offset_field(int tag, Index value) const {
    return {tag, word == 8 ? TIFF_LONG8 : TIFF_LONG, 1, little_endian(value, word)};
  }

  // In the order of their tags.
  std::vector<Field> fields(Index page, Index samples_offset) const {
    std::vector<Field> list{
        long_field(TIFFTAG_IMAGEWIDTH, volume.shape.columns), long_field(TIFFTAG_IMAGELENGTH, volume.shape.rows),
        short_field(TIFFTAG_BITSPERSAMPLE, 8 * sample_bytes(volume.type)),
        short_field(TIFFTAG_COMPRESSION, COMPRESSION_NONE), short_field(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK)};
    if (page == 0) {
      list.push_back(text_field(TIFFTAG_DOCUMENTNAME, record));
      list.push_back(text_field(TIFFTAG_IMAGEDESCRIPTION, description));
    }
    list.push_back(offset_field(TIFFTAG_STRIPOFFSETS, samples_offset + page * volume.slice_bytes()));
    list.push_back(short_field(TIFFTAG_SAMPLESPERPIXEL, 1));
    list.push_back(long_field(TIFFTAG_ROWSPERSTRIP, volume.shape.rows));
    list.push_back(offset_field(TIFFTAG_STRIPBYTECOUNTS, volume.slice_bytes()));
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

  // A page's directory, followed by the values that do not fit in it.
  void append_page(std::string& header, const std::vector<Field>& list, bool is_last) const {
    header += little_endian(std::ssize(list), word == 8 ? 8 : 2);
    const Index values_offset = std::ssize(header) + std::ssize(list) * (4 + 2 * word) + word;
    std::string values;
    for (const Field& field : list) {
      header += little_endian(field.tag, 2) + little_endian(field.type, 2) + little_endian(field.count, word);
      if (std::ssize(field.value) <= word) {
        header += field.value + std::string(word - field.value.size(), '\0');
        continue;
      }
      header += little_endian(values_offset + std::ssize(values), word);
      values += field.value + std::string(field.value.size() % 2, '\0');
    }
    header += little_endian(is_last ? 0 : values_offset + std::ssize(values), word) + values;
  }

  std::string write(Index samples_offset) const {
    std::string header = "II";
    header += word == 8 ? little_endian(TIFF_VERSION_BIG, 2) + little_endian(8, 4) + little_endian(16, 8)
                        : little_endian(TIFF_VERSION_CLASSIC, 2) + little_endian(8, 4);
    for (Index page = 0; page < pages; ++page) append_page(header, fields(page, samples_offset), page + 1 == pages);
    header.resize(round_up(std::ssize(header), 4 * kib));
    return header;
  }
};

int stay_silent(TIFF*, void*, const char*, const char*, va_list) { return 1; }

}  // namespace

std::string tiff_header(const VolumeInfo& volume, Index pages, bool is_stack, const std::string& record) {
  HeaderWriter writer{volume, pages, description(volume, pages, is_stack), record, 4};
  // The header's size does not depend on the offsets in it, so a first pass finds it.
  if (std::ssize(writer.write(0)) + pages * volume.slice_bytes() >= 4 * gib) writer.word = 8;
  return writer.write(std::ssize(writer.write(0)));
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
