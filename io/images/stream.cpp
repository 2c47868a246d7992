#include "io/images/stream.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>

#include "engine/devices/host.hpp"
#include "filters/base/worker_group.hpp"

namespace hst {

FrameStream::FrameStream(const Frames& frames, Index result_bytes, const ImageCall& call)
    : frames_(frames),
      frame_bytes_(frames.info().shape.rows * frames.info().shape.columns * sample_bytes(frames.info().type)),
      result_bytes_(result_bytes) {
  // Pinning memory takes time, so a step is only large enough to hide the cost of starting it.
  constexpr Index step_bytes = 8 * mib, most_workers = 16;
  const FramesInfo& info = frames.info();
  const Index budget = call.memory ? *call.memory : free_host_bytes() / 2;
  const Index bytes_a_frame = frame_bytes_ + result_bytes_, least = bytes_a_frame + info.bytes_per_reader;
  if (budget < least)
    throw Error(concat("one frame of ", info.name, " needs ", size_text(least), " of memory, and ", size_text(budget),
                       " may be used; raise --memory"));

  // A step that leaves room for three workers lets all three stages overlap.
  const Index step = std::min(step_bytes, budget / 3 - info.bytes_per_reader) / bytes_a_frame;
  frames_a_step_ = std::clamp<Index>(step, 1, info.shape.planes);
  // A block that two reads share is decoded twice.
  const Index whole_blocks = std::max(frames_a_step_ / info.block_frames, Index{1}) * info.block_frames;
  frames_a_read_ = std::min({whole_blocks, info.shape.planes, (budget - info.bytes_per_reader) / bytes_a_frame});
  frames_a_step_ = std::min(frames_a_step_, frames_a_read_);
  const Index worker_bytes = frames_a_read_ * frame_bytes_ + frames_a_step_ * result_bytes_ + info.bytes_per_reader;
  const Index threads = call.threads > 0 ? call.threads : std::max(usable_cores(), 3);
  workers_ = static_cast<int>(
      std::min({threads, most_workers, budget / worker_bytes, ceil_div(info.shape.planes, frames_a_read_)}));
}

void FrameStream::run(Backend& backend, const Compute& compute, const Write& write, const Observer& observer) const {
  const FramesInfo& info = frames_.info();
  const Range all{0, info.shape.planes};
  std::vector<Buffer> inputs, results;
  for (int worker = 0; worker < workers_; ++worker) {
    inputs.push_back(backend.allocate_staging(frames_a_read_ * frame_bytes_));
    results.push_back(backend.allocate_staging(frames_a_step_ * result_bytes_));
  }

  std::mutex device;
  std::atomic<Index> next_task = 0, done = 0;
  WorkerGroup group;
  const auto work = [&](Range mine, int worker) {
    group.throw_if_stopped();
    std::vector<Index> numbers(mine.size());
    std::iota(numbers.begin(), numbers.end(), mine.begin);
    frames_.read(numbers, {0, info.shape.rows},
                 {inputs[worker].as<std::byte>(), narrow<std::size_t>(mine.size() * frame_bytes_)});
    const AnyConstView frames(inputs[worker].as<void>(), info.type, {mine.size(), info.shape.rows, info.shape.columns});
    for (Index step = 0; step < ceil_div(mine.size(), frames_a_step_); ++step) {
      const Range part = mine.piece(step, frames_a_step_);
      {
        const std::lock_guard task(device);
        group.throw_if_stopped();
        compute(frames.planes(part.shifted(-mine.begin)), results[worker].as<std::byte>());
      }
      write(part, results[worker].as<std::byte>());
      done += part.size();
    }
  };
  for (int worker = 0; worker < workers_; ++worker)
    group.add([&, worker] {
      for (Index task = next_task++; task < ceil_div(all.size(), frames_a_read_); task = next_task++)
        work(all.piece(task, frames_a_read_), worker);
    });
  observer.throw_if_stopped();
  group.run([&] {
    observer.throw_if_stopped();
    observer.progress(done, all.size());
  });
  observer.throw_if_stopped();
  observer.progress(all.size(), all.size());
}

}  // namespace hst
