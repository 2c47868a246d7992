#include "cuda/runtime/layered_texture.hpp"

namespace hst::gpu {

LayeredTexture::LayeredTexture(const Stream& stream, const Shape& shape, const cudaChannelFormatDesc& format)
    : shape_(shape), surface_(stream.device()->info.ordinal), texture_(stream.device()->info.ordinal) {
  const cudaExtent extent{narrow<std::size_t>(shape.columns), narrow<std::size_t>(shape.rows),
                          narrow<std::size_t>(shape.planes)};
  cudaArray_t array{};
  HST_CUDA(cudaMalloc3DArray(&array, &format, extent, cudaArrayLayered | cudaArraySurfaceLoadStore));
  const Index bytes = shape.size() * (format.x + format.y + format.z + format.w) / 8;
  stream.device()->meter.add(bytes);
  array_ = Buffer(array, bytes, [device = stream.device(), bytes](void* owned) {
    const DeviceScope scope(device->info.ordinal, std::nothrow);
    cudaFreeArray(static_cast<cudaArray_t>(owned));
    device->meter.add(-bytes);
  });

  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeArray;
  resource.res.array.array = array;
  HST_CUDA(cudaCreateSurfaceObject(&surface_.handle, &resource));
  cudaTextureDesc sampling{};
  sampling.addressMode[0] = sampling.addressMode[1] = cudaAddressModeBorder;
  sampling.filterMode = cudaFilterModeLinear;
  HST_CUDA(cudaCreateTextureObject(&texture_.handle, &resource, &sampling, nullptr));
}

}  // namespace hst::gpu
