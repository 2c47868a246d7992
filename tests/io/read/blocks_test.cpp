// Some rows of LZ4 and bitshuffle chunks, decoded on the device under test.
#include <optional>
#include <random>

#include "engine/pipeline/device_decoder.hpp"
#include "filters/base/ranges.hpp"
#include "io/codecs/filters.hpp"
#include "io/hdf5/node.hpp"
#include "io/read/storage/open_dataset.hpp"
#include "tests/io/read/encoders.hpp"
#include "tests/io/read/fixtures.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/folders.hpp"

namespace hst {
namespace {

using namespace test;

// A dataset of one chunk.
struct Chunk {
  Shape shape;
  Index sample_bytes = 0;
  ChunkFilter filter;
  Data plain, stored;

  explicit Chunk(std::mt19937& random)
      : shape{random_between(random, 1, 3), random_between(random, 20, 90), random_between(random, 100, 333)},
        sample_bytes(Index{1} << random() % 4),
        plain(shape.size() * sample_bytes, '\0') {
    // Runs, repeats from near and far, and noise.
    for (std::size_t at = 0; at < plain.size();) {
      const std::size_t length = 1 + random() % (random() % 8 == 0 ? 2000 : 24),
                        back = random() % 2 == 0 ? random() % 9 : random() % 900;
      const unsigned levels = random() % 2 == 0 ? 4 : 256;
      for (const std::size_t end = std::min(at + length, plain.size()); at < end; ++at)
        plain[at] = back > 0 && back <= at ? plain[at - back] : static_cast<char>(random() % levels);
    }
    const Index most = std::min(shape.rows * shape.columns, largest_device_block / sample_bytes);
    const auto block = static_cast<unsigned>(8 * random_between(random, 1, random() % 2 == 0 ? 40 : most / 8));
    const unsigned codec = random() % 4 == 0 ? 0 : 2;
    const bool is_shuffled = random() % 3 != 0;
    filter = is_shuffled
                 ? ChunkFilter{ChunkFilter::bitshuffle, {0, 5, static_cast<unsigned>(sample_bytes), block, codec}}
                 : ChunkFilter{ChunkFilter::lz4};
    stored = is_shuffled ? with_bitshuffle(plain, sample_bytes, block, codec) : with_lz4_blocks(plain, block - 3);
  }

