// Compression of 16-bit chunks, as HDF5's filters would do it, without its lock or its plug-ins.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "io/write/formats/hdf5_writing.hpp"

namespace hst {

enum class Compression { none, gzip, bitshuffle_lz4, zstd };
inline constexpr std::string_view compression_names = "none|gzip|bitshuffle-lz4|zstd";

// Names the filter in a dataset's creation properties.
void declare_filter(const h5::Writer& writer, const h5::Handle& properties, Compression compression);

std::vector<std::byte> encode_chunk(std::vector<std::byte> samples, Compression compression);

}  // namespace hst
