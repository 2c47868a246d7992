#include "engine/images/frame_pass.hpp"

#include <atomic>

#include "engine/devices/shortage.hpp"
#include "engine/pipeline/pipeline.hpp"
#include "filters/base/ranges.hpp"

namespace hst {
namespace {

// The results of a batch pass as one slice of one row.
class BatchSink final : public Sink {
 public:
  explicit BatchSink(std::function<void(Index batch, const std::byte* results)> take) : take_(std::move(take)) {}

  void begin(const VolumeInfo& /*volume*/) override {}
  void write(Index slice, Range /*rows*/, std::span<const std::byte> samples) override { take_(slice, samples.data()); }

 private:
  std::function<void(Index, const std::byte*)> take_;
};

Index frame_bytes(const ScanInfo& frames) { return frames.rows * frames.columns * sample_bytes(frames.type); }

}  // namespace

FramePass::FramePass(const Source& source, Index result_bytes, Machine machine)
    : source_(source), result_bytes_(result_bytes), machine_(std::move(machine)) {
  const ScanInfo& frames = source.info();
  require_room(machine_, footprint_with(1, 1), "one frame of " + frames.name);
  // Pinning memory takes time, so a batch is only large enough to hide the cost of starting it. Room for three lets
  // reading, computing and writing overlap.
  constexpr Index batch_bytes = 8 * mib, most_slots = 16;
  const auto largest_batch = [&](Index most, Index slots) {
    return largest_where(1, std::min(most, frames.projections),
                         [&](Index size) { return machine_.fits(footprint_with(size, slots)); });
  };
  const Index wanted = largest_batch(batch_bytes / (frame_bytes(frames) + result_bytes), 3);
  // A block that two batches share is decoded twice.
  const Index size = largest_batch(std::max<Index>(wanted / frames.block_projections, 1) * frames.block_projections, 1);
  const Index useful = std::min({std::max<Index>(machine_.threads, 3), most_slots, ceil_div(frames.projections, size)});
  footprint_with(size,
                 largest_where(1, useful, [&](Index slots) { return machine_.fits(footprint_with(size, slots)); }));
}

Footprint FramePass::footprint_with(Index batch_size, Index slots) {
  const auto ring = [&](Index bytes, Index most_threads) {
    const auto threads = static_cast<int>(std::min<Index>({slots, machine_.threads, most_threads}));
    return Ring{slots, bytes, threads, bytes, machine_.device.is_gpu};
  };
  // Batches pass so quickly that more threads lose more in waking than they gain, unless they have blocks to decode.
  constexpr Index copying_threads = 8;
  const ScanInfo& frames = source_.info();
  const bool decodes = frames.block_projections * frames.block_rows > 1;
  batch_size_ = batch_size;
  loads_ = ring(round_up(batch_size * frame_bytes(frames), 256), decodes ? slots : copying_threads);
  results_ = ring(round_up(batch_size * result_bytes_, 256), copying_threads);
  return footprint_of<PipelineMemory>(machine_, loads_, results_, frames.bytes_per_reader);
}

void FramePass::run(Backend& backend, const Compute& compute, const Write& write, const Observer& observer) const {
  const Range all{0, source_.info().projections};
  const Index batches = ceil_div(all.size(), batch_size_);
  LoadList loads{{{0, batches}}, [this](Index /*band*/, Index /*batch*/) { return Range{0, source_.info().rows}; }};
  for (Index batch = 0; batch < batches; ++batch) loads.batches.push_back(positions_in(all.piece(batch, batch_size_)));
  std::atomic<Index> done = 0;
  BatchSink sink([&](Index batch, const std::byte* results) {
    write(all.piece(batch, batch_size_), results);
    done += all.piece(batch, batch_size_).size();
  });

  Arena arena(machine_, &backend);
  const PipelineMemory memory(arena, loads_, results_, source_.info().bytes_per_reader);
  Pipeline pipeline(backend, memory, source_, std::move(loads), {&sink, batches, 1, batch_size_ * result_bytes_});
  const auto compute_all = [&] {
    for (Index batch = 0; batch < batches; ++batch) {
      std::byte* results = pipeline.writer().wait_for_slot();
      compute(pipeline.loader().wait_for(batch), results);
      backend.wait();
      pipeline.loader().release();
      pipeline.writer().submit({batch, batch + 1});
    }
  };
  const auto supervise = [&] {
    observer.throw_if_stopped();
    observer.progress(done, all.size());
  };
  StageTimes ignored;
  observer.throw_if_stopped();
  pipeline.run(compute_all, supervise, ignored);
  supervise();
}

}  // namespace hst
