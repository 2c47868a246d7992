// Takes finished slabs from a ring of slots on the device to the sink, on many threads.
#pragma once

#include <optional>

#include "engine/plan/planner.hpp"
#include "filters/base/stopwatch.hpp"
#include "filters/base/worker_group.hpp"
#include "hst/sink.hpp"

namespace hst {

class Writer {
 public:
  // Without a sink, slabs are dropped.
  Writer(WorkerGroup& group, Backend& backend, Sink* sink, const Job& job, const Plan& plan);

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
  const Plan& plan_;
  Index rows_, row_bytes_, slot_bytes_, slab_count_;
  Buffer memory_;

  // Guarded by the group.
  std::vector<Slot> slots_;
  Index submitted_ = 0, handed_out_ = 0, planes_written_ = 0;
};

}  // namespace hst
