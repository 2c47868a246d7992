// Datasets whose samples lie one after another, in the HDF5 file or in raw files beside it.
#include <algorithm>

#include "hst/error.hpp"
#include "io/read/storage/dataset_kinds.hpp"
#include "io/read/storage/mosaic.hpp"

namespace hst {
namespace {

// Raw files that stand for the dataset, as in scans converted from EDF. HDF5 reads what they lack as zeros.
StackPtr open_external_storage(Dataset dataset, int segments) {
  StackInfo& info = dataset.info;
  const Index plane_bytes = info.shape.rows * info.shape.columns * sample_bytes(info.type);
  std::vector<MosaicSource> sources;
  std::vector<Tile> tiles;
  Index done = 0;
  for (int segment = 0; segment < segments && done < info.shape.planes; ++segment) {
    char name[4096] = {};
    off_t offset = 0;
    hsize_t bytes = 0;
    h5::check(H5Pget_external(dataset.properties.get(), segment, sizeof name - 1, name, &offset, &bytes),
              dataset.failure());
    const Index planes = std::min<hsize_t>(bytes / plane_bytes, info.shape.planes - done);
    if (!dataset.is_plain || (bytes % plane_bytes != 0 && done + planes < info.shape.planes))
      throw Error(info.name + " lies in raw files that do not hold whole frames; copy it into one file with h5repack");
    const Shape shape{planes, info.shape.rows, info.shape.columns};
    tiles.push_back(whole_planes(std::ssize(sources), done, shape));
    sources.emplace_back(
        [=, name = std::string(name), holder = dataset.node.file(), type = info.type, swapped = dataset.swapped] {
          h5::Trail trail;
          const std::string file = h5::find_linked_file(name, holder, h5::Linked::as_raw_file, trail);
          return raw_stack({.name = file,
                            .shape = shape,
                            .type = type,
                            .files = {file},
                            .warnings = trail.warnings,
                            .moved_file = trail.moved_file},
                           file, offset, swapped);
        });
    done += planes;
  }
  info.storage = "in " + count_text(std::ssize(sources), "raw file");
  return open_mosaic(std::move(info), std::move(sources), std::move(tiles));
}

}  // namespace

StackPtr open_contiguous(Dataset dataset) {
  const std::string what = dataset.failure();
  StackInfo& info = dataset.info;
  info.storage = "contiguous";
  if (const int segments = h5::check(H5Pget_external_count(dataset.properties.get()), what); segments > 0)
    return open_external_storage(std::move(dataset), segments);
  H5D_space_status_t status{};
  h5::check(H5Dget_space_status(dataset.node.id(), &status), what);
  if (status == H5D_SPACE_STATUS_NOT_ALLOCATED) {
    info.missing_planes = {{0, info.shape.planes}};
    info.missing_rows = {{0, info.shape.rows}};
  }
  if (status != H5D_SPACE_STATUS_ALLOCATED || !dataset.is_plain) return open_through_library(std::move(dataset));
  return raw_stack(info, dataset.node.file(), static_cast<Index>(H5Dget_offset(dataset.node.id())), dataset.swapped);
}

}  // namespace hst
