// A finished output of hst's, in any of its formats, opened to be read.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "hst/sink.hpp"
#include "io/read/scan/frames.hpp"

namespace hst {

struct VolumeFile {
  std::string record;
  VolumeInfo volume;  // Without its settings. Of one file of a TIFF folder or series, it is that file's part.
  std::unique_ptr<Frames> planes;  // Through all volumes of a series.
};

// Empty if hst did not write it. One that lacks a part is an Error, here or when that is read.
std::optional<VolumeFile> open_volume(const std::string& name);

// Cleaned projections are, in the formats that hst reads scans from.
bool is_scan(const VolumeFile& file, const std::string& name);

}  // namespace hst
