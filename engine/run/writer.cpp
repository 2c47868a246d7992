#include "engine/run/writer.hpp"

#include "engine/plan/footprint.hpp"
#include "filters/device/copy_view.hpp"

namespace hst {

Writer::Writer(WorkerGroup& group, Backend& backend, Sink* sink, const Job& job, const Plan& plan)
    : group_(group),
      sink_(sink),
      on_gpu_(sink != nullptr && backend.device().is_gpu ? sink->on_gpu() : std::nullopt),
      plan_(plan),
      rows_(job.shape().rows),
      row_bytes_(job.shape().columns * sample_bytes(job.settings.dtype)),
      slot_bytes_(slab_bytes(plan, job, job.settings.dtype)),
      slab_count_(plan.slab_count()),
      memory_(backend.allocate(plan.slab_slots * slot_bytes_)),
      slots_(plan.slab_slots) {}

std::byte* Writer::wait_for_slot() {
  return group_.when([&] { return slots_[submitted_ % plan_.slab_slots].unwritten == 0; },
                     [&] { return memory_.as<std::byte>() + submitted_ % plan_.slab_slots * slot_bytes_; });
}

void Writer::submit(Range planes) {
  group_.update([&] {
    slots_[submitted_++ % plan_.slab_slots] = {planes, 0, sink_ != nullptr ? planes.size() : 0};
    return true;
  });
}

std::optional<Writer::Task> Writer::take_task() {
  return group_.when([&] { return handed_out_ < submitted_ || handed_out_ == slab_count_; },
                     [&]() -> std::optional<Task> {
                       if (handed_out_ == slab_count_) return std::nullopt;
                       const Index number = handed_out_ % plan_.slab_slots;
                       Slot& slot = slots_[number];
                       const Task task{number, {slot.taken, on_gpu_ ? slot.planes.size() : slot.taken + 1}};
                       slot.taken = task.planes.end;
                       if (slot.taken == slot.planes.size()) ++handed_out_;
                       return task;
                     });
}

void Writer::write_all(Backend& queue, std::byte* staging, StageTimes& times) {
  const Index piece_rows = plan_.write_piece_bytes / row_bytes_;
  double downloading = 0, writing = 0;
  while (const std::optional<Task> task = take_task()) {
    Stopwatch watch;
    const Range planes = slots_[task->slot].planes;  // Fixed until this plane is written.
    const std::byte* plane =
        memory_.as<std::byte>() + task->slot * slot_bytes_ + task->planes.begin * rows_ * row_bytes_;
    if (on_gpu_) {
      const AnyView to = on_gpu_->planes(planes);
      copy_view(queue, to, {plane, to.type, to.shape});
      queue.wait();
      downloading += watch.lap();
    }
    for (Index piece = 0; !on_gpu_ && piece < ceil_div(rows_, piece_rows); ++piece) {
      group_.throw_if_stopped();
      const Range rows = Range{0, rows_}.piece(piece, piece_rows);
      queue.copy({staging, plane + rows.begin * row_bytes_, rows.size() * row_bytes_});
      queue.wait();
      downloading += watch.lap();
      sink_->write(planes.begin + task->planes.begin, rows,
                   {staging, static_cast<std::size_t>(rows.size() * row_bytes_)});
      writing += watch.lap();
    }
    const bool was_last = group_.update([&] {
      planes_written_ += task->planes.size();
      return (slots_[task->slot].unwritten -= task->planes.size()) == 0;
    });
    if (was_last) sink_->commit(planes);
    writing += watch.lap();
  }
  times.add("download", downloading / plan_.writers);
  times.add("write", writing / plan_.writers);
}

Index Writer::planes_written() {
  return group_.when([] { return true; }, [&] { return planes_written_; });
}

}  // namespace hst
