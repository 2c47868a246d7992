// Arrays, text, settings and reports on their way between Python and the engine.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "engine/settings/parse.hpp"
#include "engine/settings/table.hpp"
#include "hst/hst.hpp"
#include "io/base/printable.hpp"
#include "tools/python/gil.hpp"

namespace hst::python {

namespace nb = nanobind;

using Angles = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using In = nb::ndarray<nb::ro>;
using Out = nb::ndarray<>;
using Pairs = std::vector<std::pair<std::string, nb::bytes>>;

// File names, and so messages, need not be UTF-8.
inline std::string text_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
inline nb::object str_of(const std::string& text) {
  return nb::steal(PyUnicode_DecodeFSDefault(printable(text).c_str()));
}

inline nb::object support(const char* name) { return nb::module_::import_("hst._support").attr(name); }

inline nb::object message_of(const std::string& text) {
  return nb::module_::import_("hst._wording").attr("with_keywords")(str_of(text));
}

inline SampleType type_named(std::string_view name, const std::string& type) {
  if (const auto found = sample_type_named(type)) return *found;
  throw UsageError(concat(name, ": the type must be an integer, float16, float32 or float64"));
}

// Arrays with fewer than three dimensions get more in front. The first `skipped` ones are left to the caller.
template <class Array>
auto view_of(std::string_view name, const Array& array, Index skipped = 0) {
  const auto all = static_cast<Index>(array.ndim()), dimensions = all - skipped;
  if (dimensions < 1 || dimensions > 3)
    throw UsageError(concat(name, ": it has ", dimensions, " dimensions, not 1 to 3"));
  const auto extent = [&](Index back) { return back > dimensions ? 1 : static_cast<Index>(array.shape(all - back)); };
  const Shape shape{extent(3), extent(2), extent(1)};
  if (shape.size() > 0 && shape.columns > 1 && array.stride(all - 1) != 1)
    throw UsageError(concat(name, ": its last dimension must be contiguous"));
  constexpr const char* kinds[] = {"int", "uint", "float"};  // As DLPack numbers them.
  const auto [kind, bits, lanes] = array.dtype();
  std::conditional_t<std::is_same_v<Array, In>, AnyConstView, AnyView> view(
      array.data(), type_named(name, kind < 3 && lanes == 1 ? concat(kinds[kind], bits) : ""), shape);
  if (shape.rows > 1) view.row_stride = array.stride(all - 2);
  view.plane_stride = shape.planes > 1 ? array.stride(all - 3) : shape.rows * view.row_stride;
  return view;
}

inline Settings settings_of(const Pairs& pairs, Settings settings = {}) {
  for (const auto& [name, value] : pairs) set(settings, name, text_of(value));
  return settings;
}

// It owns no Python object, since the engine copies it without the GIL.
inline Observer observer_of(nb::handle progress = {}) {
  Observer observer;
  observer.on_message = [](Severity severity, const std::string& message) {
    with_gil([&] { support("tell")(severity == Severity::warning, message_of(message)); });
  };
  observer.should_stop = [] {
    return with_gil([] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      return false;
    });
  };
  if (progress.is_valid() && !progress.is_none())
    observer.on_progress = [progress](Index done, Index total) { with_gil([&] { progress(done, total); }); };
  return observer;
}

inline nb::tuple tuple_of(const Shape& shape) { return nb::make_tuple(shape.planes, shape.rows, shape.columns); }

// A series has the time in front.
inline nb::tuple shape_of_result(const VolumeInfo& volume) {
  if (!volume.series) return tuple_of(volume.shape);
  return nb::make_tuple(volume.volumes(), volume.slices_a_volume(), volume.shape.rows, volume.shape.columns);
}

inline nb::tuple tuple_of(const Report& report) {
  const IntegerScale scale = report.volume.scale.value_or(IntegerScale{});
  nb::dict seconds;
  for (const auto& [stage, taken] : report.seconds) seconds[stage.c_str()] = taken;
  nb::list warnings;
  for (const std::string& warning : report.warnings) warnings.append(message_of(warning));
  std::vector<std::pair<double, double>> shifts;
  shifts.reserve(report.shifts.size());
  for (const Shift& shift : report.shifts) shifts.emplace_back(shift.column, shift.row);
  const TimeAxis series = report.volume.series.value_or(TimeAxis{});
  return nb::make_tuple(report.device, std::string(name_of(report.projector)), report.center, report.tilt_deg,
                        report.roll_deg, report.volume.units, shape_of_result(report.volume), scale.factor,
                        scale.offset, report.best, warnings, seconds, report.residuals, report.strength,
                        report.source_distance_m, report.pitch, report.reversed ? "reverse" : "forward", shifts,
                        series.angles_deg, series.times_s,
                        find_setting("stitch-offsets").get(report.volume.settings.value_or(Settings{})),
                        report.volume.sweep, report.scores, report.volume.tolerance);
}

inline std::span<const double> span_of(const Angles& angles) { return {angles.data(), angles.size()}; }

inline void* stream_at(std::uintptr_t address) { return same_bits<void*>(address); }

}  // namespace hst::python
