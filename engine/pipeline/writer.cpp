#include "engine/pipeline/writer.hpp"

#include "filters/device/copy_view.hpp"

namespace hst {

Writer::Writer(WorkerGroup& group, const SlabList& list, const Ring& ring, std::byte* slots, bool from_gpu)
    : group_(group),
      list_(list),
      on_gpu_(list.sink != nullptr && from_gpu ? list.sink->on_gpu() : std::nullopt),
      ring_(ring),
      memory_(slots),
      slots_(ring.slots) {}

std::byte* Writer::wait_for_slot() {
  return group_.when([&] { return slots_[submitted_ % ring_.slots].unwritten == 0; },
                     [&] { return memory_ + submitted_ % ring_.slots * ring_.slot_bytes; });
}

void Writer::submit(Range slices) {
  const SlabLayout layout(list_.delivery, slices, list_.rows, list_.columns, list_.sample_bytes);
  group_.update([&] {
    slots_[submitted_++ % ring_.slots] = {slices, layout, 0, list_.sink != nullptr ? layout.planes() : 0};
    return true;
  });
}

std::optional<Writer::Task> Writer::take_task() {
  return group_.when(
      [&] { return handed_out_ < submitted_ || handed_out_ == list_.count; },
      [&]() -> std::optional<Task> {
        if (handed_out_ == list_.count) return std::nullopt;
        Slot& slot = slots_[handed_out_ % ring_.slots];
        Task task{handed_out_ % ring_.slots, 0, {slot.taken, on_gpu_ ? slot.slices.size() : slot.taken + 1}};
        slot.taken = task.planes.end;
        for (const SlabLayout::Level& level : slot.layout->levels()) {
          if (task.planes.begin < level.shape.planes) break;
          task = {task.slot, task.level + 1, task.planes.shifted(-level.shape.planes)};
        }
        if (slot.taken == slot.layout->planes()) ++handed_out_;
        return task;
      });
}

const std::byte* Writer::Thread::download(const std::byte* from, Index bytes) {
  const ProfiledRange range(queue, "download");
  writing += watch.lap();
  queue.copy({staging, from, bytes});
  queue.wait();
  downloading += watch.lap();
  return staging;
}

void Writer::copy_within_gpu(const Task& task, Thread& thread) const {
  const AnyView to = on_gpu_.value().planes(slots_[task.slot].slices);
  copy_view(thread.queue, to, {memory_ + task.slot * ring_.slot_bytes, to.type, to.shape});
  thread.queue.wait();
  thread.downloading += thread.watch.lap();
}

void Writer::write_rows(const Task& task, Thread& thread) const {
  const SlabLayout::Level& level = slots_[task.slot].layout->levels()[task.level];
  const Index row_bytes = level.shape.columns * list_.sample_bytes, slice = level.slices[task.planes.begin];
  const Index piece_rows = ring_.piece_bytes / row_bytes;
  const std::byte* plane =
      memory_ + task.slot * ring_.slot_bytes + level.offset + task.planes.begin * level.shape.rows * row_bytes;
  for (Index piece = 0; piece < ceil_div(level.shape.rows, piece_rows); ++piece) {
    group_.throw_if_stopped();
    const Range rows = Range{0, level.shape.rows}.piece(piece, piece_rows);
    const std::byte* first = plane + rows.begin * row_bytes;
    const Index bytes = rows.size() * row_bytes;
    const std::span samples(ring_.staged ? thread.download(first, bytes) : first, bytes);
    if (task.level == 0)
      list_.sink->write(slice, rows, samples);
    else
      list_.sink->delivery_sink()->write_coarse(task.level, slice, rows, samples);
  }
}

void Writer::write_blocks(const Task& task, Thread& thread) const {
  const SlabLayout& layout = slots_[task.slot].layout.value();
  const SlabLayout::Level& level = layout.levels()[task.level];
  const std::byte* slot = memory_ + task.slot * ring_.slot_bytes;
  const Index count = level.grid.value().count();
  const std::vector<Index> starts = thread.queue.download(
      reinterpret_cast<const Index*>(slot) + level.first_block + task.planes.begin * count, count + 1);
  for (Range some{0, 0}; some.end < count;) {
    group_.throw_if_stopped();
    const Index start = starts[some.end];
    some = {some.end, std::ranges::upper_bound(starts, start + ring_.piece_bytes) - starts.begin() - 1};
    if (some.empty()) throw Error("internal error: a deflated block is larger than planned");
    const std::byte* coded = thread.download(slot + layout.table_bytes() + start, starts[some.end] - start);
    std::vector<std::span<const std::byte>> streams;
    for (Index block = some.begin; block < some.end; ++block)
      streams.emplace_back(coded + starts[block] - start, starts[block + 1] - starts[block]);
    list_.sink->delivery_sink()->write_blocks(task.level, level.slices[task.planes.begin], some.begin, streams);
  }
}

void Writer::write_all(Backend& queue, std::byte* staging, StageTimes& times) {
  Thread thread{queue, staging};
  while (const std::optional<Task> task = take_task()) {
    const ProfiledRange range(queue, "write");
    thread.watch.lap();
    const Range slices = slots_[task->slot].slices;
    if (on_gpu_)
      copy_within_gpu(*task, thread);
    else if (list_.delivery.blocks)
      write_blocks(*task, thread);
    else
      write_rows(*task, thread);
    const bool was_last = group_.update([&] {
      if (task->level == 0) planes_written_ += task->planes.size();
      return (slots_[task->slot].unwritten -= task->planes.size()) == 0;
    });
    if (was_last) list_.sink->commit(slices);
    thread.writing += thread.watch.lap();
  }
  times.add("download", thread.downloading / ring_.threads);
  times.add("write", thread.writing / ring_.threads);
}

Index Writer::planes_written() {
  return group_.when([] { return true; }, [&] { return planes_written_; });
}

}  // namespace hst
