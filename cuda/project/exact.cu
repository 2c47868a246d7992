// Backprojection in float arithmetic, for any geometry.
#include "cuda/project/output.cuh"
#include "cuda/project/tables.hpp"
#include "cuda/runtime/operations.hpp"

namespace hst::gpu {
namespace {

constexpr int tile_columns = 32, tile_rows = 8, threads = tile_columns * tile_rows;

// A detector coordinate over the tile, at one angle. The tile's corner is placed in double precision, so the floats
// stay small and precise on any detector.
struct alignas(16) Coordinate {
  int whole;
  float rest, right, down;

  __device__ static Coordinate of(const Affine<double>& map, const Direction& d, const Grid& grid, double x, double y) {
    const double corner = map(d.across(x, y), d.along(x, y)), whole = floor(corner);
    return {static_cast<int>(whole), static_cast<float>(corner - whole),
            static_cast<float>(grid.step_x * (map.across * d.cos - map.along * d.sin)),
            static_cast<float>(-grid.step_y * (map.across * d.sin + map.along * d.cos))};
  }

  // The pixel below this thread's position, and the weight of the next.
  __device__ int locate(float& fraction) const {
    const float at = rest + threadIdx.x * right + threadIdx.y * down, below = floorf(at);
    fraction = at - below;
    return whole + static_cast<int>(below);
  }
};

__device__ float sample_row(const float* row, unsigned columns, int column, float fraction) {
  const float left = static_cast<unsigned>(column) < columns ? __ldg(row + column) : 0;
  const float right = static_cast<unsigned>(column + 1) < columns ? __ldg(row + column + 1) : 0;
  return left + fraction * (right - left);
}

constexpr int depth = 4;

__global__ __launch_bounds__(threads) void tilted_kernel(View<const float> projections, const Direction* directions,
                                                         const __grid_constant__ Output out) {
  constexpr int angles_a_pass = threads / depth;
  __shared__ Coordinate u[angles_a_pass][depth], v[angles_a_pass][depth];
  const int thread = threadIdx.y * tile_columns + threadIdx.x, first_plane = blockIdx.x * depth;
  const int first_row = blockIdx.z * tile_rows, first_column = blockIdx.y * tile_columns;
  const int planes = clamped<Index>(out.volume.shape.planes - first_plane, 1, depth);
  const unsigned rows = projections.shape.rows, columns = projections.shape.columns;

  float sums[depth] = {};
  for (Index first = 0; first < projections.shape.planes; first += angles_a_pass) {
    const int angles = clamped<Index>(projections.shape.planes - first, 0, angles_a_pass);
    __syncthreads();
    if (const int k = thread / depth, z = thread % depth; k < angles && z < planes) {
      const PlaneMap& map = out.planes[first_plane + z];
      const double x = out.grid.x(first_column), y = out.grid.y(first_row);
      u[k][z] = Coordinate::of(map.u, directions[first + k], out.grid, x, y);
      v[k][z] = Coordinate::of(map.v, directions[first + k], out.grid, x, y);
    }
    __syncthreads();
    float pass[depth] = {};  // Summing in two levels keeps the rounding small for any number of angles.
    for (int k = 0; k < angles; ++k) {
#pragma unroll
      for (int z = 0; z < depth; ++z) {
        if (z >= planes) break;
        float across, down;
        const int column = u[k][z].locate(across), row = v[k][z].locate(down);
        const auto sample = [&](int at) {
          return sample_row(projections.row(first + k, at), static_cast<unsigned>(at) < rows ? columns : 0, column,
                            across);
        };
        pass[z] += (1 - down) * sample(row) + down * sample(row + 1);
      }
    }
#pragma unroll
    for (int z = 0; z < depth; ++z) sums[z] += pass[z];
  }
#pragma unroll
  for (int z = 0; z < depth; ++z)
    out.store(first_plane + z, first_row + threadIdx.y, first_column + threadIdx.x, sums[z]);
}

__global__ __launch_bounds__(threads) void exact_posed_kernel(View<const float> projections, const PosedView* views,
                                                              const __grid_constant__ TurnSharing sharing,
                                                              const __grid_constant__ Output out) {
  constexpr int views_a_pass = 64;
  __shared__ TilePose poses[views_a_pass];
  const int thread = threadIdx.y * tile_columns + threadIdx.x, first_plane = blockIdx.x * depth;
  const int first_row = blockIdx.z * tile_rows, first_column = blockIdx.y * tile_columns;
  const unsigned rows = projections.shape.rows, columns = projections.shape.columns;
  const int planes = clamped<Index>(out.volume.shape.planes - first_plane, 1, depth);
  const double first_z = out.planes[first_plane].z;
  const float x = threadIdx.x * out.grid.step_x, y = threadIdx.y * -out.grid.step_y;
  float above[depth];
#pragma unroll
  for (int z = 0; z < depth; ++z) above[z] = out.planes[first_plane + min(z, planes - 1)].z - first_z;

  float sums[depth] = {};
  for (Index first = 0; first < projections.shape.planes; first += views_a_pass) {
    const int count = clamped<Index>(projections.shape.planes - first, 0, views_a_pass);
    __syncthreads();
    if (thread < count)
      poses[thread] =
          TilePose::about(views[first + thread].pose, out.grid.x(first_column), out.grid.y(first_row), first_z);
    __syncthreads();
    float pass[depth] = {};
    for (int k = 0; k < count; ++k) {
      const TilePose pose = poses[k];
#pragma unroll
      for (int z = 0; z < depth; ++z) {
        if (z >= planes) break;
        const float w = pose.local.w(x, y, above[z]), scale = __fdividef(1, w);
        const float u = pose.local.u(x, y, above[z]) * scale, v = pose.local.v(x, y, above[z]) * scale,
                    left = floorf(u), top = floorf(v);
        const int column = pose.first_column + static_cast<int>(left), row = pose.first_row + static_cast<int>(top);
        const auto sample = [&](int at) {
          return sample_row(projections.row(first + k, at), static_cast<unsigned>(at) < rows ? columns : 0, column,
                            u - left);
        };
        float weight = scale * scale;
        if (sharing.applies())
          weight *= sharing.share(views[first + k].turn, u + pose.first_column, v + pose.first_row, w);
        pass[z] += weight * ((1 - (v - top)) * sample(row) + (v - top) * sample(row + 1));
      }
    }
#pragma unroll
    for (int z = 0; z < depth; ++z) sums[z] += pass[z];
  }
#pragma unroll
  for (int z = 0; z < depth; ++z)
    out.store(first_plane + z, first_row + threadIdx.y, first_column + threadIdx.x, sums[z]);
}

// An upright slice reads one row, so a square tile's bins fit in shared memory, where they need no bounds check.
constexpr int pixels_a_thread = tile_columns / tile_rows;

template <bool joseph>
__global__ __launch_bounds__(threads) void upright_kernel(View<const float> projections, const Direction* directions,
                                                          const __grid_constant__ Output out) {
  constexpr int angles_a_pass = 32, window_bins = 48;  // The tile's diagonal is 44.
  __shared__ Coordinate u[angles_a_pass];
  __shared__ float2 windows[angles_a_pass][window_bins];  // A bin, and the step to the next.
  const int thread = threadIdx.y * tile_columns + threadIdx.x, plane = blockIdx.z;
  const int first_row = blockIdx.y * tile_columns, first_column = blockIdx.x * tile_columns;
  const float row = threadIdx.y, column = threadIdx.x;
  // Adding this with rounding down leaves a small number's floor in the lowest bits, at a quarter of a conversion's
  // cost.
  constexpr float shifter = 0x1p23F;

  float sums[pixels_a_thread] = {};
  for (Index first = 0; first < projections.shape.planes; first += angles_a_pass) {
    const int angles = clamped<Index>(projections.shape.planes - first, 0, angles_a_pass);
    __syncthreads();
    if (thread < angles) {
      Coordinate at = Coordinate::of(out.planes[plane].u, directions[first + thread], out.grid,
                                     out.grid.x(first_column), out.grid.y(first_row));
      const int before = ceilf(-(tile_columns - 1) * (fminf(at.right, 0) + fminf(at.down, 0))) + 1;
      u[thread] = {at.whole - before, at.rest + before, at.right, at.down};
    }
    __syncthreads();
    for (int i = thread; i < angles * window_bins; i += threads) {
      const int k = i / window_bins, bin = u[k].whole + i % window_bins;
      const auto value = [&](unsigned at) {
        return at < projections.shape.columns ? __ldg(projections.row(first + k, plane) + at) : 0;
      };
      windows[k][i % window_bins] = {value(bin), value(bin + 1) - value(bin)};
    }
    __syncthreads();
    float pass[pixels_a_thread] = {};
#pragma unroll 4
    for (int k = 0; k < angles; ++k) {
      const Coordinate at = u[k];
      const float slope = joseph ? joseph_slope(at.right, at.down) : 1;
      const float top = at.rest + column * at.right + row * at.down;
#pragma unroll
      for (int i = 0; i < pixels_a_thread; ++i) {
        const float position = top + i * tile_rows * at.down, shifted = __fadd_rd(position, shifter);
        const float2 bin = windows[k][__float_as_int(shifted) - __float_as_int(shifter)];
        const float fraction = position - (shifted - shifter);
        pass[i] += joseph
                       ? joseph_weight(fraction, slope) * bin.x + joseph_weight(1 - fraction, slope) * (bin.x + bin.y)
                       : bin.x + fraction * bin.y;
      }
    }
#pragma unroll
    for (int i = 0; i < pixels_a_thread; ++i) sums[i] += pass[i];
  }
#pragma unroll
  for (int i = 0; i < pixels_a_thread; ++i)
    out.store(plane, first_row + i * tile_rows + threadIdx.y, first_column + threadIdx.x, sums[i]);
}

class ExactBackprojector final : public Backprojector {
 public:
  ExactBackprojector(Stream& stream, const BackprojectorSpec& spec)
      : Backprojector(spec), stream_(stream), tables_(stream, spec) {}

