#include "engine/devices/caller_arrays.hpp"

#include <algorithm>
#include <cmath>

#include "engine/devices/open_device.hpp"
#include "engine/settings/table.hpp"

namespace hst {
namespace {

Range addresses_of(const AnyConstView& array) {
  const auto [planes, rows, columns] = array.shape;
  const Index samples = (planes - 1) * array.plane_stride + (rows - 1) * array.row_stride + columns;
  return Range{0, samples * sample_bytes(array.type)}.shifted(reinterpret_cast<std::intptr_t>(array.data));
}

}  // namespace

void check_array(std::string_view name, const AnyConstView& array) {
  const auto refuse = [&](const auto&... why) { throw UsageError(concat(name, ": ", why...)); };
  const auto [planes, rows, columns] = array.shape;
  constexpr double most_samples = 0x1p56;
  if (array.type < SampleType::uint8 || array.type > SampleType::float64)
    refuse("there is no sample type numbered ", static_cast<int>(array.type));
  if (std::min({planes, rows, columns}) < 1) refuse("a shape of ", shape_text(array.shape), " holds nothing");
  if (array.data == nullptr) refuse("the pointer is null");
  if (static_cast<double>(planes) * std::max<double>(array.plane_stride, 1.0 * rows * columns) > most_samples ||
      1.0 * rows * array.row_stride > most_samples)
    refuse("a shape of ", shape_text(array.shape), " with these strides is more than any memory holds");
  if (reinterpret_cast<std::uintptr_t>(array.data) % sample_bytes(array.type) != 0)
    refuse("the pointer is not aligned for ", name_of(array.type));
  // Either planes or rows may be the outer dimension.
  const bool rows_apart = rows == 1 || array.row_stride >= columns;
  const bool planes_apart = planes == 1 || array.plane_stride >= columns;
  if (!rows_apart || !planes_apart ||
      (planes > 1 && rows > 1 && array.plane_stride < (rows - 1) * array.row_stride + columns &&
       array.row_stride < (planes - 1) * array.plane_stride + columns))
    refuse("strides of ", array.plane_stride, " and ", array.row_stride, " samples make the rows of ",
           shape_text(array.shape), " overlap or run backwards; pass a contiguous copy");
}

void check_shape(std::string_view name, const Shape& given, const Shape& wanted) {
  if (given != wanted)
    throw UsageError(concat(name, ": the shape must be ", shape_text(wanted), ", not ", shape_text(given)));
}

void check_angles(std::span<const double> angles_deg, Index projections) {
  if (std::ssize(angles_deg) != projections)
    throw UsageError(
        concat("angles: ", std::ssize(angles_deg), " were given for ", count_text(projections, "projection")));
  if (angles_deg.data() == nullptr) throw UsageError("angles: the pointer is null");
  if (gpu_holding(angles_deg.data())) throw UsageError("angles: they must be in host memory");
  if (!std::all_of(angles_deg.begin(), angles_deg.end(), [](double angle) { return std::isfinite(angle); }))
    throw UsageError("angles: one is not a finite number");
}

void check_apart(const AnyConstView& input, const AnyConstView& output) {
  if (input.data != nullptr && !addresses_of(input).within(addresses_of(output)).empty())
    throw UsageError("the output overlaps an input; give it memory of its own");
}

void check_settings(const Settings& settings) {
  validate(settings);
  if (settings.device.find(',') != std::string::npos)
    throw UsageError(concat("device ", settings.device, ": an engine works on one GPU; make one for each"));
  check_scope(settings, Scope::whole_scans);
}

Memory memory_of(const DeviceInfo& device, std::string_view name, const AnyConstView& array) {
  check_array(name, array);
  const std::optional<int> gpu = gpu_holding(array.data);
  if (!gpu) return Memory::host;
  if (!device.is_gpu || *gpu != device.ordinal)
    throw UsageError(concat(name, ": the memory is on cuda:", *gpu, ", but the engine works on ", device.name()));
  return Memory::device;
}

Memory admit(const DeviceInfo& device, void* cuda_stream, std::string_view name, const AnyConstView& array) {
  const Memory memory = memory_of(device, name, array);
  if (memory == Memory::device) wait_for_stream(device.ordinal, cuda_stream);
  return memory;
}

void to_floats(const AnyConstView& frame, float* out) {
  visit_type(frame.type, [&]<class Raw>(Raw) {
    for (Index row = 0; row < frame.shape.rows; ++row) {
      const Raw* values = frame.as<Raw>().row(0, row);
      out = std::transform(values, values + frame.shape.columns, out, [](Raw raw) { return static_cast<float>(raw); });
    }
  });
}

}  // namespace hst
