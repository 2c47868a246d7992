// The bytes of a TIFF, apart from its samples.
//
// libtiff writes pages only one after another, and cannot set aside their place. With all directories first and then
// all samples, many threads can write, a run can resume, and readers can map a plain volume into memory.
#pragma once

#include <string>
#include <vector>

#include "io/write/formats/deflated_planes.hpp"

namespace hst {

struct TiffHeader {
  std::string bytes;
  // Of the first strip of each page; those of its others follow. They do not depend on the record or on hst's version.
  std::vector<StreamEntry> strips;
};

// All that comes before the samples of `pages` slices of the volume; BigTIFF if they may end past 4 GiB.
// `is_stack` says whether one page is still to be read as a stack.
TiffHeader tiff_header(const VolumeInfo& volume, Index pages, bool is_stack, const std::string& record);

struct TiffContents {
  std::string record;  // Empty if hst did not write the file.
  Index samples_offset = 0;
};

TiffContents read_tiff_contents(const std::string& path);

}  // namespace hst
