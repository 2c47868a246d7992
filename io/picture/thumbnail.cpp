#include "io/picture/thumbnail.hpp"

#include <algorithm>
#include <cmath>

namespace hst {

Thumbnail::Thumbnail(Index rows, Index columns, Index block_rows, Index block_columns)
    : rows_{0, rows},
      columns_{0, columns},
      block_rows_(block_rows),
      block_columns_(block_columns),
      shape_{1, ceil_div(rows, block_rows), ceil_div(columns, block_columns)},
      pixels_(shape_.size()) {}

void Thumbnail::add(const VolumeInfo& volume, Index row, Index column, std::span<const std::byte> samples) {
  const IntegerScale scale = volume.scale.value_or(IntegerScale{});
  const Index height = rows_.piece(row / block_rows_, block_rows_).size();
  float* line = &pixels_[row / block_rows_ * shape_.columns];
  visit_type(volume.type, [&]<class T>(T sample) {
    const Range given{column, column + std::ssize(samples) / bytes_of<T>};
    for (Index pixel = column / block_columns_; pixel * block_columns_ < given.end; ++pixel) {
      const Range block = columns_.piece(pixel, block_columns_), part = block.within(given);
      double sum = 0;
      for (Index i = part.begin; i < part.end; ++i) {
        std::memcpy(&sample, &samples[(i - column) * bytes_of<T>], sizeof sample);
        sum += static_cast<float>(sample);
      }
      line[pixel] += static_cast<float>((sum * scale.factor + part.size() * scale.offset) / (height * block.size()));
    }
  });
}

Interval grey_range(std::vector<float> values) {
  std::erase_if(values, [](float value) { return !std::isfinite(value); });
  if (values.empty()) return {0, 1};
  const auto at_rank = [&](Index rank) {
    std::nth_element(values.begin(), values.begin() + rank, values.end());
    return values[rank];
  };
  // A speck in a blank field is all that there is to see, so then nothing is left out.
  for (const Index left_out : {std::ssize(values) / 1000, Index{0}}) {
    const Interval range{at_rank(5 * left_out), at_rank(std::ssize(values) - 1 - left_out)};
    if (range.low < range.high) return range;
  }
  const double half_width = values[0] == 0 ? 1 : std::abs(values[0]);
  return {values[0] - half_width, values[0] + half_width};
}

}  // namespace hst
