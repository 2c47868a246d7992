#include "io/phantom/frame_stack.hpp"

#include <algorithm>
#include <numeric>

#include "hst/view.hpp"

namespace hst {
namespace {

constexpr Index batch_bytes = 256 * mib;

// The same rows of some frames.
struct FrameBlock {
  Range frames, rows;
};

std::vector<std::byte> compute(const PhantomScan& scan, const FrameCounts& counts, const FrameBlock& block) {
  const Index pixels = block.rows.size() * scan.info().columns, frame_bytes = pixels * bytes_of<std::uint16_t>;
  std::vector<std::byte> samples(block.frames.size() * frame_bytes);
  std::span<std::byte> rest = samples;
  const Index first_projection = counts.darks + counts.flats;

  const Range references = block.frames.within({0, first_projection});
  std::vector<float> values(references.empty() ? 0 : pixels);
  for (Index frame = references.begin; frame < references.end; ++frame, rest = rest.subspan(frame_bytes)) {
    const bool is_dark = frame < counts.darks;
    scan.read_reference(is_dark ? Reference::dark : Reference::flat, is_dark ? frame : frame - counts.darks, block.rows,
                        values);
    std::transform(values.begin(), values.end(), reinterpret_cast<std::uint16_t*>(rest.data()),
                   [](float value) { return static_cast<std::uint16_t>(value); });
  }
  std::vector<Index> projections(std::ssize(rest) / frame_bytes);
  std::iota(projections.begin(), projections.end(), std::max<Index>(block.frames.begin - first_projection, 0));
  scan.read(projections, block.rows, rest);
  return samples;
}

}  // namespace

h5::Handle StackWriter::write(const h5::Handle& parent, const char* name, const FrameCounts& counts) const {
  const Shape shape{counts.total(), scan.info().rows, scan.info().columns};
  const bool by_row = file.chunks == PhantomFile::Chunks::sinogram,
             is_chunked = file.chunks != PhantomFile::Chunks::none;
  const Shape block_shape{by_row ? shape.planes : 1, by_row ? 1 : shape.rows, shape.columns};
  const auto block_at = [&](Index number) {
    const Range one{number, number + 1};
    return by_row ? FrameBlock{{0, shape.planes}, one} : FrameBlock{one, {0, shape.rows}};
  };
  const auto sizes = [](const Shape& of) {
    return std::vector{narrow<hsize_t>(of.planes), narrow<hsize_t>(of.rows), narrow<hsize_t>(of.columns)};
  };

  const h5::Handle properties = h5.own(H5Pcreate(H5P_DATASET_CREATE)), type = h5.type(SampleType::uint16);
  const h5::Handle space = h5.space(sizes(shape)), block_space = h5.space(sizes(block_shape));
  if (is_chunked) h5.check(H5Pset_chunk(properties.get(), 3, sizes(block_shape).data()));
  declare_filter(h5, properties, file.compression);
  h5::Handle dataset =
      h5.own(H5Dcreate2(parent.get(), name, type.get(), space.get(), H5P_DEFAULT, properties.get(), H5P_DEFAULT));
  const auto store = [&](const FrameBlock& block, const std::vector<std::byte>& bytes) {
    const std::vector<hsize_t> start = sizes({block.frames.begin, block.rows.begin, 0});
    if (is_chunked)
      return h5.check(H5Dwrite_chunk(dataset.get(), H5P_DEFAULT, 0, start.data(), bytes.size(), bytes.data()));
    h5.check(
        H5Sselect_hyperslab(space.get(), H5S_SELECT_SET, start.data(), nullptr, sizes(block_shape).data(), nullptr));
    h5.check(H5Dwrite(dataset.get(), type.get(), block_space.get(), space.get(), H5P_DEFAULT, bytes.data()));
  };

  const Range all{0, by_row ? shape.rows : shape.planes};
  const Index batch_size =
      clamped<Index>(batch_bytes / (block_shape.size() * bytes_of<std::uint16_t>), 1, Index{4} * pool.size());
  std::vector<std::vector<std::byte>> batch(batch_size);
  for (Index number = 0; number * batch_size < all.end; ++number) {
    observer.throw_if_stopped();
    const Range blocks = all.piece(number, batch_size);
    pool.for_each(blocks.size(), [&](Index task, int) {
      batch[task] = encode_chunk(compute(scan, counts, block_at(blocks.begin + task)), file.compression);
    });
    for (Index task = 0; task < blocks.size(); ++task) store(block_at(blocks.begin + task), batch[task]);
    if (counts.projections > 0) observer.progress(counts.projections * blocks.end / all.end, counts.projections);
  }
  h5.check(H5Dflush(dataset.get()));
  return dataset;
}

}  // namespace hst
