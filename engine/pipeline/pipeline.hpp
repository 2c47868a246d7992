// Reading, both copies, computing and writing at the same time, for scans and stacks of images alike.
#pragma once

#include "engine/pipeline/loader.hpp"
#include "engine/pipeline/writer.hpp"

namespace hst {

struct PipelineMemory {
  PipelineMemory(Arena& arena, const Ring& load_ring, const Ring& slab_ring, Index bytes_per_reader);

  Ring loads, slabs;
  Allocation<std::byte> load_slots, slab_slots, staging, coded;
};

class Pipeline {
 public:
  Pipeline(Backend& backend, const PipelineMemory& memory, const Source& source, LoadList loads, const SlabList& slabs);

  Loader& loader() { return loader_; }
  Writer& writer() { return writer_; }
  const WorkerGroup& group() const { return group_; }

  // `compute` gets a thread of its own, and takes every load and submits every slab. `supervise` is called on this
  // thread, many times a second. The first error of any thread stops all and is thrown here.
  void run(const std::function<void()>& compute, const std::function<void()>& supervise, StageTimes& times);

 private:
  const PipelineMemory& memory_;
  WorkerGroup group_;
  Loader loader_;
  Writer writer_;
  std::vector<std::unique_ptr<Backend>> queues_;
};

}  // namespace hst
