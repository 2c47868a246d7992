#include "io/codecs/shuffle.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

namespace hst {
namespace {

// The width that every processor has, so nothing is chosen at run time.
constexpr Index lanes = 16;
using Vector = std::uint8_t __attribute__((vector_size(lanes)));
using Words = std::uint64_t __attribute__((vector_size(lanes)));

template <int count>
using Vectors = std::array<Vector, count>;

template <int count>
Vectors<count> load_rows(const std::byte* first, Index stride) {
  Vectors<count> rows;
#pragma GCC unroll 8
  for (int row = 0; row < count; ++row) std::memcpy(&rows[row], first + row * stride, lanes);
  return rows;
}

// Stores lane 0 of every row, then lane 1 and so on.
template <int count>
[[gnu::always_inline]] inline void store_interleaved(Vectors<count> rows, std::byte* out) {
#pragma GCC unroll 3
  for (int done = 1; done < count; done *= 2) {
    const Vectors<count> before = rows;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count / 2; ++i) {
      const Vector a = before[i], b = before[i + count / 2];
      rows[2 * i] = __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
      rows[2 * i + 1] = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
    }
  }
#pragma GCC unroll 8
  for (int row = 0; row < count; ++row) std::memcpy(out + row * lanes, &rows[row], lanes);
}

// Returns the number of elements done.
template <int element_bytes>
Index interleave_whole_vectors(const std::byte* in, Index elements, std::byte* out) {
  Index done = 0;
  for (; done + lanes <= elements; done += lanes)
    store_interleaved<element_bytes>(load_rows<element_bytes>(in + done, elements), out + done * element_bytes);
  return done;
}

// In every lane, the eight rows are a matrix of 8 x 8 bits. Swapping blocks of 1, 2 and 4 bits transposes it.
[[gnu::always_inline]] inline Vectors<8> transpose_bits(Vectors<8> rows) {
  constexpr std::uint64_t masks[] = {0x5555555555555555U, 0x3333333333333333U, 0x0f0f0f0f0f0f0f0fU};
#pragma GCC unroll 3
  for (int level = 0; level < 3; ++level) {
    const int distance = 1 << level;
#pragma GCC unroll 8
    for (int row = 0; row < 8; ++row) {
      if ((row & distance) != 0) continue;
      const auto low = reinterpret_cast<Words>(rows[row]), high = reinterpret_cast<Words>(rows[row + distance]);
      const Words difference = ((low >> distance) ^ high) & masks[level];
      rows[row] = reinterpret_cast<Vector>(low ^ (difference << distance));
      rows[row + distance] = reinterpret_cast<Vector>(high ^ difference);
    }
  }
  return rows;
}

// Turns eight rows, one for each bit, into 8 * `row_bytes` bytes.
void gather_bits(const std::byte* in, Index row_bytes, std::byte* out) {
  Index done = 0;
  for (; done + lanes <= row_bytes; done += lanes)
    store_interleaved<8>(transpose_bits(load_rows<8>(in + done, row_bytes)), out + 8 * done);
  if (done == row_bytes) return;
  std::byte padded[8 * lanes] = {};
  for (int row = 0; row < 8; ++row) std::memcpy(padded + row * lanes, in + row * row_bytes + done, row_bytes - done);
  store_interleaved<8>(transpose_bits(load_rows<8>(padded, lanes)), padded);
  std::memcpy(out + 8 * done, padded, 8 * (row_bytes - done));
}

}  // namespace

void unshuffle_bytes(ConstBytes in, Index element_bytes, Bytes out) {
  const Index elements = std::ssize(in) / element_bytes;
  Index done = 0;
  if (element_bytes == 1) done = interleave_whole_vectors<1>(in.data(), elements, out.data());
  if (element_bytes == 2) done = interleave_whole_vectors<2>(in.data(), elements, out.data());
  if (element_bytes == 4) done = interleave_whole_vectors<4>(in.data(), elements, out.data());
  if (element_bytes == 8) done = interleave_whole_vectors<8>(in.data(), elements, out.data());
  for (Index element = done; element < elements; ++element)
    for (Index byte = 0; byte < element_bytes; ++byte)
      out[element * element_bytes + byte] = in[byte * elements + element];
  std::copy(in.begin() + elements * element_bytes, in.end(), out.begin() + elements * element_bytes);
}

void unshuffle_bits(ConstBytes in, Index element_bytes, Bytes out, GrowingBuffer& spare) {
  const Index elements = std::ssize(in) / element_bytes;
  const Bytes planes = element_bytes == 1 ? out : spare.get(std::ssize(in));
  for (Index byte = 0; byte < element_bytes; ++byte)
    gather_bits(in.data() + byte * elements, elements / 8, planes.data() + byte * elements);
  if (element_bytes > 1) unshuffle_bytes(planes, element_bytes, out);
}

}  // namespace hst
