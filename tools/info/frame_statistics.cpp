#include "tools/info/frame_statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/devices/host.hpp"
#include "filters/base/thread_pool.hpp"
#include "hst/statistics.hpp"

namespace hst {
namespace {

void merge(FrameStatistics& total, const FrameStatistics& part) {
  total = {std::min(total.min, part.min), std::max(total.max, part.max), total.sum + part.sum,
           total.finite + part.finite, total.non_finite + part.non_finite};
}

template <class Sample>
FrameStatistics exact_statistics(std::span<const Sample> samples) {
  Sample min = std::numeric_limits<Sample>::max(), max = std::numeric_limits<Sample>::lowest();
  FrameStatistics found;
  for (const Sample sample : samples) {
    if (!std::isfinite(sample)) continue;
    min = std::min(min, sample);
    max = std::max(max, sample);
    found.sum += sample;
    ++found.finite;
  }
  found.non_finite = std::ssize(samples) - found.finite;
  if (found.finite > 0) {
    found.min = min;
    found.max = max;
  }
  return found;
}

// A few megabytes, in whole blocks of the storage.
Shape piece_shape(const FramesInfo& info) {
  constexpr Index samples = mib;
  const Shape& whole = info.shape;
  const Index rows =
      std::min(round_up(ceil_div(samples, info.block_frames * whole.columns), info.block_rows), whole.rows);
  const Index frames = std::min(round_up(ceil_div(samples, rows * whole.columns), info.block_frames), whole.planes);
  return {frames, rows, whole.columns};
}

// What one reading thread has in hand.
template <class Sample>
struct Slot {
  std::vector<Sample> samples;
  Buffer floats;
  Shape shape;
  FrameStatistics found;
};

template <class Sample>
FrameStatistics measure_as(const Frames& frames, Backend& backend, const Observer& observer) {
  constexpr bool fits_float = sizeof(Sample) <= 2 || std::is_same_v<Sample, float>;
  const FramesInfo& info = frames.info();
  const Shape piece = piece_shape(info);
  const Index bands = ceil_div(info.shape.rows, piece.rows), pieces = ceil_div(info.shape.planes, piece.planes) * bands;
  const Index slot_bytes = piece.size() * (bytes_of<Sample> + 2 * bytes_of<float>)+info.bytes_per_reader;
  const Index free_bytes = free_host_bytes();
  if (slot_bytes > free_bytes)
    throw Error(concat("reading ", info.name, " needs ", size_text(slot_bytes), ", but only ", size_text(free_bytes),
                       " of memory is free"));
  ThreadPool pool(
      static_cast<int>(clamped<Index>(free_bytes / 2 / slot_bytes, 1, std::min<Index>(usable_cores(), pieces))));

  std::vector<Slot<Sample>> slots(pool.size());
  for (Slot<Sample>& slot : slots) {
    slot.samples.resize(piece.size());
    if (fits_float) slot.floats = backend.allocate_staging(piece.size() * bytes_of<float>);
  }
  const Buffer on_device =
      fits_float && backend.device().is_gpu ? backend.allocate(piece.size() * bytes_of<float>) : Buffer();

  FrameStatistics total;
  for (Index first = 0; first < pieces; first += pool.size()) {
    observer.throw_if_stopped();
    const Index count = std::min<Index>(pool.size(), pieces - first);
    pool.for_each(count, [&](Index task, int) {
      Slot<Sample>& slot = slots[task];
      const Range planes = Range{0, info.shape.planes}.piece((first + task) / bands, piece.planes);
      const Range rows = Range{0, info.shape.rows}.piece((first + task) % bands, piece.rows);
      std::vector<Index> numbers(planes.size());
      std::iota(numbers.begin(), numbers.end(), planes.begin);
      slot.shape = {1, planes.size() * rows.size(), piece.columns};
      const auto samples = std::span(slot.samples).first(slot.shape.size());
      frames.read(numbers, rows, std::as_writable_bytes(samples));
      if constexpr (fits_float)
        std::ranges::transform(samples, slot.floats.template as<float>(),
                               [](Sample one) { return static_cast<float>(one); });
      else
        slot.found = exact_statistics<Sample>(samples);
    });
    for (Slot<Sample>& slot : std::span(slots).first(count)) {
      if (fits_float) {
        const float* values = slot.floats.template as<float>();
        if (backend.device().is_gpu) {
          backend.copy({on_device.as<float>(), values, slot.shape.size() * bytes_of<float>});
          values = on_device.as<float>();
        }
        const Statistics found = statistics_of(backend, dense_view(values, slot.shape));
        slot.found = {found.min, found.max, found.sum, found.finite, found.non_finite};
      }
      merge(total, slot.found);
    }
    observer.progress((first + count) * info.shape.planes / pieces, info.shape.planes);
  }
  return total;
}

}  // namespace

FrameStatistics measure(const Frames& frames, Backend& backend, const Observer& observer) {
  return visit_type(frames.info().type,
                    [&]<class Sample>(Sample) { return measure_as<Sample>(frames, backend, observer); });
}

}  // namespace hst
