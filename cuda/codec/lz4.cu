// Decodes LZ4 blocks and undoes their bit shuffle, with a warp for each. It takes only what keeps every rule of the
// format, so that it never accepts a block that the host's library would refuse.
#include "cuda/runtime/operations.hpp"
#include "filters/codec/coded_block.hpp"

namespace hst::gpu {
namespace {

constexpr int most_warps = 4;

// All lanes follow the same sequences, and share their copying.
__device__ bool decode_lz4(const std::uint8_t* in, int in_bytes, std::uint8_t* out, int out_bytes) {
  constexpr int least_match = 4, last_literals = 5, last_match_starts = 12;
  const int lane = threadIdx.x;
  int read = 0, written = 0;
  // A length that runs past the input is too long for the checks after it.
  const auto length_from = [&](int nibble) {
    int length = nibble;
    for (int more = nibble == 15 ? 255 : 0; more == 255; length += more) {
      if (read >= in_bytes || length > out_bytes) return out_bytes + 1;
      more = __ldg(in + read++);
    }
    return length;
  };
  while (read < in_bytes) {
    const int token = __ldg(in + read++), literals = length_from(token >> 4);
    if (literals > in_bytes - read || literals > out_bytes - written) return false;
#pragma unroll 4
    for (int i = lane; i < literals; i += 32) out[written + i] = __ldg(in + read + i);
    read += literals;
    written += literals;
    if (written > out_bytes - last_match_starts || read > in_bytes - 3 - last_literals)
      return read == in_bytes && written == out_bytes;

    const int distance = __ldg(in + read) | __ldg(in + read + 1) << 8;
    read += 2;
    const int length = length_from(token & 15) + least_match;
    if (distance == 0 || distance > written || length > out_bytes - last_literals - written) return false;
    __syncwarp();
    const std::uint8_t* from = out + written - distance;
    for (int i = lane; i < length; i += 32) out[written + i] = from[distance >= length ? i : i % distance];
    written += length;
  }
  return false;
}

// Bytes k of eight neighbouring elements are a matrix of 8 x 8 bits, which is stored transposed.
__device__ void unshuffle(const std::uint8_t* bits, const CodedBlock& block) {
  const int size = block.shuffled_bytes, row_bytes = block.bytes / size / 8;
  auto* const to = reinterpret_cast<std::uint8_t*>(block.to);
  const int first = block.skipped / (8 * size) * size, end = ceil_div(block.skipped + block.wanted, 8 * size) * size;
  for (int matrix = first + threadIdx.x; matrix < end; matrix += 32) {
    const int eight = matrix / size, k = matrix - eight * size;
    unsigned long long word = 0;
#pragma unroll
    for (int bit = 0; bit < 8; ++bit)
      word |= static_cast<unsigned long long>(bits[(8 * k + bit) * row_bytes + eight]) << 8 * bit;
    const auto swap = [&](int distance, unsigned long long mask) {
      const unsigned long long difference = (word ^ word >> distance) & mask;
      word ^= difference ^ difference << distance;
    };
    swap(7, 0x00aa00aa00aa00aaULL);
    swap(14, 0x0000cccc0000ccccULL);
    swap(28, 0x00000000f0f0f0f0ULL);
#pragma unroll
    for (int i = 0; i < 8; ++i)
      if (const int at = (8 * eight + i) * size + k - block.skipped; at >= 0 && at < block.wanted)
        to[at] = word >> 8 * i;
  }
}

__global__ __launch_bounds__(32 * most_warps) void decode_kernel(const __grid_constant__ DecodeJob job) {
  extern __shared__ std::uint8_t rooms[];
  const int number = blockIdx.x * blockDim.y + threadIdx.y;
  if (number >= job.count) return;
  const CodedBlock block = job.blocks[number];
  const std::uint8_t* decoded = reinterpret_cast<const std::uint8_t*>(job.coded) + block.start;
  bool is_sound = block.coded_bytes == block.bytes;
  if (block.is_lz4) {
    std::uint8_t* room = rooms + threadIdx.y * job.largest_bytes;
    is_sound = decode_lz4(decoded, block.coded_bytes, room, block.bytes);
    decoded = room;
    __syncwarp();
  }
  if (!is_sound) {
    *job.is_broken = 1;
  } else if (block.shuffled_bytes > 0) {
    unshuffle(decoded, block);
  } else {
    for (int i = threadIdx.x; i < block.wanted; i += 32) block.to[i] = std::byte{decoded[block.skipped + i]};
  }
}

}  // namespace

void decode_blocks(Stream& stream, const DecodeJob& job) {
  if (job.count == 0) return;
  if (job.largest_bytes < 1 || job.largest_bytes > largest_device_block)
    throw Error("internal error: the decoder has no room for a block");
  const int warps = std::min<Index>(largest_device_block / job.largest_bytes, most_warps);
  decode_kernel<<<ceil_div(job.count, warps), dim3(32, warps), warps * job.largest_bytes, stream.get()>>>(job);
  HST_LAUNCHED("the LZ4 decoder");
}

}  // namespace hst::gpu
