// hst._native, which the Python package wraps. Every call that may take long runs without the GIL.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "engine/api/arrays.hpp"
#include "engine/settings/image_options.hpp"
#include "engine/settings/table.hpp"
#include "hst/files.hpp"
#include "io/base/printable.hpp"
#include "tools/python/gil.hpp"

namespace nb = nanobind;

namespace hst {
namespace {

using python::with_gil;
using python::without_gil;

using In = nb::ndarray<nb::ro>;
using Out = nb::ndarray<>;
using Angles = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
template <class T>
using Image = std::optional<nb::ndarray<const T, nb::c_contig, nb::device::cpu>>;
template <class T>
using Table = nb::ndarray<const T, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using Pairs = std::vector<std::pair<std::string, nb::bytes>>;
using Triple = std::array<double, 3>;

// File names, and so messages, need not be UTF-8.
std::string text_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
nb::object str_of(const std::string& text) { return nb::steal(PyUnicode_DecodeFSDefault(printable(text).c_str())); }

nb::object support(const char* name) { return nb::module_::import_("hst._support").attr(name); }

SampleType type_named(std::string_view name, const std::string& type) {
  for (int number = 0; number <= static_cast<int>(SampleType::float64); ++number)
    if (name_of(static_cast<SampleType>(number)) == type) return static_cast<SampleType>(number);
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

std::span<const double> span_of(const Angles& angles) { return {angles.data(), angles.size()}; }

template <class T>
std::span<const T> span_of(const Image<T>& image) {
  return image ? std::span(image->data(), image->size()) : std::span<const T>();
}

Scan scan_of(const In& projections, const Angles& angles, const std::optional<In>& flats,
             const std::optional<In>& darks) {
  return {view_of("projections", projections), span_of(angles), flats ? view_of("flats", *flats) : AnyConstView(),
          darks ? view_of("darks", *darks) : AnyConstView()};
}

Settings settings_of(const Pairs& pairs, Settings settings = {}) {
  for (const auto& [name, value] : pairs) set(settings, name, text_of(value));
  return settings;
}

void* stream_at(std::uintptr_t address) { return same_bits<void*>(address); }

// It owns no Python object, since the engine copies it without the GIL.
Observer observer_of(nb::handle progress = {}) {
  Observer observer;
  observer.on_message = [](Severity severity, const std::string& message) {
    with_gil([&] { support("tell")(severity == Severity::warning, str_of(message)); });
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

nb::tuple tuple_of(const Shape& shape) { return nb::make_tuple(shape.planes, shape.rows, shape.columns); }

// A series has the time in front.
nb::tuple shape_of_result(const VolumeInfo& volume) {
  if (!volume.series) return tuple_of(volume.shape);
  return nb::make_tuple(volume.volumes(), volume.slices_a_volume(), volume.shape.rows, volume.shape.columns);
}

nb::tuple tuple_of(const LiveStatus& status) {
  return nb::make_tuple(status.pushed, status.dropped, status.processed, status.in_window, status.replaced_values);
}

nb::tuple tuple_of(const Report& report) {
  const IntegerScale scale = report.volume.scale.value_or(IntegerScale{});
  nb::dict seconds;
  for (const auto& [stage, taken] : report.seconds) seconds[stage.c_str()] = taken;
  nb::list warnings;
  for (const std::string& warning : report.warnings) warnings.append(str_of(warning));
  std::vector<std::pair<double, double>> shifts;
  shifts.reserve(report.shifts.size());
  for (const Shift& shift : report.shifts) shifts.emplace_back(shift.column, shift.row);
  const TimeAxis series = report.volume.series.value_or(TimeAxis{});
  return nb::make_tuple(report.device, std::string(name_of(report.projector)), report.center, report.tilt_deg,
                        report.roll_deg, report.volume.units, shape_of_result(report.volume), scale.factor,
                        scale.offset, report.best, warnings, seconds, report.residuals, report.strength,
                        report.source_distance_m, report.pitch, report.reversed ? "reverse" : "forward", shifts,
                        series.angles_deg, series.times_s,
                        find_setting("stitch-offsets").get(report.volume.settings.value_or(Settings{})));
}

void translate(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    const bool usage = dynamic_cast<const UsageError*>(&error) != nullptr;
    PyErr_SetObject(support(usage ? "UsageError" : "Error").ptr(), str_of(error.what()).ptr());
  }
}

// The engine counts the slices of all volumes through.
AnyView planes_of_series(const Out& array, const VolumeInfo& series) {
  if (array.ndim() != 4 || static_cast<Index>(array.shape(0)) != series.volumes())
    throw UsageError(concat("out: a series of ", count_text(series.volumes(), "volume"), " needs the shape ",
                            series.volumes(), " x ",
                            shape_text({series.slices_a_volume(), series.shape.rows, series.shape.columns})));
  AnyView view = view_of("out", array, 1);
  if (view.shape.planes == 1) view.plane_stride = array.stride(0);
  if (series.volumes() > 1 && array.stride(0) != view.shape.planes * view.plane_stride)
    throw UsageError("out: the volumes of a series must follow each other as their slices do");
  view.shape.planes *= series.volumes();
  return view;
}

nb::tuple reconstruct_arrays(Engine& engine, const Scan& scan, const nb::callable& allocate, nb::handle progress) {
  Out volume;
  const auto volume_for = [&](const VolumeInfo& info) {
    with_gil([&] { volume = nb::cast<Out>(allocate(shape_of_result(info)), false); });
    return info.series ? planes_of_series(volume, info) : view_of("out", volume);
  };
  const Observer observer = observer_of(progress);
  return tuple_of(without_gil([&] { return engine.reconstruct(scan, volume_for, observer); }));
}

void bind_engine(nb::module_& module) {
  using Frames = const std::optional<In>&;
  const auto maybe = nb::arg().none();
  nb::class_<Engine>(module, "Engine")
      .def("__init__",
           [](Engine* self, const Pairs& pairs, std::uintptr_t stream) {
             const Settings settings = settings_of(pairs);
             without_gil([&] { new (self) Engine(settings, stream_at(stream)); });
           })
      .def("configure", [](Engine& self, const Pairs& pairs) { self.configure(settings_of(pairs, self.settings())); })
      .def("device", &Engine::device)
      .def("dtype", [](const Engine& self) { return std::string(name_of(self.settings().dtype)); })
      .def(
          "volume_shape",
          [](const Engine& self, const In& projections, const Angles& angles, Frames flats, Frames darks) {
            return tuple_of(self.volume_shape(scan_of(projections, angles, flats, darks)));
          },
          nb::arg(), nb::arg(), maybe, maybe)
      .def(
          "reconstruct",
          [](Engine& self, const In& projections, const Angles& angles, Frames flats, Frames darks,
             const nb::callable& allocate, nb::handle progress) {
            return reconstruct_arrays(self, scan_of(projections, angles, flats, darks), allocate, progress);
          },
          nb::arg(), nb::arg(), maybe, maybe, nb::arg(), maybe)
      .def("min_max",
           [](Engine& self, const In& values) {
             const Statistics found = without_gil([&] { return self.min_max(view_of("values", values)); });
             return std::pair(found.min, found.max);
           })
      .def("median", [](Engine& self, const In& frames, const Out& out, const Pairs& options) {
        MedianOptions given;
        for (const auto& [name, value] : options) given.set(name, text_of(value));
        without_gil([&] { self.median(view_of("frames", frames), view_of("out", out), given.filter()); });
      });
}

Corrections corrections_of(const IntegrationOptions& options, const Image<std::uint8_t>& mask, const Image<float>& dark,
                           const Image<float>& flat) {
  return options.applied_to({.mask = span_of(mask), .dark = span_of(dark), .norm = span_of(flat)});
}

Integration from_poni(Engine& engine, const nb::bytes& path, Index rows, Index columns, const Pairs& options,
                      const Image<std::uint8_t>& mask, const Image<float>& dark, const Image<float>& flat) {
  IntegrationOptions given;
  for (const auto& [name, value] : options) given.set(name, text_of(value));
  const Corrections corrections = corrections_of(given, mask, dark, flat);
  const PoniFile poni = read_poni(text_of(path));
  if (const auto shape = poni.detector_shape; shape && *shape != std::array{rows, columns})
    throw UsageError(
        concat(poni.name, " is for frames of ", (*shape)[0], " x ", (*shape)[1], ", not ", rows, " x ", columns));
  const Calibration calibration = calibration_for(poni, rows, columns, observer_of());
  return without_gil([&] { return Integration(engine, calibration, rows, columns, given.azimuthal, corrections); });
}

Integration from_table(Engine& engine, const Table<std::int32_t>& indices, const Table<float>& coefficients, Index rows,
                       Index columns, const Pairs& options, const Image<std::uint8_t>& mask, const Image<float>& dark,
                       const Image<float>& flat) {
  IntegrationOptions given;
  for (const auto& [name, value] : options) given.set_for_table(name, text_of(value));
  const Corrections corrections = corrections_of(given, mask, dark, flat);
  if (indices.shape(0) != coefficients.shape(0) || indices.shape(1) != coefficients.shape(1))
    throw UsageError("coefficients: the shape must be that of the indices");
  return without_gil([&] {
    std::vector<TableEntry> entries(indices.size());
    for (std::size_t i = 0; i < entries.size(); ++i) entries[i] = {indices.data()[i], coefficients.data()[i]};
    return Integration(engine, LookUpTable{entries, narrow<Index>(indices.shape(0))}, rows, columns, corrections);
  });
}

void bind_integration(nb::module_& module) {
  const auto given = nb::arg();
  const auto maybe = nb::arg().none();
  nb::class_<Integration>(module, "Integration")
      .def_static("from_poni", from_poni, given, given, given, given, given, maybe, maybe, maybe)
      .def_static("from_table", from_table, given, given, given, given, given, given, maybe, maybe, maybe)
      .def("bins", &Integration::bins)
      .def("radial", &Integration::radial)
      .def("integrate", [](Integration& self, const In& frames, const Out& out) {
        const View<float> results = floats_of("out", view_of("out", out));
        without_gil([&] {
          self.integrate(view_of("frames", frames),
                         {results.row(0, 0), results.row(3, 0), results.row(1, 0), results.row(2, 0)});
        });
      });
}

View<const float> input_floats(std::string_view name, const In& array) {
  const AnyConstView view = view_of(name, array);
  if (view.type != SampleType::float32)
    throw UsageError(concat(name, ": the type must be float32, not ", name_of(view.type)));
  return view.as<float>();
}

void bind_transform(nb::module_& module) {
  nb::class_<Transform>(module, "Transform")
      .def("__init__",
           [](Transform* self, const Angles& angles, Index rows, Index columns, const Pairs& pairs, Index size,
              std::uintptr_t stream) {
             const Settings settings = settings_of(pairs);
             without_gil(
                 [&] { new (self) Transform(span_of(angles), rows, columns, settings, size, stream_at(stream)); });
           })
      .def_static(
          "of_matrices",
          [](const Angles& numbers, Index rows, Index columns, const Pairs& pairs, Index size, std::uintptr_t stream) {
            const Settings settings = settings_of(pairs);
            std::vector<Transform::Matrix> matrices(numbers.size() / 12);
            for (std::size_t k = 0; k < matrices.size(); ++k)
              std::copy_n(numbers.data() + 12 * k, 12, matrices[k].begin());
            std::optional<Transform> made;
            without_gil(
                [&] { made = Transform::of_matrices(matrices, rows, columns, settings, size, stream_at(stream)); });
            return made.value();
          })
      .def("volume_shape", [](const Transform& self) { return tuple_of(self.volume_shape()); })
      .def("projections_shape", [](const Transform& self) { return tuple_of(self.projections_shape()); })
      .def("device", &Transform::device)
      .def("forward",
           [](const Transform& self, const In& volume, const Out& out) {
             without_gil([&] { self.forward(input_floats("volume", volume), floats_of("out", view_of("out", out))); });
           })
      .def("adjoint", [](const Transform& self, const In& projections, const Out& out) {
        without_gil(
            [&] { self.adjoint(input_floats("projections", projections), floats_of("out", view_of("out", out))); });
      });
}

void bind_live(nb::module_& module) {
  const nb::call_guard<python::ReleasedGil> released;
  nb::class_<Live>(module, "Live")
      .def("__init__",
           [](Live* self, Index rows, Index columns, const std::string& type, Index window, Index queue, bool drop,
              const Pairs& pairs, std::uintptr_t stream) {
             const LiveSpec spec{rows,   columns, type_named("frame_dtype", type),
                                 window, queue,   drop ? WhenFull::drop : WhenFull::wait};
             const Settings settings = settings_of(pairs);
             without_gil([&] { new (self) Live(spec, settings, observer_of(), stream_at(stream)); });
           })
      .def("push_darks",
           [](Live& self, const In& frames) { without_gil([&] { self.push_darks(view_of("darks", frames)); }); })
      .def("push_flats",
           [](Live& self, const In& frames) { without_gil([&] { self.push_flats(view_of("flats", frames)); }); })
      .def("push",
           [](Live& self, const In& frames, const Angles& angles) {
             return without_gil([&] { return self.push(view_of("projections", frames), span_of(angles)); });
           })
      .def("slices",
           [](Live& self, const std::vector<std::array<Triple, 3>>& given, const Out& out) {
             std::vector<Cut> cuts;
             cuts.reserve(given.size());
             for (const auto& [origin, down, right] : given) cuts.push_back({origin, down, right});
             without_gil([&] { self.slices(cuts, floats_of("out", view_of("out", out))); });
           })
      .def("volume",
           [](Live& self, Index bin, const Out& out) {
             without_gil([&] { self.volume(bin, floats_of("out", view_of("out", out))); });
           })
      .def("volume_shape", [](const Live& self, Index bin) { return tuple_of(self.volume_shape(bin)); })
      .def("status", [](const Live& self) { return tuple_of(self.status()); })
      .def("device", &Live::device)
      .def("set_center", &Live::set_center, released)
      .def("clear", &Live::clear, released);
}

nb::tuple reconstruct_files(const std::vector<nb::bytes>& scans, const Pairs& pairs, nb::handle progress) {
  std::vector<std::string> names(scans.size());
  std::ranges::transform(scans, names.begin(), text_of);
  const Settings settings = settings_of(pairs);
  if (names.size() != 1 && !settings.stitch)
    throw UsageError(concat("scan: ", count_text(std::ssize(names), "scan"), " make one volume only with stitch=True"));
  const Observer observer = observer_of(progress);
  return tuple_of(without_gil([&] {
    return settings.stitch ? stitch_files(names, settings, observer) : reconstruct_file(names[0], settings, observer);
  }));
}

// The name, how a value is written, and whether only files have it.
nb::list setting_rows() {
  nb::list rows;
  for (const Setting& setting : settings_table())
    rows.append(nb::make_tuple(std::string(setting.name), std::string(setting.values), setting.scope == Scope::files));
  return rows;
}

}  // namespace
}  // namespace hst

NB_MODULE(_native, module) {     // NOLINT: the macro's own code.
  nb::set_leak_warnings(false);  // They would print at exit, for an engine that a daemon thread still holds.
  nb::register_exception_translator(hst::translate);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(hst::python::stop_calls));
  module.attr("version") = std::string(hst::version());
  module.def("setting_rows", hst::setting_rows);
  module.def("reconstruct_file", hst::reconstruct_files, nb::arg(), nb::arg(), nb::arg().none());
  hst::bind_engine(module);
  hst::bind_integration(module);
  hst::bind_transform(module);
  hst::bind_live(module);
}
