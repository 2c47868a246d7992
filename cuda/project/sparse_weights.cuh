// Linear interpolation as the sparse operand of wgmma, from places in fixed point.
#pragma once

namespace hst::gpu {

// Places have this many bits after the point, so that the first 11 of them end at a byte.
inline constexpr int fraction_bits = 19;

__device__ inline unsigned fixed(double samples) { return __double2uint_rn(samples * (1 << fraction_bits)); }

// Shifts of 64 or more, and so all below 0, give 0.
__device__ inline unsigned upper_word_shifted(unsigned word, unsigned shift) {
  unsigned upper;
  asm("{ .reg .b64 wide; .reg .b32 lower; mov.b64 wide, {%1, 0}; shl.b64 wide, wide, %2; mov.b64 {lower, %0}, wide; }"
      : "=r"(upper)
      : "r"(word), "r"(shift));
  return upper;
}

// Two neighbouring weights in the 2:4 form, which keeps two of every four samples. The first is for the sample that
// `place` is in.
struct SparseWeights {
  static constexpr double to_unit_sum = 0x1p24 / 2047;

  unsigned pair;   // As halves, whose first bit patterns are evenly spaced: they add up to 2047 * 2^-24.
  unsigned slots;  // The kept samples before the pair.

  __device__ explicit SparseWeights(unsigned place)
      : slots((place >> (fraction_bits + 2)) + ((place + (1 << fraction_bits)) >> (fraction_bits + 2))) {
    asm("lop3.b32 %0, %1, 0xffff, 0x07ff07ff, 0x28;" : "=r"(pair) : "r"(__byte_perm(place, 0, 0x2121)));  // (a ^ b) & c
  }

  // The two kept samples of the four that start at 4 * `group`.
  __device__ unsigned of_group(unsigned group) const { return upper_word_shifted(pair, 16 * slots + 32 * (1 - group)); }

  // Which are kept, for a thread's two rows. Every four samples of a row keep the same: 0 and 1, 1 and 2, 2 and 3, or,
  // for a pair that straddles two fours, 0 and 3.
  __device__ static unsigned kept(unsigned place, unsigned other) {
    const unsigned phases = __byte_perm(place, other, 0x62) >> (fraction_bits - 16) & 0x0303;
    unsigned nibbles;
    asm("prmt.b32 %0, 0xccee9944, 0, %1;" : "=r"(nibbles) : "r"(phases * 0x11));
    return nibbles;
  }
};

}  // namespace hst::gpu
