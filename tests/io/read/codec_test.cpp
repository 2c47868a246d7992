// The chunk decoders, against plain encoders that follow the formats' descriptions. HDF5's own filters are in
// storage_test.cpp.
#include <algorithm>
#include <random>

#include "hst/error.hpp"
#include "io/codecs/filters.hpp"
#include "tests/io/read/encoders.hpp"
#include "tests/support/catch.hpp"

namespace hst {
namespace {

using namespace test;

// Makes up an LZF stream and what it stands for.
std::pair<Data, Data> random_lzf(std::mt19937& random) {
  Data stream, plain;
  for (int run = 0; run < 60; ++run) {
    if (plain.empty() || random() % 2 == 0) {
      Data literals(1 + random() % 32, '\0');
      for (char& byte : literals) byte = static_cast<char>(random());
      stream += static_cast<char>(literals.size() - 1) + literals;
      plain += literals;
      continue;
    }
    const std::size_t length = 1 + random() % (run % 3 == 0 ? 262 : 20);
    const std::size_t back = random() % std::min<std::size_t>(plain.size(), run % 2 == 0 ? 8192 : 20);
    stream += static_cast<char>(std::min<std::size_t>(length, 7) << 5 | back >> 8);
    if (length >= 7) stream += static_cast<char>(length - 7);
    stream += static_cast<char>(back);
    for (std::size_t i = 0; i < length + 2; ++i) plain += plain[plain.size() - back - 1];
  }
  return {stream, plain};
}

Data decoded(const FilterPipeline& pipeline, const Data& stored, std::size_t bytes, std::uint32_t skipped = 0) {
  Scratch scratch;
  Data out(bytes, '?');
  decode_chunk(pipeline, skipped, std::as_bytes(std::span(stored)), std::as_writable_bytes(std::span(out)), scratch);
  return out;
}

Data decoded_part(const FilterPipeline& pipeline, const Data& stored, std::size_t bytes, Range wanted) {
  Scratch scratch;
  const ConstBytes out =
      decode_chunk(pipeline, 0, std::as_bytes(std::span(stored)), static_cast<Index>(bytes), wanted, scratch);
  return {reinterpret_cast<const char*>(out.data()) + wanted.begin, static_cast<std::size_t>(wanted.size())};
}

struct Case {
  ChunkFilter filter;
  Data stored, plain;
};

std::vector<Case> random_cases(std::mt19937& random) {
  const unsigned element_bytes = std::array{1U, 2U, 3U, 4U, 8U}[random() % 5], block = 8 * (1 + random() % 70);
  Data plain((1 + random() % 9000) * element_bytes, '\0');
  const unsigned levels = random() % 2 == 0 ? 3 : 256;
  for (char& byte : plain) byte = static_cast<char>(random() % levels);
  const auto [lzf_stream, lzf_plain] = random_lzf(random);
  const auto bitshuffle = [&](unsigned stated_block, unsigned codec) {
    const std::size_t elements = stated_block == 0 ? 8192 / element_bytes / 8 * 8 : stated_block;
    return Case{{ChunkFilter::bitshuffle, {0, 5, element_bytes, stated_block, codec}},
                with_bitshuffle(plain, element_bytes, elements, codec),
                plain};
  };
  return {{{ChunkFilter::lz4}, with_lz4_blocks(plain, block), plain},
          {{ChunkFilter::zstd}, with_zstd(plain), plain},
          {{ChunkFilter::blosc}, with_blosc(plain, element_bytes, static_cast<int>(random() % 3)), plain},
          {{ChunkFilter::lzf}, lzf_stream, lzf_plain},
          bitshuffle(0, 0),
          bitshuffle(block, 0),
          bitshuffle(0, 2),
          bitshuffle(block, 3)};
}

TEST_CASE("each codec gives back what was encoded, and refuses a chunk of another size", "[read]") {
  std::mt19937 random(1);
  for (int round = 0; round < 40; ++round)
    for (const auto& [filter, stored, plain] : random_cases(random)) {
      CAPTURE(round, filter.name(), filter.parameters, plain.size());
      REQUIRE(can_decode({filter}));
      REQUIRE((decoded({filter}, stored, plain.size()) == plain));
      const std::size_t first = random() % plain.size(), count = 1 + random() % (plain.size() - first);
      const Range wanted{static_cast<Index>(first), static_cast<Index>(first + count)};
      REQUIRE((decoded_part({filter}, stored, plain.size(), wanted) == plain.substr(first, count)));
      REQUIRE_THROWS_AS(decoded({filter}, stored, plain.size() + 24), Error);
      REQUIRE_THROWS_AS(decoded({filter}, stored.substr(0, random() % stored.size()), plain.size()), Error);
    }
}

TEST_CASE("a filter that the chunk's mask names is skipped", "[read]") {
  const FilterPipeline pipeline{{ChunkFilter::shuffle, {2}}, {ChunkFilter::zstd}};
  CHECK(decoded(pipeline, with_zstd("acebdfg"), 7, 0) == "abcdefg");
  CHECK(decoded(pipeline, with_zstd("abcdefg"), 7, 1) == "abcdefg");
  CHECK(decoded(pipeline, "acebdfg", 7, 2) == "abcdefg");
  CHECK(decoded(pipeline, "abcdefg", 7, 3) == "abcdefg");
}

TEST_CASE("Fletcher-32 keeps multiples of 65535 apart from 0, and finds a changed byte", "[read]") {
  const FilterPipeline pipeline{{ChunkFilter::fletcher32}};
  const Data ones(4000, '\xff'), zeros(4000, '\0');
  CHECK(decoded(pipeline, ones + Data(4, '\xff'), 4000) == ones);
  CHECK(decoded(pipeline, zeros + Data(4, '\0'), 4000) == zeros);
  // The words 0x0102 and 0x0300 sum to 0x0402, and their running sums to 0x0504.
  CHECK(decoded(pipeline, "\1\2\3\2\4\4\5", 3) == "\1\2\3");
  CHECK_THROWS_WITH(decoded(pipeline, "\1\2\4\2\4\4\5", 3), mentions("checksum"));
}

TEST_CASE("headers that make no sense are refused", "[read]") {
  const Data header = big_endian(64, 8);
  CHECK_THROWS_AS(decoded({{ChunkFilter::lz4}}, header + big_endian(0, 4), 64), Error);
  CHECK_THROWS_AS(decoded({{ChunkFilter::lz4}}, header + big_endian(64, 4) + big_endian(~0U, 4), 64), Error);
  CHECK_THROWS_AS(decoded({{ChunkFilter::bitshuffle, {0, 5, 0, 0, 2}}}, header + big_endian(64, 4), 64), Error);
  CHECK_THROWS_AS(decoded({{ChunkFilter::bitshuffle, {0, 5, 2, 0, 2}}}, header + big_endian(6, 4), 64), Error);
  CHECK_THROWS_AS(decoded({{ChunkFilter::lzf}}, "\x20\x05", 3), Error);  // It copies from before the start.
  CHECK_FALSE(can_decode({{307}}));
  CHECK_FALSE(can_decode({{ChunkFilter::zstd}, {ChunkFilter::deflate}}));
}

}  // namespace
}  // namespace hst
