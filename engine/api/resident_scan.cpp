#include "engine/api/resident_scan.hpp"

#include "engine/pipeline/device_decoder.hpp"
#include "filters/base/ranges.hpp"
#include "filters/base/thread_pool.hpp"

namespace hst {
namespace {

Index bytes_a_projection(const ScanInfo& scan) { return scan.rows * scan.columns * sample_bytes(scan.type); }

}  // namespace

ResidentScan::ResidentScan(const Source& source, Backend& device, Index gpu_bytes) : source_(source), device_(device) {
  constexpr Index largest_block = 64 * mib;
  const ScanInfo& scan = source.info();
  const Index bytes = scan.projections * bytes_a_projection(scan);
  if (device.device().is_gpu && bytes <= gpu_bytes / 2 &&
      scan.block_projections * bytes_a_projection(scan) <= largest_block)
    memory_ = device.allocate(bytes);
}

void ResidentScan::load(int threads, const std::stop_token& stop) {
  if (bytes() == 0) return;
  const ScanInfo& scan = info();
  const Index frame_bytes = bytes_a_projection(scan),
              together = round_up(ceil_div(4 * mib, frame_bytes), scan.block_projections);
  const Index piece_bytes = round_up(std::max(together * frame_bytes, DeviceDecoder::least_bytes), 256);
  std::vector<std::unique_ptr<Backend>> queues(threads);
  for (std::unique_ptr<Backend>& queue : queues) queue = device_.another_queue();
  const Buffer staging = queues[0]->allocate_staging(threads * piece_bytes);
  const Buffer coded = queues[0]->allocate(scan.decodes_rows_apart ? threads * piece_bytes : 256);
  const AnyView all(memory_.as<void>(), scan.type, {scan.projections, scan.rows, scan.columns});
  ThreadPool(threads).for_each(ceil_div(scan.projections, together), [&](Index task, int thread) {
    if (stop.stop_requested()) return;
    Backend& queue = *queues[thread];
    const Range some = Range{0, scan.projections}.piece(task, together);
    const std::span frames(staging.as<std::byte>() + thread * piece_bytes, some.size() * frame_bytes);
    if (scan.decodes_rows_apart) {
      DeviceDecoder decoder(queue, frames.data(), coded.as<std::byte>() + thread * piece_bytes, piece_bytes);
      const bool is_offered = source_.read_coded(positions_in(some), {0, scan.rows}, all.planes(some), decoder);
      if (decoder.finish() && is_offered) return;
    }
    source_.read(positions_in(some), {0, scan.rows}, frames);
    queue.copy({all.planes(some).data, frames.data(), std::ssize(frames)});
    queue.wait();
  });
  is_loaded_ = !stop.stop_requested();
}

std::optional<AnyConstView> ResidentScan::on_gpu() const {
  if (!is_loaded_) return std::nullopt;
  return AnyConstView(memory_.as<void>(), info().type, {info().projections, info().rows, info().columns});
}

}  // namespace hst
