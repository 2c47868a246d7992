#include "engine/pipeline/pipeline.hpp"

namespace hst {
namespace {

Index staging_bytes(const Ring& ring, int threads) { return ring.staged ? threads * ring.piece_bytes : 0; }

}  // namespace

PipelineMemory::PipelineMemory(Arena& arena, const Ring& load_ring, const Ring& slab_ring, Index bytes_per_reader)
    : loads(load_ring),
      slabs(slab_ring),
      load_slots(arena.take<std::byte>(loads.slots * loads.slot_bytes)),
      slab_slots(arena.take<std::byte>(slabs.slots * slabs.slot_bytes)),
      staging(arena.take_staging(staging_bytes(loads, loads.threads) + staging_bytes(slabs, slabs.threads))),
      coded(arena.take<std::byte>(loads.decodes ? loads.threads * loads.piece_bytes : 0)) {
  arena.reserve_on_host(loads.threads * bytes_per_reader);
}

Pipeline::Pipeline(Backend& backend, const PipelineMemory& memory, const Source& source, LoadList loads,
                   const SlabList& slabs)
    : memory_(memory),
      loader_(group_, source, std::move(loads), memory.loads, memory.load_slots.data, backend.device().is_gpu),
      writer_(group_, slabs, memory.slabs, memory.slab_slots.data, backend.device().is_gpu),
      queues_(memory.loads.threads + memory.slabs.threads) {
  for (std::unique_ptr<Backend>& queue : queues_) queue = backend.another_queue();
}

void Pipeline::run(const std::function<void()>& compute, const std::function<void()>& supervise, StageTimes& times) {
  const Ring &loads = memory_.loads, &slabs = memory_.slabs;
  std::byte *for_readers = memory_.staging.data, *for_writers = for_readers + staging_bytes(loads, loads.threads);
  group_.add(compute);
  for (int i = 0; i < loads.threads; ++i)
    group_.add([&, i] {
      std::byte* coded = loads.decodes ? memory_.coded.data + i * loads.piece_bytes : nullptr;
      loader_.read_all(*queues_[i], for_readers + staging_bytes(loads, i), coded, times);
    });
  for (int i = 0; i < slabs.threads; ++i)
    group_.add(
        [&, i] { writer_.write_all(*queues_[loads.threads + i], for_writers + staging_bytes(slabs, i), times); });
  group_.run(supervise);
}

}  // namespace hst
