#include "io/read/storage/dataset.hpp"

#include <algorithm>
#include <bit>

#include "hst/error.hpp"
#include "io/hdf5/sample_types.hpp"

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

Dataset describe_dataset(const h5::Node& node) {
  Dataset dataset{.node = node, .dimensions = node.dimensions()};
  StackInfo& info = dataset.info;
  info.name = node.name();
  info.files = node.trail().files;
  info.warnings = node.trail().warnings;
  info.moved_file = node.trail().moved_file;
  info.shape = shape_of(dataset.dimensions);
  info.single_image = dataset.dimensions.size() == 2;
  check_limits(info.shape, info.name);
  dataset.properties = h5::Handle(H5Dget_create_plist(node.id()), dataset.failure());
  find_type(dataset);
  info.fill = dataset.fill_as(info.type);

  return dataset;
}

}  // namespace hst
