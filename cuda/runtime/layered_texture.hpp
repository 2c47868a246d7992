#pragma once

#include "cuda/runtime/stream.hpp"

namespace hst::gpu {

// A thread's column and row in a tile of 16 x 16. Consecutive lanes form 2 x 2 quads, which the unit filters together.
HST_HD inline int2 place_in_quads(int t) {
  return {(t & 1) + (t >> 1 & 2) + (t >> 2 & 4) + (t >> 3 & 8),
          (t >> 1 & 1) + (t >> 2 & 2) + (t >> 3 & 4) + (t >> 4 & 8)};
}

// A stack of images that kernels fill through surface() and sample through texture(): bilinearly, with texel i centred
// at i + 0.5, and zero outside.
class LayeredTexture {
 public:
  LayeredTexture(const Stream& stream, const Shape& shape, const cudaChannelFormatDesc& format);

  const Shape& shape() const { return shape_; }
  cudaSurfaceObject_t surface() const { return surface_.handle; }
  cudaTextureObject_t texture() const { return texture_.handle; }

 private:
  template <auto destroy>
  struct Object {
    int ordinal;
    unsigned long long handle = 0;

    explicit Object(int gpu) : ordinal(gpu) {}
    Object(const Object&) = delete;
    Object& operator=(const Object&) = delete;
    ~Object() {
      const DeviceScope scope(ordinal, std::nothrow);
      if (handle != 0) destroy(handle);
    }
  };

  Shape shape_;
  Buffer array_;
  Object<cudaDestroySurfaceObject> surface_;
  Object<cudaDestroyTextureObject> texture_;
};

}  // namespace hst::gpu
