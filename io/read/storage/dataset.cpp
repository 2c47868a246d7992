#include "io/read/storage/dataset.hpp"

#include <algorithm>
#include <bit>

#include "filters/base/error.hpp"
#include "io/hdf5/sample_types.hpp"
#include "io/read/storage/mosaic.hpp"

namespace hst {
namespace {

void find_type(Dataset& dataset) {
  const std::string what = dataset.failure();
  h5::Handle stored(H5Dget_type(dataset.node.id()), what);
  // NumPy's booleans are stored as an enumeration.
  if (H5Tget_class(stored.get()) == H5T_ENUM) stored = h5::Handle(H5Tget_super(stored.get()), what);
  const H5T_class_t kind = H5Tget_class(stored.get());
  if (kind != H5T_INTEGER && kind != H5T_FLOAT) throw Error(dataset.info.name + " does not hold real numbers");

  const std::size_t bytes = std::bit_ceil(std::clamp<std::size_t>(H5Tget_size(stored.get()), 1, 8));
  using enum SampleType;
  const SampleType floats[] = {float32, float16, float32, float64};
  const SampleType integers[][4] = {{uint8, uint16, uint32, uint64}, {int8, int16, int32, int64}};
  const bool is_signed = kind == H5T_INTEGER && H5Tget_sign(stored.get()) != H5T_SGN_NONE;
  SampleType& type = dataset.info.type;
  type = (kind == H5T_FLOAT ? floats : integers[is_signed ? 1 : 0])[std::countr_zero(bytes)];

  const h5::Handle twin = h5::native_type(type, what);
  const H5T_order_t order = H5Tget_order(stored.get());
  dataset.swapped = order != H5Tget_order(twin.get());
  dataset.is_plain = (order == H5T_ORDER_LE || order == H5T_ORDER_BE) && H5Tset_order(twin.get(), order) >= 0 &&
                     H5Tequal(twin.get(), stored.get()) > 0;
  if (!dataset.is_plain && type == float16) type = float32;  // Other short floats have a wider range.
}

class LibraryStack : public Stack {
 public:
  explicit LibraryStack(Dataset dataset)
      : Stack(dataset.info), dataset_(std::move(dataset)), type_(h5::native_type(info().type, dataset_.failure())) {}

  void read(const Selection& selection, const Target& target, Scratch& scratch) const override {
    const Index bytes = sample_bytes(info().type), inner = dataset_.inner_planes();
    for (const BlockRuns& outer : cut_into_blocks(selection.planes, inner))
      for (const Run& planes : outer.runs)
        for (const Run& rows : selection.rows) {
          const Shape box{planes.count, rows.count, selection.columns.size()};
          const bool direct = target.is_dense(box, bytes);
          std::byte* const to =
              direct ? target.row(planes.to, rows.to) : scratch.decoded.get(box.size() * bytes).data();
          read_box(outer.block * inner + planes.from, rows.from, selection.columns.begin, box, to);
          if (!direct)
            copy_selection(to, box, bytes, {{{0, box.planes, planes.to}}, {{0, box.rows, rows.to}}, {0, box.columns}},
                           target);
        }
  }

 private:
  void read_box(Index plane, Index row, Index column, const Shape& box, std::byte* to) const {
    const std::vector<hsize_t> start = dataset_.coordinates(plane, row, column);
    std::vector<hsize_t> count =
        dataset_.coordinates(plane + box.planes - 1, row + box.rows - 1, column + box.columns - 1);
    for (std::size_t axis = 0; axis < count.size(); ++axis) count[axis] -= start[axis] - 1;

    const h5::Lock lock;
    const std::string what = dataset_.failure();
    const h5::Handle in_file(H5Dget_space(dataset_.node.id()), what);
    const h5::Handle in_memory(H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr), what);
    if (!start.empty())
      h5::check(H5Sselect_hyperslab(in_file.get(), H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr), what);
    h5::check(H5Dread(dataset_.node.id(), type_.get(), in_memory.get(), in_file.get(), H5P_DEFAULT, to), what);
  }

  Dataset dataset_;
  h5::Handle type_;
};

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
          const std::string file = h5::find_linked_file(name, holder, trail);
          return raw_stack({.name = file, .shape = shape, .type = type, .files = {file}, .warnings = trail.warnings},
                           file, offset, swapped);
        });
    done += planes;
  }
  info.storage = "in " + count_text(std::ssize(sources), "raw file");
  return open_mosaic(std::move(info), std::move(sources), std::move(tiles));
}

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

}  // namespace

Shape shape_of(std::span<const hsize_t> dimensions) {
  // Saturating, as a damaged file can claim anything.
  const auto capped = [](hsize_t size) { return static_cast<Index>(std::min<hsize_t>(size, hsize_t{1} << 62)); };
  const std::size_t rank = dimensions.size();
  if (rank < 2) return {rank == 0 ? 1 : capped(dimensions[0]), 1, 1};
  Shape shape{1, capped(dimensions[rank - 2]), capped(dimensions[rank - 1])};
  for (const hsize_t size : dimensions.first(rank - 2))
    if (__builtin_mul_overflow(shape.planes, capped(size), &shape.planes)) shape.planes = capped(~hsize_t{0});
  return shape;
}

std::vector<hsize_t> Dataset::coordinates(Index plane, Index row, Index column) const {
  const Index rank = std::ssize(dimensions);
  std::vector<hsize_t> position(rank);
  if (rank >= 2) {
    position[rank - 2] = row;
    position[rank - 1] = column;
  }
  for (Index axis = rank == 1 ? 0 : rank - 3; axis >= 0; --axis) {
    position[axis] = plane % dimensions[axis];
    plane /= static_cast<Index>(dimensions[axis]);
  }
  return position;
}

Index Dataset::inner_planes() const {
  return dimensions.size() > 3 ? static_cast<Index>(dimensions[dimensions.size() - 3]) : info.shape.planes;
}

std::array<std::byte, 8> Dataset::fill_as(SampleType type) const {
  std::array<std::byte, 8> fill{};
  H5D_fill_value_t defined{};
  h5::check(H5Pfill_value_defined(properties.get(), &defined), failure());
  if (defined == H5D_FILL_VALUE_USER_DEFINED)
    h5::check(H5Pget_fill_value(properties.get(), h5::native_type(type, failure()).get(), fill.data()), failure());
  return fill;
}

StackPtr open_through_library(Dataset dataset) { return std::make_shared<LibraryStack>(std::move(dataset)); }

StackPtr open_dataset(const h5::Node& node, int depth) {
  const h5::Lock lock;
  Dataset dataset{.node = node, .dimensions = node.dimensions()};
  StackInfo& info = dataset.info;
  info.name = node.name();
  info.files = node.trail().files;
  info.warnings = node.trail().warnings;
  info.shape = shape_of(dataset.dimensions);
  info.single_image = dataset.dimensions.size() == 2;
  check_limits(info.shape, info.name);
  dataset.properties = h5::Handle(H5Dget_create_plist(node.id()), dataset.failure());
  find_type(dataset);
  info.fill = dataset.fill_as(info.type);

  const H5D_layout_t layout = H5Pget_layout(dataset.properties.get());
  if (info.shape.size() > 0) {
    if (layout == H5D_CONTIGUOUS) return open_contiguous(std::move(dataset));
    if (layout == H5D_CHUNKED) return open_chunked(std::move(dataset));
    if (layout == H5D_VIRTUAL) return open_virtual(std::move(dataset), depth);
  }
  info.storage = info.shape.size() > 0 ? "compact" : "empty";
  return open_through_library(std::move(dataset));
}

}  // namespace hst
