#include "engine/pipeline/references.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "filters/base/thread_pool.hpp"

namespace hst {
namespace {

// Reduces a run of flats or darks to one image, on many threads.
class Averager {
 public:
  Averager(const Source& source, Range rows, Average average, const Machine& machine, const Observer& observer)
      : source_(source),
        observer_(observer),
        rows_(rows),
        columns_(source.info().columns),
        average_(average),
        block_rows_(round_up(32, source.info().block_rows)),
        room_(machine.host_bytes / 4),
        threads_(static_cast<int>(std::clamp<Index>(
            room_ / (std::min(block_rows_, rows.size()) * columns_ * bytes_of<float> + source.info().bytes_per_reader),
            1, machine.threads))) {}

  std::vector<float> of(Reference kind, Range frames) {
    std::vector<float> image(rows_.size() * columns_);
    if (frames.size() > 2 && average_ == Average::median) {
      median(kind, frames, image);
    } else if (!frames.empty()) {
      mean(kind, frames, image);
    }
    return image;
  }

 private:
  // Only the caller's own thread may ask the observer.
  void check_stop(int thread) const {
    if (thread == 0) observer_.throw_if_stopped();
  }

  void mean(Reference kind, Range frames, std::vector<float>& image) {
    const Range aligned{rows_.begin / block_rows_ * block_rows_, rows_.end};
    const Index blocks = ceil_div(aligned.size(), block_rows_);
    std::vector<std::vector<double>> sums(blocks);
    std::vector<Index> added(blocks);
    std::vector<std::mutex> locks(blocks);
    std::vector<std::vector<float>> buffers(threads_.size());
    threads_.for_each(blocks * frames.size(), [&](Index task, int thread) {
      check_stop(thread);
      const Index block = task % blocks;
      const Range some = aligned.piece(block, block_rows_).within(rows_);
      std::vector<float>& values = buffers[thread];
      values.resize(some.size() * columns_);
      source_.read_reference(kind, frames.begin + task / blocks, some, values);
      const std::lock_guard lock(locks[block]);
      std::vector<double>& sum = sums[block];
      sum.resize(values.size());
      std::transform(sum.begin(), sum.end(), values.begin(), sum.begin(), std::plus<>());
      if (++added[block] < frames.size()) return;
      std::transform(sum.begin(), sum.end(), image.begin() + (some.begin - rows_.begin) * columns_,
                     [&](double total) { return static_cast<float>(total / static_cast<double>(frames.size())); });
    });
  }

