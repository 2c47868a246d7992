#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "hst/index.hpp"

struct libdeflate_decompressor;
struct ZSTD_DCtx_s;

namespace hst {

using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;

// Memory that only grows, and is never cleared.
class GrowingBuffer {
 public:
  // Earlier contents are lost.
  Bytes get(Index bytes) {
    if (bytes > capacity_) {
      data_.reset();
      capacity_ = 0;
      data_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
      capacity_ = bytes;
    }
    return {data_.get(), static_cast<std::size_t>(bytes)};
  }

 private:
  std::unique_ptr<std::byte[]> data_;
  Index capacity_ = 0;
};

// What a reading thread keeps from one chunk to the next.
struct Scratch {
  GrowingBuffer stored, decoded, block, block_planes;
  std::shared_ptr<libdeflate_decompressor> deflate;
  std::shared_ptr<ZSTD_DCtx_s> zstd;
};

}  // namespace hst
