// The bytes of an uncompressed TIFF, apart from its samples.
//
// libtiff writes pages only one after another, and cannot set aside their place. With all directories first and then
// all samples in one block, many threads can write, a run can resume, and readers can map the volume into memory.
#pragma once

#include <string>

#include "hst/sink.hpp"

namespace hst {

// All that comes before the samples of `pages` slices of the volume; BigTIFF if they would end past 4 GiB.
// `is_stack` says whether one page is still to be read as a stack.
std::string tiff_header(const VolumeInfo& volume, Index pages, bool is_stack, const std::string& record);

struct TiffContents {
  std::string record;  // Empty if hst did not write the file.
  Index samples_offset = 0;
};

TiffContents read_tiff_contents(const std::string& path);

}  // namespace hst
