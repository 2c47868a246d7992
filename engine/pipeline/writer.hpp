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
  Index rows = 0, columns = 0, sample_bytes = 1;  // Of a plane.
  Delivery delivery;                              // One that the sink takes.
};

class Writer {
 public:
  // Without a sink, slabs are dropped.
  Writer(WorkerGroup& group, const SlabList& list, const Ring& ring, std::byte* slots, bool from_gpu);

  // The slot for the next slab, once it is free.
  std::byte* wait_for_slot();
  void submit(Range slices);

  // The work of one writing thread.
  void write_all(Backend& queue, std::byte* staging, StageTimes& times);

  Index planes_written();

 private:
  struct Slot {
    Range slices;
    std::optional<SlabLayout> layout;  // Fixed until all its planes are written.
    Index taken = 0, unwritten = 0;    // Planes, through all levels.
  };
  struct Task {
    Index slot, level;
    Range planes;  // Within the level.
  };
  struct Thread {
    Backend& queue;
    std::byte* staging;
    Stopwatch watch;
    double downloading = 0, writing = 0;

    const std::byte* download(const std::byte* from, Index bytes);
  };

  std::optional<Task> take_task();
  void copy_within_gpu(const Task& task, Thread& thread) const;
  void write_rows(const Task& task, Thread& thread) const;
  void write_blocks(const Task& task, Thread& thread) const;

  WorkerGroup& group_;
  SlabList list_;
  std::optional<AnyView> on_gpu_;
  Ring ring_;
  std::byte* memory_;

  // Guarded by the group.
  std::vector<Slot> slots_;
  Index submitted_ = 0, handed_out_ = 0, planes_written_ = 0;
};

}  // namespace hst
