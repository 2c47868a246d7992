#include "cuda/median/kernels.hpp"
#include "cuda/runtime/operations.hpp"

namespace hst::gpu {

void median(Stream& stream, const MedianJob& job) {
  validate(job);
  if (job.in.shape.size() == 0) return;
  if (!median_of_nine_floats(stream, job) && !median_by_network(stream, job)) median_by_rank(stream, job);
}

}  // namespace hst::gpu
