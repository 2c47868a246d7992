// Takes finished slabs from a ring of slots on the device to the sink, on many threads.
#pragma once

#include <optional>

#include "engine/job/plan.hpp"
#include "filters/base/stopwatch.hpp"
#include "filters/base/worker_group.hpp"
#include "hst/sink.hpp"

namespace hst {

struct SlabList {
  Sink* sink = nullptr;
  Index count = 0;
  Index rows = 0, row_bytes = 0;  // Of a plane.
};

class Writer {
 public:
  // Without a sink, slabs are dropped.
  Writer(WorkerGroup& group, const SlabList& list, const Ring& ring, std::byte* slots, bool from_gpu);

  // The slot for the next slab, once it is free.
  std::byte* wait_for_slot();
  void submit(Range planes);

  // The work of one writing thread.
  void write_all(Backend& queue, std::byte* staging, StageTimes& times);

  Index planes_written();

 private:
  struct Slot {
    Range planes;
    Index taken = 0, unwritten = 0;
  };
  struct Task {
    Index slot;
    Range planes;  // Within the slab.
  };

  std::optional<Task> take_task();

  WorkerGroup& group_;
  Sink* sink_;
  std::optional<AnyView> on_gpu_;
  Ring ring_;
  std::byte* memory_;
  Index rows_, row_bytes_, slab_count_;

  // Guarded by the group.
  std::vector<Slot> slots_;
  Index submitted_ = 0, handed_out_ = 0, planes_written_ = 0;
};

}  // namespace hst
