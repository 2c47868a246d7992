// Reduces a run of flats or darks to one image, on many threads.
#pragma once

#include <vector>

#include "filters/base/thread_pool.hpp"
#include "filters/device/machine.hpp"
#include "hst/choices.hpp"
#include "hst/observer.hpp"
#include "hst/source.hpp"

namespace hst {

class Averager {
 public:
  Averager(const Source& source, Range rows, Average average, const Machine& machine, const Observer& observer);

  // Of the rows, as [row][column]. A pixel that a detector has marked in any frame is not finite in a mean.
  std::vector<float> of(Reference kind, Range frames);

  ThreadPool& threads() { return threads_; }

 private:
  void read(Reference kind, Index frame, Range rows, std::span<float> out, int thread) const;
  void mean(Reference kind, Range frames, std::vector<float>& image);
  void median(Reference kind, Range frames, std::vector<float>& image);

  const Source& source_;
  const Observer& observer_;
  Range rows_;
  Index columns_;
  Average average_;
  Index block_rows_, room_;
  ThreadPool threads_;
};

}  // namespace hst
