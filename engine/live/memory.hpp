// All that a live engine keeps on its device.
#pragma once

#include "engine/devices/shortage.hpp"
#include "engine/live/window.hpp"

namespace hst {

struct LiveMemory {
  LiveMemory(Arena& arena, const LiveJob& job, const LiveSpec& spec)
      : window(arena, job, spec.window), references(arena, job.detector, job.chain.input(), {0, spec.rows}) {
    const Shape shape{spec.queue, spec.rows, spec.columns};
    const Index bytes = shape.size() * sample_bytes(spec.type);
    on_host = on_device = {arena.take_staging(bytes).data, spec.type, shape};
    if (arena.machine().device.is_gpu) on_device.data = arena.take<std::byte>(bytes).data;
    // The sums of the flats and of the darks, and a frame on its way to them.
    arena.reserve_on_host(spec.rows * spec.columns *
                          (2 * bytes_of<double> + bytes_of<float>)+references.averaging_bytes());
  }

  // Refuses what cannot fit, before anything is allocated.
  static Machine checked(Machine machine, const LiveJob& job, const LiveSpec& spec) {
    const std::string work =
        concat("a window of ", count_text(spec.window, "projection"), " with a queue of ", spec.queue);
    check_budgets(machine, work, "shorten them, or set bin",
                  [&](const Machine& tried) { require_room(tried, footprint_of<LiveMemory>(tried, job, spec), work); });
    return machine;
  }

  LiveWindow window;
  References references;
  AnyView on_host, on_device;  // The queue's slots. They are the same on the CPU.
};

}  // namespace hst
