// Any stored bytes, under any filters, fill a chunk or are refused.
#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cstdlib>

#include "hst/error.hpp"
#include "io/codecs/filters.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using hst::ChunkFilter;
  FuzzedDataProvider input(data, size);
  hst::FilterPipeline pipeline(input.ConsumeIntegralInRange(1, 3));
  for (ChunkFilter& filter : pipeline) {
    filter.id =
        input.PickValueInArray({ChunkFilter::deflate, ChunkFilter::shuffle, ChunkFilter::fletcher32, ChunkFilter::lzf,
                                ChunkFilter::blosc, ChunkFilter::lz4, ChunkFilter::bitshuffle, ChunkFilter::zstd});
    filter.parameters.resize(input.ConsumeIntegralInRange(0, 5));
    for (unsigned& parameter : filter.parameters)
      parameter = input.ConsumeBool() ? input.ConsumeIntegral<unsigned>() : input.ConsumeIntegralInRange(0, 16);
  }
  if (!hst::can_decode(pipeline)) return 0;
  const auto skipped = input.ConsumeIntegralInRange<std::uint32_t>(0, 7);
  const auto bytes = input.ConsumeIntegralInRange<std::size_t>(1, 4096);
  const std::vector<std::byte> stored = input.ConsumeRemainingBytes<std::byte>();

  // A byte that is left unwritten differs between the two.
  std::vector<std::byte> first(bytes, std::byte{0}), second(bytes, std::byte{255});
  hst::Scratch scratch;
  try {
    hst::decode_chunk(pipeline, skipped, stored, first, scratch);
  } catch (const hst::Error&) {
    return 0;
  }
  const hst::Bytes in_scratch = scratch.stored.get(std::ssize(stored));
  std::copy(stored.begin(), stored.end(), in_scratch.begin());
  hst::decode_chunk(pipeline, skipped, in_scratch, second, scratch);
  if (first != second) std::abort();
  const std::size_t half = bytes / 2;
  const hst::ConstBytes part = hst::decode_chunk(pipeline, skipped, stored, std::ssize(first),
                                                 {static_cast<hst::Index>(half), std::ssize(first)}, scratch);
  if (!std::ranges::equal(part.subspan(half), std::span(first).subspan(half))) std::abort();
  return 0;
}
