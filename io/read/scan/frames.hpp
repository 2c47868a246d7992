// A stack of images in files, whatever the format.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "hst/observer.hpp"
#include "hst/sample_type.hpp"
#include "hst/view.hpp"

namespace hst {

struct FramesInfo {
  std::string name;           // For messages.
  Shape shape;                // Planes are frames.
  bool single_image = false;  // Stored with two dimensions, not as a stack of one.
  SampleType type = SampleType::float32;
  // As in ScanInfo.
  Index block_frames = 1, block_rows = 1, bytes_per_reader = 0;
  std::vector<std::string> files;
};

class Frames {
 public:
  virtual ~Frames() = default;

  virtual const FramesInfo& info() const = 0;

  // Fills `out` as [frame][row][column], in this machine's byte order. Many threads may call it at once.
  virtual void read(std::span<const Index> frames, Range rows, std::span<std::byte> out) const = 0;

  // The pixels that the file's pixel_mask calls bad, as row * columns + column. A mask that does not fit is warned of.
  virtual std::vector<Index> masked_pixels(const Observer& observer) const = 0;
};

// Opens an image file, a folder or pattern of them, a scanner's file, FILE::/dataset, or an HDF5 file that has one
// obvious stack.
// The observer is warned if it had to choose a scan, or a linked file by its name alone.
std::unique_ptr<Frames> open_frames(const std::string& name, const Observer& observer = {});

}  // namespace hst
