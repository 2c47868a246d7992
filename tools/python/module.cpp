// hst._native, which the Python package wraps. Every call that may take long runs without the GIL.
#include <algorithm>

#include "engine/api/arrays.hpp"
#include "engine/settings/image_options.hpp"
#include "hst/files.hpp"
#include "tools/python/scans.hpp"

namespace hst::python {
namespace {

template <class T>
using Image = std::optional<nb::ndarray<const T, nb::c_contig, nb::device::cpu>>;
template <class T>
using Table = nb::ndarray<const T, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using Triple = std::array<double, 3>;

template <class T>
std::span<const T> pixels_of(const Image<T>& image) {
  return image ? std::span(image->data(), image->size()) : std::span<const T>();
}

nb::tuple counts_of(const LiveStatus& status) {
  return nb::make_tuple(status.pushed, status.dropped, status.processed, status.in_window, status.replaced_values);
}

void translate(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    const bool usage = dynamic_cast<const UsageError*>(&error) != nullptr;
    PyErr_SetObject(support(usage ? "UsageError" : "Error").ptr(), message_of(error.what()).ptr());
  }
}

void bind_image_kernels(nb::class_<Engine>& engine) {
  engine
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
  return options.applied_to({.mask = pixels_of(mask), .dark = pixels_of(dark), .norm = pixels_of(flat)});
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
  const nb::call_guard<ReleasedGil> released;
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
      .def("status", [](const Live& self) { return counts_of(self.status()); })
      .def("device", &Live::device)
      .def("set_center", &Live::set_center, released)
      .def("clear", &Live::clear, released);
}

// The name, how a value is written, and whether only files have it.
nb::list setting_rows() {
  nb::list rows;
  for (const Setting& setting : settings_table())
    rows.append(nb::make_tuple(std::string(setting.name), std::string(setting.values), setting.scope == Scope::files));
  return rows;
}

void bind(nb::module_& module) {
  nb::set_leak_warnings(false);  // They would print at exit, for an engine that a daemon thread still holds.
  nb::register_exception_translator(translate);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(stop_calls));
  module.attr("version") = std::string(version());
  module.def("setting_rows", setting_rows);
  bind_files(module);
  nb::class_<Engine> engine = bind_engine(module);
  bind_image_kernels(engine);
  bind_integration(module);
  bind_transform(module);
  bind_live(module);
}

}  // namespace
}  // namespace hst::python

NB_MODULE(_native, module) { hst::python::bind(module); }  // NOLINT: the macro's own code.
