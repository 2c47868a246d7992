#include "io/read/layouts/values.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "engine/settings/parse.hpp"
#include "hst/source.hpp"
#include "io/read/storage/open_dataset.hpp"

namespace hst {
namespace {

struct Unit {
  std::string_view spellings;
  double size;
};

// Micro has two code points in Unicode, and one in Latin-1.
constexpr Unit metres[] = {
    {"m|meter|meters|metre|metres", 1},
    {"cm|centimeter|centimeters|centimetre|centimetres", 1e-2},
    {"mm|millimeter|millimeters|millimetre|millimetres", 1e-3},
    {"um|\xc2\xb5m|\xce\xbcm|\xb5m|micron|microns|micrometer|micrometers|micrometre|micrometres", 1e-6},
    {"nm|nanometer|nanometers|nanometre|nanometres", 1e-9}};
constexpr Unit kiloelectronvolts[] = {{"kev|kiloelectron_volt|kiloelectronvolt", 1},
                                      {"ev|electron_volt|electronvolt", 1e-3},
                                      {"j|joule", 1 / 1.602176634e-16}};
constexpr Unit times_in_seconds[] = {{"s|sec|second|seconds", 1},
                                     {"ms|msec|millisecond|milliseconds", 1e-3},
                                     {"us|\xc2\xb5s|\xce\xbcs|microsecond|microseconds", 1e-6},
                                     {"ns|nanosecond|nanoseconds", 1e-9}};

std::optional<double> size_of_unit(std::string_view name, std::span<const Unit> units) {
  for (const Unit& unit : units)
    if (std::ranges::count(split(unit.spellings, '|'), lower_case(name)) > 0) return unit.size;
  return std::nullopt;
}

std::string unit_of(const h5::Node& dataset) {
  const std::string units = dataset.attribute("units");
  return units.empty() ? dataset.attribute("unit") : units;
}

std::optional<double> within(std::optional<double> value, double low, double high) {
  return value && *value >= low && *value <= high ? value : std::nullopt;
}

// In multiples of `wanted_size`.
std::optional<double> converted(const Metadata& metadata, std::string_view path, std::string_view assumed_unit,
                                std::span<const Unit> units, double wanted_size, FoundScan& scan) {
  const std::optional<double> value = metadata.number(path);
  if (!value || *value <= 0) return std::nullopt;
  const std::string stated = metadata.unit(path), name = lower_case(stated.empty() ? assumed_unit : stated);
  if (const std::optional<double> size = size_of_unit(name, units)) return *value * (*size / wanted_size);
  if (name != "undefined")
    scan.warnings.push_back(concat(path, " has the unknown units '", stated, "', and is ignored"));
  return std::nullopt;
}

}  // namespace

Series Series::all_of(StackPtr stack) {
  std::vector<Index> frames(stack->info().shape.planes);
  std::iota(frames.begin(), frames.end(), 0);
  return {std::move(stack), std::move(frames)};
}

std::vector<double> read_numbers(const h5::Node& dataset, FoundScan& scan) {
  const StackPtr stack = open_dataset(dataset);
  const StackInfo& info = stack->info();
  const Shape& shape = info.shape;
  if (shape.size() > max_projections)
    throw Error(concat(info.name, " claims ", shape.size(), " values, beyond the limit of ", max_projections));
  add_new(scan.files, info.files);
  add_new(scan.warnings, info.warnings);

  std::vector<double> numbers(shape.size(), std::numeric_limits<double>::quiet_NaN());
  if (numbers.empty()) return numbers;
  Selection selection{.rows = {{0, shape.rows, 0}}, .columns = {0, shape.columns}};
  for (Index plane = 0; plane < shape.planes; ++plane)
    if (!info.lacks_plane(plane)) append(selection.planes, plane, plane);
  if (selection.planes.empty())
    throw Error(concat("the values of ", info.name, " are missing: ", info.missing_because));

  visit_type(info.type, [&]<class Sample>(Sample) {
    std::vector<Sample> samples(shape.size());
    const Index row_bytes = shape.columns * bytes_of<Sample>, plane_size = shape.rows * shape.columns;
    Scratch scratch;
    stack->read(selection, {reinterpret_cast<std::byte*>(samples.data()), shape.rows * row_bytes, row_bytes}, scratch);
    using Wide = std::conditional_t<std::is_same_v<Sample, Half>, float, double>;
    for (const Run& run : selection.planes)
      for (Index i = run.from * plane_size; i < (run.from + run.count) * plane_size; ++i)
        numbers[i] = static_cast<Wide>(samples[i]);
  });
  return numbers;
}

StatedAngles read_angles(const h5::Node& dataset, FoundScan& scan) {
  return {read_numbers(dataset, scan), unit_of(dataset), dataset.name()};
}

Index exposures_in(const h5::Node& dataset) {
  const std::vector<hsize_t> dimensions = dataset.dimensions();
  return dimensions.size() > 3 ? std::max<Index>(shape_of(std::span(dimensions).subspan(1)).planes, 1) : 1;
}

std::vector<double> each_repeated(const std::vector<double>& values, Index times) {
  std::vector<double> repeated;
  for (const double value : values) repeated.insert(repeated.end(), times, value);
  return repeated;
}

std::optional<double> micrometres_in(std::string_view unit) {
  const std::optional<double> size = size_of_unit(unit, metres);
  return size ? std::optional(*size * 1e6) : std::nullopt;
}

std::optional<double> seconds_in(std::string_view unit) { return size_of_unit(unit, times_in_seconds); }

std::optional<double> typical(std::vector<double> values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) return std::nullopt;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

std::vector<double> Metadata::numbers(std::string_view path) const {
  const std::optional<h5::Node> dataset = group_.try_find(path);
  if (!dataset) return {};
  try {
    return read_numbers(*dataset, scan_);
  } catch (const Error&) {
    const std::optional<double> spelled_out = number_in(group_.text(path));
    return spelled_out ? std::vector{*spelled_out} : std::vector<double>{};
  }
}

std::string Metadata::unit(std::string_view path) const {
  const std::optional<h5::Node> dataset = group_.try_find(path);
  return dataset ? unit_of(*dataset) : "";
}

std::optional<double> Metadata::pixel_size_um(std::string_view path, std::string_view assumed_unit) const {
  return believable_pixel_size(converted(*this, path, assumed_unit, metres, 1e-6, scan_));
}

std::optional<double> Metadata::distance_m(std::string_view path, std::string_view assumed_unit) const {
  return within(converted(*this, path, assumed_unit, metres, 1, scan_), 1e-7, 1e3);
}

std::optional<double> Metadata::energy_kev(std::string_view path, std::string_view assumed_unit) const {
  return believable_energy(converted(*this, path, assumed_unit, kiloelectronvolts, 1, scan_));
}

std::optional<double> Metadata::seconds(std::string_view path) const {
  const std::optional<double> value = number(path);
  return value > 0.0 ? std::optional(*value * size_of_unit(unit(path), times_in_seconds).value_or(1)) : std::nullopt;
}

std::optional<double> believable_pixel_size(std::optional<double> um) { return within(um, 1e-4, 2e4); }
std::optional<double> believable_energy(std::optional<double> kev) { return within(kev, 0.05, 2e3); }

}  // namespace hst
