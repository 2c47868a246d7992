// A phantom's scan as an HDF5 file, laid out as beamlines do.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/phantom/phantom.hpp"
#include "hst/observer.hpp"
#include "io/phantom/encode_chunk.hpp"

namespace hst {

// A frame, and a sinogram, then stay below HDF5's largest chunk.
inline constexpr Index max_phantom_side = 16384, max_phantom_projections = 100'000;

struct PhantomFile {
  enum class Layout { exchange, nxtomo };
  enum class Chunks { none, frame, sinogram };
  static constexpr std::string_view layout_names = "exchange|nxtomo", chunk_names = "none|frame|sinogram";

  std::string name;
  Layout layout = Layout::exchange;
  Chunks chunks = Chunks::none;
  Compression compression = Compression::none;
  std::optional<double> pixel_size_um, energy_kev, distance_m;  // Stored where the layout has them.
  bool overwrite = false;
  std::optional<Index> threads;
  std::optional<double> source_distance_m, frame_time_s;
  std::string shifts_name;  // Of a table of the true shifts, if one is wanted.
};

// The file gets its name only when it is whole. The group /phantom holds the truth.
void write_phantom(const PhantomSpec& spec, const PhantomFile& file, const Observer& observer = {});

}  // namespace hst
