#include "engine/pipeline/writer.hpp"

#include "filters/device/copy_view.hpp"

namespace hst {

Writer::Writer(WorkerGroup& group, const SlabList& list, const Ring& ring, std::byte* slots, bool from_gpu)
    : group_(group),
      sink_(list.sink),
      on_gpu_(list.sink != nullptr && from_gpu ? list.sink->on_gpu() : std::nullopt),
      ring_(ring),
      memory_(slots),
      rows_(list.rows),
      row_bytes_(list.row_bytes),
      slab_count_(list.count),
      slots_(ring.slots) {}

std::byte* Writer::wait_for_slot() {
  return group_.when([&] { return slots_[submitted_ % ring_.slots].unwritten == 0; },
                     [&] { return memory_ + submitted_ % ring_.slots * ring_.slot_bytes; });
}

void Writer::submit(Range planes) {
  group_.update([&] {
    slots_[submitted_++ % ring_.slots] = {planes, 0, sink_ != nullptr ? planes.size() : 0};
    return true;
  });
}

std::optional<Writer::Task> Writer::take_task() {
  return group_.when([&] { return handed_out_ < submitted_ || handed_out_ == slab_count_; },
                     [&]() -> std::optional<Task> {
                       if (handed_out_ == slab_count_) return std::nullopt;
                       const Index number = handed_out_ % ring_.slots;
                       Slot& slot = slots_[number];
                       const Task task{number, {slot.taken, on_gpu_ ? slot.planes.size() : slot.taken + 1}};
                       slot.taken = task.planes.end;
                       if (slot.taken == slot.planes.size()) ++handed_out_;
                       return task;
                     });
}

void Writer::write_all(Backend& queue, std::byte* staging, StageTimes& times) {
  const Index piece_rows = ring_.piece_bytes / row_bytes_;
  double downloading = 0, writing = 0;
  while (const std::optional<Task> task = take_task()) {
    Stopwatch watch;
    const Range planes = slots_[task->slot].planes;  // Fixed until this plane is written.
    const std::byte* plane = memory_ + task->slot * ring_.slot_bytes + task->planes.begin * rows_ * row_bytes_;
    if (on_gpu_) {
      const AnyView to = on_gpu_->planes(planes);
      copy_view(queue, to, {plane, to.type, to.shape});
      queue.wait();
      downloading += watch.lap();
    }
    for (Index piece = 0; !on_gpu_ && piece < ceil_div(rows_, piece_rows); ++piece) {
      group_.throw_if_stopped();
      const Range rows = Range{0, rows_}.piece(piece, piece_rows);
      const std::byte* samples = plane + rows.begin * row_bytes_;
      if (ring_.staged) queue.copy({staging, samples, rows.size() * row_bytes_});
      queue.wait();
      downloading += watch.lap();
      sink_->write(planes.begin + task->planes.begin, rows,
                   {ring_.staged ? staging : samples, static_cast<std::size_t>(rows.size() * row_bytes_)});
      writing += watch.lap();
    }
    const bool was_last = group_.update([&] {
      planes_written_ += task->planes.size();
      return (slots_[task->slot].unwritten -= task->planes.size()) == 0;
    });
    if (was_last) sink_->commit(planes);
    writing += watch.lap();
  }
  times.add("download", downloading / ring_.threads);
  times.add("write", writing / ring_.threads);
}

Index Writer::planes_written() {
  return group_.when([] { return true; }, [&] { return planes_written_; });
}

}  // namespace hst
