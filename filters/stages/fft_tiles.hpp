// Buffers that signals pass through to be transformed, each with its plan.
#pragma once

#include <vector>

#include "filters/device/arena.hpp"
#include "filters/device/fft.hpp"

namespace hst {

class FftTiles {
 public:
  // How many tiles are in use at once. On the CPU each thread takes its own through all steps, if `bytes` hold one of
  // `least_bytes` for each and there are `most_tiles` to go round. Otherwise all share each step of one tile.
  static Index workers_for(const Machine& machine, Index bytes, Index least_bytes, Index most_tiles) {
    return !machine.device.is_gpu && std::min(bytes / least_bytes, most_tiles) >= machine.threads ? machine.threads : 1;
  }

  FftTiles(Arena& arena, const FftShape& shape, Index workers) : backend_(arena.backend()) {
    // A short tile transforms the rest too, and ignores it.
    for (Index worker = 0; worker < workers; ++worker)
      tiles_.push_back({arena.take_zeros<float>(shape.floats()), arena.plan_fft(shape)});
  }

  struct Tile {
    Allocation<float> packed;
    Fft* fft;
  };

  // Calls `body(number, tile)` for each number below `count`.
  template <class Body>
  void for_each(Index count, const Body& body) const {
    backend_->for_each_task(count, std::ssize(tiles_),
                            [&](Index number, Index worker) { body(number, tiles_[worker]); });
  }

 private:
  Backend* backend_;
  std::vector<Tile> tiles_;
};

}  // namespace hst
