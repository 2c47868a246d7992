// A GPU's deflate encoder and LZ4 decoder, in bytes of samples a second. The error is the share of wrong bytes.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "filters/stages/quantize.hpp"
#include "io/codecs/block_layout.hpp"
#include "io/codecs/decoding.hpp"
#include "io/codecs/deflate_blocks.hpp"
#include "io/phantom/encode_chunk.hpp"
#include "tools/bench/benchmark.hpp"

namespace hst::bench {
namespace {

void record_bytes(Bench& bench, const std::string& name, double seconds, Index bytes, ConstBytes got, ConstBytes want) {
  const double wrong =
      std::transform_reduce(got.begin(), got.end(), want.begin(), 0.0, std::plus(), std::not_equal_to());
  bench.record({name, seconds, static_cast<double>(bytes) / seconds / 1e9, "GB/s",
                wrong / static_cast<double>(got.size()), "copy", bench.copy_bytes_a_second() / 2e9});
}

// Of floats with 33 values, as noise has once it is rounded.
void encoder(Bench& bench, const std::string& name, BlockForm form) {
  if (!bench.wants(name)) return;
  Backend& backend = bench.backend();
  const Shape shape = bench.quick() ? Shape{2, 300, 300} : Shape{64, 2048, 2048};
  const Buffer values = device_noise(backend, shape.size());
  backend.map({Round<float>{values.view<float>(shape), 1.0F / 16}});
  const BlockGrid grid(form, shape.rows, shape.columns, bytes_of<float>);
  const Index blocks = shape.planes * grid.count();
  const Buffer streams = backend.allocate(blocks * grid.most_stream_bytes()), scratch = backend.allocate(256 * mib);
  const Buffer starts = backend.upload(std::vector<Index>(blocks + 1));
  const double seconds = bench.seconds([&] {
    backend.deflate({grid, values.as<std::byte>(), shape.planes, streams.as<std::byte>(), starts.as<Index>(),
                     scratch.as<std::byte>(), scratch.bytes()});
  });

  const Index plane_bytes = values.bytes() / shape.planes;
  const std::vector<Index> last = backend.download(starts.as<Index>() + blocks - grid.count(), grid.count() + 1);
  std::vector<std::byte> got(plane_bytes);
  Scratch room;
  for (Index block = 0; block < grid.count(); ++block)
    inflate_block(grid, block, backend.download(streams.as<std::byte>() + last[block], last[block + 1] - last[block]),
                  {0, shape.rows}, got, room);
  record_bytes(bench, name, seconds, values.bytes(), got,
               backend.download(values.as<std::byte>() + values.bytes() - plane_bytes, plane_bytes));
}

// Of one frame of noisy counts, many times over.
void decoder(Bench& bench) {
  if (!bench.wants("codec/bitshuffle-lz4")) return;
  Backend& backend = bench.backend();
  const Index frames = bench.quick() ? 2 : 64, pixels = bench.quick() ? 9000 : 4 * mib, frame_bytes = 2 * pixels;
  std::vector<std::byte> frame(frame_bytes);
  for (Index i = 0; i < pixels; ++i) {
    const auto count = static_cast<std::uint16_t>(static_cast<float>(8000 + i % 2048) + 150 * noise_at(i));
    std::memcpy(&frame[2 * i], &count, sizeof count);
  }
  const std::vector<std::byte> chunk = encode_chunk(frame, Compression::bitshuffle_lz4);
  const BlockLayout layout({ChunkFilter::bitshuffle, {0, 4, 2, 0, 2}}, chunk, frame_bytes);
  const Buffer coded = backend.upload(chunk), out = backend.allocate(frames * frame_bytes);
  std::vector<CodedBlock> blocks;
  for (Index first = 0; first < out.bytes(); first += frame_bytes) {
    decoding::Cursor cursor{std::span(chunk).subspan(layout.header_bytes())};
    for (Index number = 0; !cursor.rest.empty(); ++number) {
      const ConstBytes bytes = cursor.take(cursor.big_endian(BlockLayout::size_bytes));
      CodedBlock& block = blocks.emplace_back(layout.for_device(number, bytes));
      block.to = out.as<std::byte>() + first + layout.bytes_of(number).begin;
      block.wanted = block.bytes;
      block.start = narrow<std::int32_t>(bytes.data() - chunk.data());
      block.coded_bytes = narrow<std::int32_t>(std::ssize(bytes));
    }
  }
  const Buffer list = backend.upload(blocks), flag = backend.allocate(4);
  const double seconds = bench.seconds([&] {
    backend.decode_blocks({coded.as<std::byte>(), list.as<CodedBlock>(), std::ssize(blocks), layout.block_bytes(),
                           flag.as<std::int32_t>()});
  });
  record_bytes(bench, "codec/bitshuffle-lz4", seconds, out.bytes(),
               backend.download(out.as<std::byte>() + out.bytes() - frame_bytes, frame_bytes), frame);
}

void codec_benchmarks(Bench& bench) {
  if (!bench.on_gpu()) return;
  encoder(bench, "codec/deflate/tiles", BlockForm::tiles);
  encoder(bench, "codec/deflate/strips", BlockForm::strips);
  decoder(bench);
}

const Suite codec_suite(codec_benchmarks);

}  // namespace
}  // namespace hst::bench
