#include "engine/references/averager.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>

#include "filters/device/markers.hpp"

namespace hst {

Averager::Averager(const Source& source, Range rows, Average average, const Machine& machine, const Observer& observer)
    : source_(source),
      observer_(observer),
      rows_(rows),
      columns_(source.info().columns),
      average_(average),
      block_rows_(round_up(32, source.info().block_rows)),
      room_(machine.host_bytes / 4),
      threads_(static_cast<int>(std::clamp<Index>(
          room_ / (std::min(block_rows_, rows.size()) * columns_ * bytes_of<float> + source.info().bytes_per_reader), 1,
          machine.threads))) {}

std::vector<float> Averager::of(Reference kind, Range frames) {
  std::vector<float> image(rows_.size() * columns_);
  if (frames.size() > 2 && average_ == Average::median) {
    median(kind, frames, image);
  } else if (!frames.empty()) {
    mean(kind, frames, image);
  }
  return image;
}

void Averager::read(Reference kind, Index frame, Range rows, std::span<float> out, int thread) const {
  if (thread == 0) observer_.throw_if_stopped();  // Only the caller's own thread may ask.
  source_.read_reference(kind, frame, rows, out);
  for (float& value : out) value = is_marker_as_float(value) ? NAN : value;
}

void Averager::mean(Reference kind, Range frames, std::vector<float>& image) {
  const Range aligned{rows_.begin / block_rows_ * block_rows_, rows_.end};
  const Index blocks = ceil_div(aligned.size(), block_rows_);
  std::vector<std::vector<double>> sums(blocks);
  std::vector<Index> added(blocks);
  std::vector<std::mutex> locks(blocks);
  std::vector<std::vector<float>> buffers(threads_.size());
  threads_.for_each(blocks * frames.size(), [&](Index task, int thread) {
    const Index block = task % blocks;
    const Range some = aligned.piece(block, block_rows_).within(rows_);
    std::vector<float>& values = buffers[thread];
    values.resize(some.size() * columns_);
    read(kind, frames.begin + task / blocks, some, values, thread);
    const std::lock_guard lock(locks[block]);
    std::vector<double>& sum = sums[block];
    sum.resize(values.size());
    std::transform(sum.begin(), sum.end(), values.begin(), sum.begin(), std::plus<>());
    if (++added[block] < frames.size()) return;
    std::transform(sum.begin(), sum.end(), image.begin() + (some.begin - rows_.begin) * columns_,
                   [&](double total) { return static_cast<float>(total / static_cast<double>(frames.size())); });
  });
}

void Averager::median(Reference kind, Range frames, std::vector<float>& image) {
  const Index band_rows = std::clamp<Index>(room_ / (frames.size() * columns_ * bytes_of<float>), 1, block_rows_);
  std::vector<float> stack(frames.size() * std::min(band_rows, rows_.size()) * columns_);
  for (Index band = 0; band < ceil_div(rows_.size(), band_rows); ++band) {
    const Range some = rows_.piece(band, band_rows);
    const Index pixels = some.size() * columns_;
    threads_.for_each(frames.size(), [&](Index frame, int thread) {
      read(kind, frames.begin + frame, some, std::span(stack).subspan(frame * pixels, pixels), thread);
    });
    threads_.for_each(some.size(), [&](Index row, int) {
      std::vector<float> values;
      for (Index pixel = row * columns_; pixel < (row + 1) * columns_; ++pixel) {
        values.clear();
        for (Index frame = 0; frame < frames.size(); ++frame)
          if (const float value = stack[frame * pixels + pixel]; !std::isnan(value)) values.push_back(value);
        std::sort(values.begin(), values.end());
        image[(some.begin - rows_.begin) * columns_ + pixel] =
            values.empty() ? NAN : std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
      }
    });
  }
}

}  // namespace hst
