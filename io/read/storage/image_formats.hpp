// The readers behind open_image.
#pragma once

#include <optional>
#include <string_view>

#include "io/base/file.hpp"
#include "io/read/storage/stack.hpp"

namespace hst {

struct OpenedImage {
  StackPtr stack;
  Index planes_in_set = 0;  // If the file says that it is one of several, the planes of them all.
};

// Each takes the first bytes of a file.
bool starts_like_tiff(std::string_view start);
bool starts_like_edf(std::string_view start);
bool starts_like_fits(std::string_view start);

OpenedImage open_tiff(File file);
OpenedImage open_edf(File file);
OpenedImage open_fits(File file);

// Up to `size` bytes, and fewer where the file ends.
std::string text_at(const File& file, Index offset, Index size);

// Planes that follow a header as they are. A sample stands for `zero + scale * stored`, or for NaN if it is `blank`.
struct PlainBlock {
  Index offset = 0;
  Shape shape;
  SampleType stored = SampleType::uint8;
  bool big_endian = false;
  double zero = 0, scale = 1;
  std::optional<double> blank;

  Index bytes() const { return shape.size() * sample_bytes(stored); }
  // The narrowest type that hst needs for its values.
  SampleType type() const;
};

// Refuses blocks that differ in their frames, or that the file does not hold.
StackPtr join_blocks(File file, std::string_view format, std::vector<PlainBlock> blocks,
                     std::vector<std::string> warnings);

}  // namespace hst
