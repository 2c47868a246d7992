// TIFF, EDF and FITS files, alone or one after another.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/read/storage/stack.hpp"

namespace hst {

// "TIFF", "EDF" or "FITS", told by the content.
std::optional<std::string_view> image_format_of(const File& file);

// Each page or frame is a plane.
StackPtr open_image(const std::string& file);

// The DocumentName of a TIFF, where hst keeps its record. Empty for any other file.
std::string document_name_in(const std::string& file);

struct ImageInSeries {
  std::string file;
  Index missing_before = 0;  // Files that should stand between the previous one and this.
};

struct JoinedImages {
  StackPtr stack;
  std::vector<Range> planes;  // Of each file.
};

// A missing file is a missing plane. Among files of many planes its size is unknown, so there it is refused.
JoinedImages open_images(const std::string& name, const std::vector<ImageInSeries>& files);

// Such as "20 x 30 uint16".
std::string frame_text(Index rows, Index columns, SampleType type);

}  // namespace hst
