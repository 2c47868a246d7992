// Small copies of slices, in the volume's units.
#pragma once

#include <span>
#include <vector>

#include "hst/sink.hpp"

namespace hst {

// An image in which each pixel is the mean of a block of voxels.
class Thumbnail {
 public:
  Thumbnail() = default;
  Thumbnail(Index rows, Index columns, Index block_rows, Index block_columns);

  // Adds these stored samples to a row, from `column` on. Threads may add to different rows of blocks at once.
  void add(const VolumeInfo& volume, Index row, Index column, std::span<const std::byte> samples);

  View<const float> view() const { return dense_view(pixels_.data(), shape_); }
  const std::vector<float>& pixels() const { return pixels_; }

 private:
  Range rows_, columns_;
  Index block_rows_ = 1, block_columns_ = 1;
  Shape shape_;
  std::vector<float> pixels_;
};

// Nearly all of the finite values: a few outliers do not darken the rest. Never empty.
Interval grey_range(std::vector<float> values);

}  // namespace hst
