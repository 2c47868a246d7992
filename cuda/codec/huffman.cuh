// Deflate's Huffman codes, made by the threads of a block together, and the header that states them (RFC 1951).
#pragma once

#include <cstdint>

namespace hst::gpu {

inline constexpr int end_of_block = 256, length_symbols = 286, distance_symbols = 30, longest_code = 15;

// Bits in the order in which they are written: the lowest first.
struct Bits {
  unsigned value;
  int count;

  __device__ static Bits of_code(unsigned code, int length) { return {__brev(code) >> (32 - length), length}; }
};

// A symbol, and the bits that follow its code.
struct Token {
  int symbol;
  Bits extra;

  // From 3 to 257 bytes.
  __device__ static Token of_length(int length) { return in_octaves(length - 3, 2, end_of_block + 1); }
  __device__ static Token of_distance(int distance) { return in_octaves(distance - 1, 1, length_symbols); }

 private:
  // After the first few values, each octave has 2^`fine` symbols.
  __device__ static Token in_octaves(int value, int fine, int first) {
    const int extra = max(31 - __clz(value | 1) - fine, 0);
    return {first + (extra << fine) + (value >> extra), {static_cast<unsigned>(value) & ((1U << extra) - 1), extra}};
  }
};

// In shared memory. The distance symbols follow those of the literals and lengths.
struct HuffmanCodes {
  static constexpr int symbols = length_symbols + distance_symbols;

  unsigned counts[symbols];
  std::uint16_t codes[symbols];
  std::uint8_t lengths[symbols];

  __device__ Bits operator[](int symbol) const { return {codes[symbol], lengths[symbol]}; }

  // From the counts of the symbols from `first` on, of which two at least are used. All threads call it.
  __device__ void build(int first, int count) {
    if (threadIdx.x == 0) used_ = 0;
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += blockDim.x) {
      lengths[first + i] = 0;
      if (counts[first + i] > 0) keys_[atomicAdd(&used_, 1)] = counts[first + i] << symbol_bits | (first + i);
    }
    __syncthreads();
    const int used = used_;
    for (int i = threadIdx.x; i < used; i += blockDim.x) {
      int rank = 0;
      for (int other = 0; other < used; ++other) rank += keys_[other] < keys_[i];
      sorted_[rank] = keys_[i];
    }
    __syncthreads();
    // Taking rare symbols for less rare makes the tree flatter.
    bool is_too_deep = true;
    for (unsigned least_count = 1; is_too_deep; least_count *= 2) {
      if (threadIdx.x == 0) join_rarest(used, least_count);
      __syncthreads();
      int deepest = 0;
      for (int i = threadIdx.x; i < used; i += blockDim.x) {
        int depth = 0;
        for (int node = i; node < 2 * used - 2; node = parents_[node]) ++depth;
        lengths[sorted_[i] & symbol_mask] = depth;
        keys_[i] = depth << symbol_bits | (sorted_[i] & symbol_mask);
        deepest = max(deepest, depth);
      }
      is_too_deep = __syncthreads_or(deepest > longest_code);
    }
    // Codes share out an interval, in the order of their lengths and then of their symbols.
    for (int i = threadIdx.x; i < used; i += blockDim.x) {
      const unsigned key = keys_[i], length = key >> symbol_bits;
      unsigned before = 0;
      for (int other = 0; other < used; ++other)
        if (keys_[other] < key) before += 1U << longest_code >> (keys_[other] >> symbol_bits);
      codes[key & symbol_mask] = Bits::of_code(before >> (longest_code - length), length).value;
    }
    __syncthreads();
  }

  // What comes before the lengths in a block's header. Their own code is always the same: 4 bits for 0 to 12, and 5
  // for the rest.
  template <class Put>
  __device__ static void put_heading(const Put& put) {
    put(Bits{2 << 1 | (length_symbols - 257) << 3 | (distance_symbols - 1) << 8 | (19 - 4) << 13, 17});
    constexpr int order[] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
#pragma unroll
    for (const int symbol : order) put(Bits{symbol < 13 ? 4U : 5U, 3});
  }

  // The lengths of some symbols, with runs of zeros shortened.
  template <class Put>
  __device__ void put_lengths(int first, int end, const Put& put) const {
    const auto put_symbol = [&](int symbol) {
      put(symbol < 13 ? Bits::of_code(symbol, 4) : Bits::of_code(symbol + 13, 5));
    };
    while (first < end) {
      unsigned zeros = 0;
      while (first + static_cast<int>(zeros) < end && lengths[first + zeros] == 0) ++zeros;
      if (zeros < 3) {
        put_symbol(lengths[first++]);
        continue;
      }
      put_symbol(zeros < 11 ? 17 : 18);
      put(zeros < 11 ? Bits{zeros - 3, 3} : Bits{zeros - 11, 7});
      first += zeros;
    }
  }

 private:
  static constexpr unsigned symbol_bits = 9, symbol_mask = (1 << symbol_bits) - 1;

  // The leaves are the nodes below `used`. Joined nodes come out in ascending order, so two queues need no heap.
  __device__ void join_rarest(int used, unsigned least_count) {
    unsigned* weights = keys_;
    for (int leaf = 0, waiting = 0, joined = 0; joined < used - 1; ++joined) {
      unsigned sum = 0;
      for (int child = 0; child < 2; ++child) {
        const unsigned of_leaf = leaf < used ? max(sorted_[leaf] >> symbol_bits, least_count) : ~0U;
        const unsigned of_joined = waiting < joined ? weights[waiting] : ~0U;
        parents_[of_leaf <= of_joined ? leaf++ : used + waiting++] = used + joined;
        sum += min(of_leaf, of_joined);
      }
      weights[joined] = sum;
    }
  }

  unsigned keys_[length_symbols], sorted_[length_symbols];
  std::uint16_t parents_[2 * length_symbols];
  int used_;
};

}  // namespace hst::gpu
