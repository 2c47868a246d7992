// Undoes the reorderings that make samples compress well. Input and output have the same size and do not overlap.
#pragma once

#include "io/codecs/scratch.hpp"

namespace hst {

// `in` has byte 0 of every element, then byte 1 and so on, then any bytes that make no whole element.
void unshuffle_bytes(ConstBytes in, Index element_bytes, Bytes out);

// `in` has bit 0 of every element, then bit 1 and so on. The number of elements is a multiple of 8.
void unshuffle_bits(ConstBytes in, Index element_bytes, Bytes out, GrowingBuffer& spare);

}  // namespace hst
