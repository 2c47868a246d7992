// The blocks of a chunk that HDF5's LZ4 or bitshuffle filter made, on their way to a device that decodes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "hst/index.hpp"

namespace hst {

// A warp decodes a block in shared memory. One warp for a whole frame would be far slower than a thread of the host.
inline constexpr Index largest_device_block = 32 * kib;

struct CodedBlock {
  std::byte* to = nullptr;                  // For the bytes wanted.
  std::int32_t bytes = 0;                   // When it is decoded.
  std::int32_t skipped = 0, wanted = 0;     // Of those.
  std::int32_t shuffled_bytes = 0;          // Of an element, if their bits are shuffled; else 0.
  std::int32_t start = 0, coded_bytes = 0;  // In a job's `coded`.
  bool is_lz4 = true;                       // Else it is stored as it is.
};

// What a source gives its blocks to.
class BlockDecoder {
 public:
  virtual ~BlockDecoder() = default;
  // It fills in where the coded bytes are.
  virtual void add(std::span<const std::byte> coded, CodedBlock block) = 0;
};

// All is in the device's memory.
struct DecodeJob {
  const std::byte* coded = nullptr;
  const CodedBlock* blocks = nullptr;
  Index count = 0, largest_bytes = 0;
  std::int32_t* is_broken = nullptr;  // Set to 1 if a block breaks the format; what it was to fill is then left out.
};

}  // namespace hst
