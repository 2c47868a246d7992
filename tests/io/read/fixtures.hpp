// Writes small input files with HDF5 and libtiff themselves.
#pragma once

#include <tiffio.h>

#include <cstdint>
#include <fstream>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "hst/view.hpp"
#include "io/hdf5/handle.hpp"

namespace hst::test {

using Dimensions = std::vector<hsize_t>;
using Values = std::vector<double>;
// Sets up the creation of a dataset.
using Storage = std::function<void(hid_t properties)>;

inline void ok(herr_t status) { h5::check(status, "fixture"); }
inline h5::Handle own(hid_t id) { return {id, "fixture"}; }
inline h5::Handle space_of(const Dimensions& size, const hsize_t* limits = nullptr) {
  return own(H5Screate_simple(static_cast<int>(size.size()), size.data(), limits));
}

inline Dimensions dimensions_of(const Shape& shape) {
  return {static_cast<hsize_t>(shape.planes), static_cast<hsize_t>(shape.rows), static_cast<hsize_t>(shape.columns)};
}

// Never 0, within every type, and different from its neighbours along each axis.
inline double sample_at(Index plane, Index row, Index column) {
  return static_cast<double>((plane * 31 + row * 7 + column * 3) % 127 + 1);
}

inline Values samples_of(const std::vector<Index>& planes, Range rows, Index columns) {
  Values values;
  for (const Index plane : planes)
    for (Index row = rows.begin; row < rows.end; ++row)
      for (Index column = 0; column < columns; ++column) values.push_back(sample_at(plane, row, column));
  return values;
}

inline std::vector<Index> counting(Index count, Index first = 0) {
  std::vector<Index> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

inline Values samples_of(const Shape& shape, Index first_plane = 0) {
  return samples_of(counting(shape.planes, first_plane), {0, shape.rows}, shape.columns);
}

inline Storage chunked(const Dimensions& chunk, const Storage& filters = {}) {
  return [=](hid_t properties) {
    ok(H5Pset_chunk(properties, static_cast<int>(chunk.size()), chunk.data()));
    if (filters) filters(properties);
  };
}

inline void deflated(hid_t properties) {
  ok(H5Pset_shuffle(properties));
  ok(H5Pset_deflate(properties, 1));
}

class Hdf5File {
 public:
  explicit Hdf5File(const std::string& path, hsize_t user_block = 0, bool latest = false) {
    const h5::Handle creation = own(H5Pcreate(H5P_FILE_CREATE)), access = own(H5Pcreate(H5P_FILE_ACCESS));
    ok(H5Pset_userblock(creation.get(), user_block));
    if (latest) ok(H5Pset_libver_bounds(access.get(), H5F_LIBVER_LATEST, H5F_LIBVER_LATEST));
    file_ = own(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation.get(), access.get()));
    ok(H5Pset_create_intermediate_group(links_.get(), 1));
  }

  // Fewer values than the dataset holds fill its first planes.
  h5::Handle dataset(const std::string& path, const Dimensions& size, const Values& values, const Storage& storage = {},
                     hid_t type = H5T_STD_U16LE, const hsize_t* limits = nullptr) const {
    const h5::Handle properties = own(H5Pcreate(H5P_DATASET_CREATE)), space = space_of(size, limits);
    if (storage) storage(properties.get());
    h5::Handle dataset =
        own(H5Dcreate2(file_.get(), path.c_str(), type, space.get(), links_.get(), properties.get(), H5P_DEFAULT));
    if (values.empty()) return dataset;
    Dimensions written = size;
    written[0] = values.size() / (H5Sget_simple_extent_npoints(space.get()) / size[0]);
    ok(H5Sselect_hyperslab(space.get(), H5S_SELECT_SET, Dimensions(size.size()).data(), nullptr, written.data(),
                           nullptr));
    ok(H5Dwrite(dataset.get(), H5T_NATIVE_DOUBLE, space_of(written).get(), space.get(), H5P_DEFAULT, values.data()));
    return dataset;
  }

  void frames(const std::string& path, const Shape& shape, Index first_plane = 0, const Storage& storage = {}) const {
    dataset(path, dimensions_of(shape), samples_of(shape, first_plane), storage);
  }

  void numbers(const std::string& path, const Values& values, const std::string& units = "") const {
    dataset(path, {values.size()}, values, {}, H5T_IEEE_F64LE);
    if (!units.empty()) attribute(path, "units", units);
  }

  // Of variable length.
  void text(const std::string& path, const char* value) const {
    const h5::Handle type = string_type(H5T_VARIABLE);
    ok(H5Dwrite(dataset(path, {}, {}, {}, type.get()).get(), type.get(), H5S_ALL, H5S_ALL, H5P_DEFAULT,
                static_cast<const void*>(&value)));
  }

  // Of a fixed length that it fills, without a closing null.
  void attribute(const std::string& path, const std::string& name, const std::string& value) const {
    const h5::Handle type = string_type(value.size());
    const h5::Handle attribute = own(H5Acreate_by_name(file_.get(), path.c_str(), name.c_str(), type.get(),
                                                       space_of({1}).get(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    ok(H5Awrite(attribute.get(), type.get(), value.data()));
  }

  // A soft link, unless `file` is given.
  void link(const std::string& path, const std::string& target, const std::string& file = "") const {
    ok(file.empty()
           ? H5Lcreate_soft(target.c_str(), file_.get(), path.c_str(), links_.get(), H5P_DEFAULT)
           : H5Lcreate_external(file.c_str(), target.c_str(), file_.get(), path.c_str(), links_.get(), H5P_DEFAULT));
  }

  void remove(const std::string& path) const { ok(H5Ldelete(file_.get(), path.c_str(), H5P_DEFAULT)); }

 private:
  static h5::Handle string_type(std::size_t size) {
    h5::Handle type = own(H5Tcopy(H5T_C_S1));
    ok(H5Tset_size(type.get(), size));
    ok(H5Tset_strpad(type.get(), H5T_STR_NULLPAD));
    return type;
  }

  h5::Handle file_, links_ = own(H5Pcreate(H5P_LINK_CREATE));
};

// Maps all of `file`::/frames, which has the shape `count`, to every `plane_step`th plane from `start` on.
inline void map_source(hid_t properties, const Shape& whole, const std::string& file, const Dimensions& start,
                       const Dimensions& count, hsize_t plane_step = 1) {
  const h5::Handle here = space_of(dimensions_of(whole));
  const Dimensions steps{plane_step, 1, 1};
  ok(H5Sselect_hyperslab(here.get(), H5S_SELECT_SET, start.data(), steps.data(), count.data(), nullptr));
  ok(H5Pset_virtual(properties, here.get(), file.c_str(), "/frames", space_of(count).get()));
}

struct TiffStyle {
  const char* mode = "wl";  // libtiff's: l or b for the byte order, 8 for BigTIFF.
  int compression = COMPRESSION_NONE;
  int strip_rows = 1000, tile_side = 0;
  std::string description;
};

// Pages of 16-bit samples.
inline void write_tiff(const std::string& path, const Shape& shape, Index first_plane = 0,
                       const TiffStyle& style = {}) {
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> owner(TIFFOpen(path.c_str(), style.mode), TIFFClose);
  TIFF* const tiff = owner.get();
  const Index piece_rows = style.tile_side > 0 ? style.tile_side : style.strip_rows;
  const Index piece_columns = style.tile_side > 0 ? style.tile_side : shape.columns;
  for (const Index plane : counting(shape.planes, first_plane)) {
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, static_cast<int>(shape.rows));
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, static_cast<int>(shape.columns));
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 16);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    TIFFSetField(tiff, TIFFTAG_COMPRESSION, style.compression);
    TIFFSetField(tiff, style.tile_side > 0 ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, static_cast<int>(piece_rows));
    if (style.tile_side > 0) TIFFSetField(tiff, TIFFTAG_TILEWIDTH, style.tile_side);
    if (!style.description.empty()) TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, style.description.c_str());
    std::uint32_t number = 0;
    for (Index top = 0; top < shape.rows; top += piece_rows)
      for (Index left = 0; left < shape.columns; left += piece_columns) {
        std::vector<std::uint16_t> piece;
        for (Index row = top; row < top + piece_rows && (style.tile_side > 0 || row < shape.rows); ++row)
          for (Index column = left; column < left + piece_columns; ++column)
            piece.push_back(static_cast<std::uint16_t>(sample_at(plane, row, column)));
        const auto write = style.tile_side > 0 ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip;
        ok(write(tiff, number++, piece.data(), 2 * std::ssize(piece)) < 0 ? -1 : 0);
      }
    ok(TIFFWriteDirectory(tiff) - 1);
  }
}

inline void write_text(const std::string& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

}  // namespace hst::test
