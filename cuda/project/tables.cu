#include <algorithm>
#include <vector>

#include "cuda/project/tables.hpp"
#include "cuda/runtime/operations.hpp"
#include "hst/statistics.hpp"

namespace hst::gpu {
namespace {

// Puts the largest magnitude in [2^14, 2^15), which leaves 28 binary orders below it at full precision. Thrust would do
// it no faster, and takes three times as long to compile.
__global__ void scale_kernel(const Statistics* planes, Index count, float* scales) {
  const Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float peak = fmaxf(-planes[i].min, planes[i].max);
  scales[i] = peak > 0 ? ldexpf(1, min(14 - ilogbf(peak), 120)) : 1;
}

__global__ void merge_into_first(Statistics* planes, Index count) {
  Statistics total;
  for (Index i = 0; i < count; ++i) total.merge(planes[i]);
  planes[0] = total;
}

void scales_of(Stream& stream, const Statistics* statistics, Index count, float* scales) {
  constexpr int threads = 128;
  scale_kernel<<<narrow<int>(ceil_div(count, threads)), threads, 0, stream.get()>>>(statistics, count, scales);
  HST_LAUNCHED("the scaling kernel");
}

}  // namespace

GeometryTables::GeometryTables(Stream& stream, const BackprojectorSpec& spec)
    : stream_(stream),
      directions_(
          stream.allocate(spec.projections.planes * (spec.by_poses ? bytes_of<PosedView> : bytes_of<Direction>))),
      planes_(stream.allocate(spec.planes * bytes_of<PlaneMap>)) {}

// A copy from pageable memory may wait for the stream, so one that would change nothing is left out. The driver has
// taken that memory when the copy returns.
void GeometryTables::upload(const Backprojection& job) {
  if (!job.views.empty())
    stream_.copy({directions_.as<void>(), job.views.data(), std::ssize(job.views) * bytes_of<PosedView>});
  if (!std::ranges::equal(job.angles_deg, angles_deg_)) {
    const std::vector<Direction> directions = directions_of(job.angles_deg);
    stream_.copy({directions_.as<void>(), directions.data(), std::ssize(directions) * bytes_of<Direction>});
    angles_deg_.assign(job.angles_deg.begin(), job.angles_deg.end());
  }
  if (std::vector<PlaneMap> maps = maps_of(job.planes); maps != maps_) {
    stream_.copy({planes_.as<void>(), maps.data(), std::ssize(maps) * bytes_of<PlaneMap>});
    maps_ = std::move(maps);
  }
}

HalfScales::HalfScales(Stream& stream, Index most_planes)
    : stream_(stream),
      statistics_(stream.allocate(most_planes * bytes_of<Statistics>)),
      scales_(stream.allocate(most_planes * bytes_of<float>)) {}

const float* HalfScales::for_each_plane(View<const float> values) {
  statistics(stream_, values, statistics_.as<Statistics>());
  scales_of(stream_, statistics_.as<Statistics>(), values.shape.planes, scales_.as<float>());
  return scales_.as<float>();
}

const float* HalfScales::for_all(View<const float> values) {
  statistics(stream_, values, statistics_.as<Statistics>());
  merge_into_first<<<1, 1, 0, stream_.get()>>>(statistics_.as<Statistics>(), values.shape.planes);
  HST_LAUNCHED("the scaling kernel");
  scales_of(stream_, statistics_.as<Statistics>(), 1, scales_.as<float>());
  return scales_.as<float>();
}

}  // namespace hst::gpu
