#pragma once

#include "filters/project/backprojector.hpp"

namespace hst::gpu {

// Where a launch puts its sums.
struct Output {
  View<float> volume;
  Grid grid;
  const PlaneMap* planes;
  float norm_factor;
  bool cumulate;

  static Output of(const Backprojection& job, const PlaneMap* planes) {
    return {job.volume, job.grid, planes, job.norm_factor, job.cumulate};
  }

  __device__ float factor(int plane) const { return norm_factor * __ldg(&planes[plane].weight); }

  __device__ void put(int plane, int row, int column, float value) const {
    float& voxel = volume(plane, row, column);
    voxel = cumulate ? voxel + value : value;
  }

  // Blocks reach past the volume's edges.
  __device__ bool holds(int plane, int row, int column) const {
    return plane < volume.shape.planes && row < grid.rows && column < grid.columns;
  }

  __device__ void store(int plane, int row, int column, float sum) const {
    if (holds(plane, row, column)) put(plane, row, column, factor(plane) * sum);
  }
};

}  // namespace hst::gpu