 private:
  void backproject(const Backprojection& job) override {
    const DeviceScope scope = stream_.enter();
    tables_.upload(job);
    const Shape shape = job.volume.shape;
    const Index across = ceil_div(shape.columns, tile_columns);
    const dim3 blocks = spec().upright ? dim3(across, ceil_div(shape.rows, tile_columns), shape.planes)
                                       : dim3(ceil_div(shape.planes, depth), across, ceil_div(shape.rows, tile_rows));
    const auto kernel = !spec().upright ? tilted_kernel : spec().joseph ? upright_kernel<true> : upright_kernel<false>;
    const dim3 tile(tile_columns, tile_rows);
    const Output out = Output::of(job, tables_.planes());
    if (spec().by_poses)
      exact_posed_kernel<<<blocks, tile, 0, stream_.get()>>>(job.projections, tables_.views(), job.sharing, out);
    else
      kernel<<<blocks, tile, 0, stream_.get()>>>(job.projections, tables_.directions(), out);
    HST_LAUNCHED("the exact projector");
  }

  Stream& stream_;
  GeometryTables tables_;
};

}  // namespace

std::unique_ptr<Backprojector> make_exact_backprojector(Stream& stream, const BackprojectorSpec& spec) {
  return std::make_unique<ExactBackprojector>(stream, spec);
}

}  // namespace hst::gpu
