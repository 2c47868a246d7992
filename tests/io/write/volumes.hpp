// Random volumes, and readers of the outputs that hold them.
#pragma once

#include <tiffio.h>

#include <random>

#include "io/hdf5/handle.hpp"
#include "io/write/publish/open_output.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/folders.hpp"

namespace hst::test {

using Names = std::vector<std::string>;

struct Volume {
  VolumeInfo info;
  std::vector<std::byte> bytes;

  explicit Volume(Shape shape = {7, 9, 5}, SampleType type = SampleType::uint16, unsigned seed = 1)
      : info{.shape = shape, .type = type, .slice_numbers = {0, shape.planes, 1}, .settings = Settings{}},
        bytes(shape.size() * sample_bytes(type)) {
    std::mt19937 random(seed);
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  }

  void write(Sink& sink, Index slice, Index band = 4) const {
    for (Index piece = 0; piece * band < info.shape.rows; ++piece) {
      const Range rows = Range{0, info.shape.rows}.piece(piece, band);
      const Index offset = slice * info.slice_bytes() + rows.begin * info.row_bytes();
      sink.write(slice, rows, std::span(bytes).subspan(offset, rows.size() * info.row_bytes()));
    }
  }

  // Gives how many of the slices were not there yet.
  Index write_missing(Sink& sink, Range slices) const {
    Index count = 0;
    for (Index slice = slices.begin; slice < slices.end; ++slice) {
      if (sink.has({slice, slice + 1})) continue;
      write(sink, slice);
      sink.commit({slice, slice + 1});
      ++count;
    }
    return count;
  }

  void interrupt_after(Index slices, const OutputRequest& request) const {
    const auto output = open_output(request);
    output->begin(info);
    write_missing(*output, {0, slices});
  }

  Index store(const OutputRequest& request, const Observer& observer = {}) const {
    const auto output = open_output(request, observer);
    output->begin(info);
    const Index count = write_missing(*output, {0, info.shape.planes});
    output->finish();
    REQUIRE(is_in(*output));
    return count;
  }

  bool is_in(Output& output) const {
    std::vector<std::byte> got(bytes.size());
    for (Index slice = 0; slice < info.shape.planes; ++slice)
      output.read(slice, {0, info.shape.rows}, std::span(got).subspan(slice * info.slice_bytes(), info.slice_bytes()));
    return got == bytes;
  }

  bool is_read_by_hdf5_from(const std::string& path) const {
    const h5::Lock lock;
    const h5::Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT), path);
    const h5::Handle data(H5Dopen2(file.get(), "/entry/data/data", H5P_DEFAULT), path),
        type(H5Dget_type(data.get()), path);
    std::vector<std::byte> got(bytes.size());
    h5::check(H5Dread(data.get(), type.get(), H5S_ALL, H5S_ALL, H5P_DEFAULT, got.data()), path);
    return got == bytes;
  }

  bool is_read_by_libtiff_from(const std::string& path) const {
    const std::unique_ptr<TIFF, void (*)(TIFF*)> tiff(TIFFOpen(path.c_str(), "rc"), TIFFClose);
    std::vector<std::byte> got;
    for (bool more = tiff != nullptr; more; more = TIFFReadDirectory(tiff.get()) == 1) {
      got.resize(got.size() + info.slice_bytes());
      for (Index strip = 0, left = info.slice_bytes(); strip < TIFFNumberOfStrips(tiff.get()); ++strip)
        left -= std::max<Index>(TIFFReadEncodedStrip(tiff.get(), strip, &got[got.size() - left], left), 0);
    }
    return got == bytes;
  }
};

inline constexpr const char* all_formats[] = {"a.h5", "parts.h5", "a.tif", "a/", "a.zarr"};

inline OutputRequest request_for(const ScratchFolder& folder, const std::string& name) {
  return {.name = folder / name, .parts = name == "parts.h5" ? 3 : 1};
}

}  // namespace hst::test