  StackPtr open(const std::string& path) const {
    {
      const h5::Lock lock;
      const h5::Handle file = own(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
      const h5::Handle layout = own(H5Pcreate(H5P_DATASET_CREATE));
      ok(H5Pset_chunk(layout.get(), 3, dimensions_of(shape).data()));
      // A plug-in that is installed would put parameters of its own in front.
      ok(H5PLset_loading_state(0));
      ok(H5Pset_filter(layout.get(), filter.id, H5Z_FLAG_OPTIONAL, filter.parameters.size(), filter.parameters.data()));
      const hid_t type = sample_bytes == 1   ? H5T_NATIVE_UINT8
                         : sample_bytes == 2 ? H5T_NATIVE_UINT16
                         : sample_bytes == 4 ? H5T_NATIVE_UINT32
                                             : H5T_NATIVE_UINT64;
      const h5::Handle data = own(H5Dcreate2(file.get(), "data", type, space_of(dimensions_of(shape)).get(),
                                             H5P_DEFAULT, layout.get(), H5P_DEFAULT));
      ok(H5Dwrite_chunk(data.get(), H5P_DEFAULT, 0, Dimensions(3).data(), stored.size(), stored.data()));
      ok(H5PLset_loading_state(H5PL_ALL_PLUGIN));
    }
    return open_dataset(h5::Node::open(path).at("data"));
  }

  Index row_bytes() const { return shape.columns * sample_bytes; }
  Selection selection(Range rows) const {
    return {{{0, shape.planes, 0}}, {{rows.begin, rows.size(), 0}}, {0, shape.columns}};
  }

  // Empty if the host refuses them.
  std::optional<Data> on_host(const Stack& stack, Range rows) const {
    Data out(shape.planes * rows.size() * row_bytes(), '?');
    Scratch scratch;
    try {
      stack.read(selection(rows), {reinterpret_cast<std::byte*>(out.data()), rows.size() * row_bytes(), row_bytes()},
                 scratch);
    } catch (const Error& error) {
      REQUIRE_THAT(error.what(), mentions("is damaged"));
      return std::nullopt;
    }
    return out;
  }

  // Likewise. The buffers are just large enough, so that a sanitizer sees any step outside.
  std::optional<Data> on_device(const Stack& stack, Range rows) const {
    if (!is_gpu_run()) return on_host(stack, rows);
    const OnDevice<char> out({shape.planes, rows.size(), row_bytes()}, '?');
    const Buffer staging = backend().allocate_staging(DeviceDecoder::least_bytes),
                 room = backend().allocate(staging.bytes());
    DeviceDecoder decoder(backend(), staging.as<std::byte>(), room.as<std::byte>(), staging.bytes());
    Scratch scratch;
    try {
      const Target target{reinterpret_cast<std::byte*>(out.data()), rows.size() * row_bytes(), row_bytes()};
      if (!stack.read_coded(selection(rows), target, scratch, decoder) || !decoder.finish()) return std::nullopt;
    } catch (const Error&) {
      return std::nullopt;
    }
    const std::vector<char> bytes = out.values();
    return Data(bytes.begin(), bytes.end());
  }

  Range some_rows(std::mt19937& random) const {
    const Index first = random_between(random, 0, shape.rows - 1);
    return {first, random_between(random, first + 1, shape.rows)};
  }
};

TEST_CASE("any rows of a chunk are decoded from their blocks alone", "[read][device]") {
  std::mt19937 random(GENERATE(range(0, random_cases(40))));
  const Chunk chunk(random);
  const ScratchFolder folder;
  const StackPtr stack = chunk.open(folder / "a.h5");
  CAPTURE(chunk.filter.name(), chunk.filter.parameters, chunk.shape.columns);
  CHECK(stack->info().decodes_rows_apart);
  for (const Range rows :
       {chunk.some_rows(random), chunk.some_rows(random), Range{0, chunk.shape.rows}, chunk.some_rows(random)}) {
    Data want;
    for (Index plane = 0; plane < chunk.shape.planes; ++plane)
      want += chunk.plain.substr((plane * chunk.shape.rows + rows.begin) * chunk.row_bytes(),
                                 rows.size() * chunk.row_bytes());
    CAPTURE(rows.begin, rows.end);
    CHECK((chunk.on_device(*stack, rows) == want));
  }
}

TEST_CASE("the device takes no damaged chunk that the host refuses, and agrees on the others", "[read][device]") {
  std::mt19937 random(GENERATE(range(0, random_cases(12))));
  const Chunk sound(random);
  const ScratchFolder folder;
  Index refused = 0;
  for (int trial = 0; trial < 25; ++trial) {
    Chunk chunk = sound;
    if (trial == 0) chunk.stored.resize(chunk.stored.size() / 2);
    for (int change = 0; change <= trial % 5 * trial; ++change)
      chunk.stored[random() % chunk.stored.size()] =
          static_cast<char>(std::array{random(), random() * 0, random() | 255}[trial % 3]);
    const StackPtr stack = chunk.open(folder / concat(trial, ".h5"));
    const Range rows{0, chunk.shape.rows};
    const std::optional<Data> device = chunk.on_device(*stack, rows), host = chunk.on_host(*stack, rows);
    CAPTURE(trial, chunk.filter.name());
    CHECK((!device || device == host));
    refused += host ? 0 : 1;
  }
  CHECK(refused > 0);
}

}  // namespace
}  // namespace hst