  void median(Reference kind, Range frames, std::vector<float>& image) {
    const Index band_rows = std::clamp<Index>(room_ / (frames.size() * columns_ * bytes_of<float>), 1, block_rows_);
    std::vector<float> stack(frames.size() * std::min(band_rows, rows_.size()) * columns_);
    for (Index band = 0; band < ceil_div(rows_.size(), band_rows); ++band) {
      const Range some = rows_.piece(band, band_rows);
      const Index pixels = some.size() * columns_;
      threads_.for_each(frames.size(), [&](Index frame, int thread) {
        check_stop(thread);
        source_.read_reference(kind, frames.begin + frame, some, std::span(stack).subspan(frame * pixels, pixels));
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

  const Source& source_;
  const Observer& observer_;
  Range rows_;
  Index columns_;
  Average average_;
  Index block_rows_, room_;
  ThreadPool threads_;
};

// Turns a flat into the beam during one projection, with 0 where there is none.
// Gives the mean, with the pixels below the dark counted as they are, so that noise alone gives 0.
double subtract_dark(std::vector<float>& flat, const std::vector<float>& dark, double exposure) {
  double sum = 0;
  const auto scale = static_cast<float>(1 / exposure);
  for (std::size_t i = 0; i < flat.size(); ++i) {
    const float beam = (flat[i] - dark[i]) * scale, usable = is_finite(beam) ? beam : 0;
    sum += usable;
    flat[i] = std::max(usable, 0.0F);
  }
  return sum / static_cast<double>(flat.size());
}

}  // namespace

References::References(Arena& arena, const ScanInfo& scan, InputKind input, Range rows) : rows_(rows) {
  const Shape image{1, rows.size(), scan.columns};
  if (input == InputKind::counts) {
    images_ = arena.take<float>((1 + std::ssize(scan.flats)) * image.size());
    // The dark, a flat, and the flat's sums in double precision.
    averaging_bytes_ = 4 * image.size() * bytes_of<float> + scan.bytes_per_reader;
    return;
  }
  const auto all = [&](float value) {
    return View<const float>{arena.upload<float>(scan.columns, [&] { return std::vector(scan.columns, value); }).data,
                             image};
  };
  dark_ = all(0);
  beam_ = all(1);
}

void References::load(Backend& queue, const Source& source, Average average, const Machine& machine,
                      const Observer& observer) {
  if (images_.count == 0) return;
  const ScanInfo& scan = source.info();
  Averager averager(source, rows_, average, machine, observer);
  const Index series_count = std::ssize(scan.flats), pixels = rows_.size() * scan.columns;
  const View<float> images = images_.view({1 + series_count, rows_.size(), scan.columns});
  positions_.clear();
  const auto put = [&](Index plane, const float* image) {
    queue.copy({images.row(plane, 0), image, pixels * bytes_of<float>});
    queue.wait();
  };
  const std::vector<float> dark = averager.of(Reference::dark, {0, scan.darks});
  put(0, dark.data());

  std::vector<double> levels;
  Index first = 0;
  for (const FlatSeries& series : scan.flats) {
    std::vector<float> beam = averager.of(Reference::flat, {first, first + series.frames});
    const double level = subtract_dark(beam, dark, series.exposure);
    // Noise about the dark lights half of the pixels, and its mean is nothing beside that of its positive half.
    const double lit_level = std::accumulate(beam.begin(), beam.end(), 0.0) / static_cast<double>(pixels);
    levels.push_back(level > lit_level / 2 ? level : 0);
    put(std::ssize(levels), beam.data());
    first += series.frames;
  }

  const double brightest = *std::max_element(levels.begin(), levels.end());
  if (brightest <= 0)
    throw Error(concat(scan.name, ": the flats are no brighter than the darks in rows ", rows_.begin, " to ",
                       rows_.end - 1, ", so they show no beam; give others with --flats or --darks"));
  std::vector<char> dead(pixels);
  for (Index series = 0; series < series_count; ++series) {
    if (levels[series] < brightest / 10) {
      observer.warn(concat("flat series ", series + 1, " of ", series_count, " has ",
                           rounded_text(100 * levels[series] / brightest, 1),
                           " % of the brightest one's beam, as if taken with none; it is left out"));
      continue;
    }
    positions_.push_back(scan.flats[series].position);
    const std::vector<float> beam = queue.download(images.row(series + 1, 0), pixels);
    for (Index i = 0; i < pixels; ++i) dead[i] |= static_cast<char>(beam[i] == 0);
    if (std::ssize(positions_) != series + 1) put(std::ssize(positions_), beam.data());
  }
  dark_ = images.planes({0, 1});
  beam_ = images.planes({1, 1 + std::ssize(positions_)});

  const Index dead_count = std::count(dead.begin(), dead.end(), 1);
  if (dead_count == 0) return;
  observer.warn(
      concat(count_text(dead_count, "dead pixel"), ", where a flat is not above the dark: taken as full transmission"));
  // Between a live series and a dead one, the flat would fade to nothing and the transmission soar.
  for (Index plane = 1; positions_.size() > 1 && plane <= std::ssize(positions_); ++plane) {
    std::vector<float> beam = queue.download(images.row(plane, 0), pixels);
    for (Index i = 0; i < pixels; ++i) beam[i] = dead[i] != 0 ? 0 : beam[i];
    put(plane, beam.data());
  }
}

FlatMix References::mix_for(Index projection) const {
  const auto at = static_cast<double>(projection);
  const auto last = static_cast<std::int32_t>(positions_.size() - 1);
  const auto after =
      static_cast<std::int32_t>(std::upper_bound(positions_.begin(), positions_.end(), at) - positions_.begin());
  if (after == 0 || after > last) return {std::min(after, last), std::min(after, last), 0};
  const double from = positions_[after - 1], to = positions_[after];
  return {after - 1, after, static_cast<float>((at - from) / (to - from))};
}

}  // namespace hst
