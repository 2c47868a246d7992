// The encoder of the device under test, against zlib.
#include <zlib.h>

#include <cstring>
#include <random>

#include "io/codecs/deflate_blocks.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/catch.hpp"

namespace hst {
namespace {

using namespace test;
using Data = std::vector<std::byte>;

std::vector<Data> streams_of(const BlockGrid& grid, const Data& planes, Index blocks_of_scratch) {
  const Index row_bytes = grid.columns * grid.sample_bytes, count = std::ssize(planes) / (grid.rows * row_bytes);
  std::vector<Data> streams;
  if (!is_gpu_run()) {
    for (Index plane = 0; plane < count; ++plane)
      for (Index block = 0; block < grid.count(); block += grid.across()) {
        const Range rows = grid.rows_of(block).shifted(plane * grid.rows);
        for (Data& stream :
             deflate_blocks(grid, block, std::span(planes).subspan(rows.begin * row_bytes, rows.size() * row_bytes)))
          streams.push_back(std::move(stream));
      }
    return streams;
  }
  const Index blocks = count * grid.count(), first = 3;
  const Buffer in = backend().upload(planes),
               scratch = backend().allocate(blocks_of_scratch * grid.scratch_bytes_a_block());
  const OnDevice<std::byte> out({1, 1, first + blocks * grid.most_stream_bytes()}, std::byte{0});
  const OnDevice<Index> table({1, 1, blocks + 1}, first);
  backend().deflate(
      {grid, in.as<std::byte>(), count, out.data(), table.data(), scratch.as<std::byte>(), scratch.bytes()});
  const Data all = out.values();
  const std::vector<Index> starts = table.values();
  for (Index block = 0; block < blocks; ++block) {
    REQUIRE(Range{1, grid.most_stream_bytes() + 1}.contains(starts[block + 1] - starts[block]));
    streams.emplace_back(all.begin() + starts[block], all.begin() + starts[block + 1]);
  }
  return streams;
}

// By the definition of the two forms.
Data block_of(const BlockGrid& grid, const Data& planes, Index number) {
  const Index size = grid.sample_bytes, top = number % grid.count() / grid.across() * grid.block_rows;
  const Index left = number % grid.across() * grid.block_columns, first_row = number / grid.count() * grid.rows;
  if (grid.form == BlockForm::strips)
    return {planes.begin() + (first_row + top) * grid.columns * size,
            planes.begin() + (first_row + std::min(top + grid.block_rows, grid.rows)) * grid.columns * size};
  Data block;
  for (Index byte = 0; byte < size; ++byte)
    for (Index row = top; row < top + grid.block_rows; ++row)
      for (Index column = left; column < left + grid.block_columns; ++column)
        block.push_back(row < grid.rows && column < grid.columns
                            ? planes[((first_row + row) * grid.columns + column) * size + byte]
                            : std::byte{0});
  return block;
}

// Gives how many times smaller the streams are.
double check_with_zlib(const BlockGrid& grid, const Data& planes, Index blocks_of_scratch = 5) {
  const std::vector<Data> streams = streams_of(grid, planes, blocks_of_scratch);
  REQUIRE(std::ssize(streams) == std::ssize(planes) / (grid.rows * grid.columns * grid.sample_bytes) * grid.count());
  double coded = 0;
  for (Index number = 0; number < std::ssize(streams); ++number) {
    CAPTURE(number);
    const Data want = block_of(grid, planes, number);
    Data got(want.size() + 1);
    uLongf size = got.size(), used = streams[number].size();
    REQUIRE(uncompress2(reinterpret_cast<Bytef*>(got.data()), &size,
                        reinterpret_cast<const Bytef*>(streams[number].data()), &used) == Z_OK);
    got.resize(size);
    REQUIRE(used == streams[number].size());
    REQUIRE((got == want));
    coded += static_cast<double>(used);
  }
  return static_cast<double>(planes.size()) / coded;
}

enum class Content { zeros, ones, noise, runs, few_words, halving_odds, nearly_noise };

Data bytes_with(Content content, Index count, std::mt19937& random) {
  Data bytes;
  while (std::ssize(bytes) < count) {
    const auto number = static_cast<std::uint32_t>(random());
    const auto add = [&](std::size_t times, std::uint32_t value) {
      bytes.insert(bytes.end(), times, static_cast<std::byte>(value));
    };
    if (content == Content::zeros || content == Content::ones) add(count, content == Content::ones ? 255 : 0);
    if (content == Content::noise) add(1, number);
    if (content == Content::runs) add(1 + number % (number >> 28 == 0 ? 600 : 6), number >> 8 & 3);
    for (int i = 0; i < 4 && content == Content::few_words; ++i) add(1, number % 60 * 0x85ebca6bU >> 8 * i);
    if (content == Content::halving_odds) add(1, __builtin_ctz(number | 1U << 31));
    if (content == Content::nearly_noise) add(1, number % 244);
  }
  bytes.resize(count);
  return bytes;
}

TEST_CASE("zlib inflates every block, of any size and content", "[write][device]") {
  const int seed = GENERATE(range(0, random_cases(84)));
  std::mt19937 random(seed);
  const auto side = [&] {
    return std::array<Index, 8>{1, 2, 3, 64, 255, 256, 257, random_between(random, 1, 600)}[random() % 8];
  };
  const BlockGrid grid(seed % 2 == 0 ? BlockForm::tiles : BlockForm::strips, side(), side(), Index{1} << seed / 2 % 3);
  CAPTURE(seed, grid.rows, grid.columns, grid.sample_bytes);
  const Index bytes = random_between(random, 1, 3) * grid.rows * grid.columns * grid.sample_bytes;
  check_with_zlib(grid, bytes_with(static_cast<Content>(seed % 7), bytes, random), random_between(random, 1, 7));
}

TEST_CASE("counts that would make a code longer than deflate allows", "[write][device]") {
  // Those of Fibonacci give the deepest tree, and values that take turns make no runs.
  Data common, rare;
  for (int value = 0, count = 1, next = 2; value < 18; ++value, count = std::exchange(next, count + next))
    (value % 2 == 0 ? rare : common)
        .insert((value % 2 == 0 ? rare : common).end(), count, static_cast<std::byte>(value));
  Data row;
  for (std::size_t i = 0; i < common.size(); ++i)
    row.insert(row.end(), {common[i], i < rare.size() ? rare[i] : std::byte{99}});
  CHECK(check_with_zlib({BlockForm::strips, 1, std::ssize(row), 1}, row) > 2);
}

TEST_CASE("the widest row is a strip", "[write][device]") {
  std::mt19937 random(1);
  CHECK(check_with_zlib({BlockForm::strips, 2, 131072, 4}, bytes_with(Content::few_words, mib, random)) > 2);
}

TEST_CASE("rounded noise shrinks nearly to its entropy, and zeros to nearly nothing", "[write][device]") {
  std::mt19937 random(2);
  std::normal_distribution<float> normal(0, 4);  // Rounded, it has 4.05 bits.
  std::vector<float> values(Index{512} * 512);
  for (float& value : values) value = (std::rint(normal(random)) + 0.0F) / 4096;
  Data bytes(values.size() * sizeof(float));
  std::memcpy(bytes.data(), values.data(), bytes.size());
  CHECK(check_with_zlib({BlockForm::tiles, 512, 512, 4}, bytes) > 5);
  CHECK(check_with_zlib({BlockForm::strips, 512, 512, 4}, bytes) > 3.5);
  for (const BlockForm form : {BlockForm::tiles, BlockForm::strips})
    CHECK(check_with_zlib({form, 512, 512, 4}, Data(bytes.size())) > 50);
}

}  // namespace
}  // namespace hst
