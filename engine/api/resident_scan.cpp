#include "engine/api/resident_scan.hpp"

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
  std::vector<std::unique_ptr<Backend>> queues;
  std::vector<Buffer> staging;
  for (int thread = 0; thread < threads; ++thread)
    staging.push_back(queues.emplace_back(device_.another_queue())->allocate_staging(together * frame_bytes));
  ThreadPool(threads).for_each(ceil_div(scan.projections, together), [&](Index task, int thread) {
    if (stop.stop_requested()) return;
    const Range some = Range{0, scan.projections}.piece(task, together);
    const std::span frames(staging[thread].as<std::byte>(), some.size() * frame_bytes);
    source_.read(positions_in(some), {0, scan.rows}, frames);
    queues[thread]->copy({memory_.as<std::byte>() + some.begin * frame_bytes, frames.data(), std::ssize(frames)});
    queues[thread]->wait();
  });
  is_loaded_ = !stop.stop_requested();
}

std::optional<AnyConstView> ResidentScan::on_gpu() const {
  if (!is_loaded_) return std::nullopt;
  return AnyConstView(memory_.as<void>(), info().type, {info().projections, info().rows, info().columns});
}

}  // namespace hst
