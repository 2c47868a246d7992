// The functions of hst/hst.h.
#include <optional>

#include "engine/c_api/convert.hpp"
#include "engine/settings/table.hpp"

using namespace hst;
using namespace hst::c;

// NOLINTBEGIN(readability-identifier-naming): these are C's names.
struct hst_engine {
  Engine engine;
  std::string device = engine.device();
  std::optional<Report> report;
  std::string setting_text;
};
struct hst_integration {
  Integration integration;
};
struct hst_transform {
  Transform transform;
};
struct hst_live {
  Live live;
};
// NOLINTEND(readability-identifier-naming)

namespace {

auto& engine_of(auto* handle) { return required("engine", handle).engine; }
auto& transform_of(auto* handle) { return required("transform", handle).transform; }
auto& live_of(auto* handle) { return required("live", handle).live; }

// The handle is null after a failure.
template <class Handle, class Make>
hst_status create(Handle** handle, const Make& make) {
  return guarded([&] {
    required("the place for the handle", handle) = nullptr;
    *handle = new Handle{make()};
  });
}

}  // namespace

const char* hst_last_error() { return last_error; }
const char* hst_version() { return version().data(); }

hst_status hst_engine_create(const char* const* settings, void* cuda_stream, hst_engine** engine) {
  return create(engine, [&] { return Engine(settings_of(settings), cuda_stream); });
}
void hst_engine_destroy(hst_engine* engine) { delete engine; }
hst_status hst_engine_configure(hst_engine* engine, const char* const* settings) {
  return guarded([&] { engine_of(engine).configure(settings_of(settings, engine_of(engine).settings())); });
}
const char* hst_engine_device(const hst_engine* engine) { return engine != nullptr ? engine->device.c_str() : ""; }

hst_status hst_volume_shape(const hst_engine* engine, const hst_scan* scan, int64_t shape[3]) {
  return guarded([&] { store(engine_of(engine).volume_shape(scan_of(scan)), shape); });
}
hst_status hst_reconstruct(hst_engine* engine, const hst_scan* scan, const hst_array* volume,
                           const hst_callbacks* callbacks) {
  return guarded([&] {
    engine->report = engine_of(engine).reconstruct(scan_of(scan), view_of("volume", volume), observer_of(callbacks));
  });
}
hst_status hst_reconstruct_through(hst_engine* engine, const hst_scan* scan, const hst_transfer* transfer,
                                   const hst_callbacks* callbacks) {
  return guarded([&] {
    Transfer ends(scan_of(scan), required("transfer", transfer));
    engine->report = engine_of(engine).reconstruct(ends, ends, observer_of(callbacks));
  });
}
hst_status hst_result(const hst_engine* engine, const char* name, double* value) {
  return guarded([&] {
    const std::optional<Report>& report = required("engine", engine).report;
    if (!report) throw UsageError("there is no result before the first reconstruction");
    const IntegerScale scale = report->volume.scale.value_or(IntegerScale{});
    const std::vector<double>& residuals = report->residuals;
    const auto if_solved = [&](const auto& get) {
      return residuals.empty() ? std::nullopt : std::optional<double>(get());
    };
    const std::optional<double> values[] = {report->center,
                                            report->tilt_deg,
                                            report->roll_deg,
                                            scale.factor,
                                            scale.offset,
                                            report->best,
                                            report->strength,
                                            if_solved([&] { return residuals.size() - 1; }),
                                            if_solved([&] { return residuals.back(); }),
                                            report->source_distance_m,
                                            report->pitch,
                                            report->reversed ? 1 : 0};
    const std::string_view wanted = &required("name", name);
    const auto found = values[parse_choice(
        wanted,
        "center|tilt|roll|scaling_factor|offset|best|strength|iterations|residual|source_distance|pitch|reversed")];
    if (!found)
      throw UsageError(wanted == "best" ? "the last reconstruction was no sweep with a best value"
                                        : concat("the last reconstruction's method has no ", wanted));
    required("value", value) = *found;
  });
}

hst_status hst_result_setting(hst_engine* engine, const char* name, const char** value) {
  return guarded([&] {
    hst_engine& own = required("engine", engine);
    if (!own.report) throw UsageError("there is no result before the first reconstruction");
    own.setting_text = find_setting(&required("name", name)).get(own.report->volume.settings.value());
    required("value", value) = own.setting_text.c_str();
  });
}

hst_status hst_pack(hst_engine* engine, const hst_array* rows, const hst_array* packed) {
  return guarded([&] { engine_of(engine).pack(floats("rows", rows), floats("packed", packed)); });
}
hst_status hst_unpack(hst_engine* engine, const hst_array* packed, const hst_array* rows, float scaling) {
  return guarded([&] { engine_of(engine).unpack(floats("packed", packed), floats("rows", rows), scaling); });
}
hst_status hst_ramp_filter(hst_engine* engine, const hst_array* rows) {
  return guarded([&] { engine_of(engine).ramp_filter(floats("rows", rows)); });
}
hst_status hst_backproject(hst_engine* engine, const hst_array* projections, const double* angles_deg,
                           const hst_array* volume, float scaling) {
  return guarded([&] {
    const View<float> values = floats("projections", projections);
    engine_of(engine).backproject(values, angles_for(values.shape, angles_deg), floats("volume", volume), scaling);
  });
}
hst_status hst_min_max(hst_engine* engine, const hst_array* values, float* min, float* max) {
  return guarded([&] {
    const Statistics found = engine_of(engine).min_max(input("values", values));
    required("min", min) = found.min;
    required("max", max) = found.max;
  });
}
hst_status hst_median(hst_engine* engine, const hst_array* frames, const hst_array* filtered,
                      const char* const* options) {
  return guarded([&] {
    MedianOptions given;
    for_each_pair(options, [&](auto name, auto text) { given.set(name, text); });
    engine_of(engine).median(input("frames", frames), view_of("filtered", filtered), given.filter());
  });
}

hst_status hst_transform_create(const double* angles_deg, const int64_t projections_shape[3], int64_t size,
                                const char* const* settings, void* cuda_stream, hst_transform** transform) {
  return create(transform, [&] {
    const Shape shape{required("projections_shape", projections_shape), projections_shape[1], projections_shape[2]};
    return Transform(angles_for(shape, angles_deg), shape.rows, shape.columns, settings_of(settings), size,
                     cuda_stream);
  });
}
hst_status hst_transform_create_from_matrices(const double* matrices, const int64_t projections_shape[3], int64_t size,
                                              const char* const* settings, void* cuda_stream,
                                              hst_transform** transform) {
  return create(transform, [&] {
    const Index count = required("projections_shape", projections_shape);
    if (count < 1 || count > max_projections)
      throw UsageError(concat("matrices: expected 1 to ", max_projections, ", not ", count));
    std::vector<Transform::Matrix> copies(count);
    std::memcpy(copies.data(), &required("matrices", matrices), count * sizeof(Transform::Matrix));
    return Transform::of_matrices(copies, projections_shape[1], projections_shape[2], settings_of(settings), size,
                                  cuda_stream);
  });
}
void hst_transform_destroy(hst_transform* transform) { delete transform; }
hst_status hst_transform_volume_shape(const hst_transform* transform, int64_t shape[3]) {
  return guarded([&] { store(transform_of(transform).volume_shape(), shape); });
}
hst_status hst_forward(const hst_transform* transform, const hst_array* volume, const hst_array* projections) {
  return guarded(
      [&] { transform_of(transform).forward(floats("volume", volume), floats("projections", projections)); });
}
hst_status hst_adjoint(const hst_transform* transform, const hst_array* projections, const hst_array* volume) {
  return guarded(
      [&] { transform_of(transform).adjoint(floats("projections", projections), floats("volume", volume)); });
}

hst_status hst_integration_create(hst_engine* engine, const hst_calibration* calibration, int64_t rows, int64_t columns,
                                  const char* const* options, const uint8_t* mask, const float* dark, const float* flat,
                                  hst_integration** integration) {
  return create(integration, [&] {
    IntegrationOptions given;
    for_each_pair(options, [&](auto name, auto text) { given.set(name, text); });
    return Integration(engine_of(engine), calibration_of(calibration), rows, columns, given.azimuthal,
                       corrections_of(given, rows, columns, mask, dark, flat));
  });
}
hst_status hst_integration_from_table(hst_engine* engine, const hst_table* table, int64_t rows, int64_t columns,
                                      const char* const* options, const uint8_t* mask, const float* dark,
                                      const float* flat, hst_integration** integration) {
  return create(integration, [&] {
    IntegrationOptions given;
    for_each_pair(options, [&](auto name, auto text) { given.set_for_table(name, text); });
    const std::vector<TableEntry> entries = entries_of(required("table", table));
    const TableLayout layout = table->entry_major != 0 ? TableLayout::entry_major : TableLayout::bin_major;
    return Integration(engine_of(engine), LookUpTable{entries, table->bins, layout}, rows, columns,
                       corrections_of(given, rows, columns, mask, dark, flat));
  });
}
void hst_integration_destroy(hst_integration* integration) { delete integration; }
hst_status hst_integration_radial(const hst_integration* integration, const double** radial, int64_t* bins) {
  return guarded([&] {
    const std::vector<double>& centres = required("integration", integration).integration.radial();
    required("radial", radial) = centres.empty() ? nullptr : centres.data();
    required("bins", bins) = integration->integration.bins();
  });
}
hst_status hst_integrate(hst_integration* integration, const hst_array* frames, float* intensity, float* count,
                         float* errors, float* sums) {
  return guarded([&] {
    required("integration", integration)
        .integration.integrate(input("frames", frames), {intensity, sums, count, errors});
  });
}

hst_status hst_live_create(const hst_live_spec* spec, const char* const* settings, const hst_callbacks* callbacks,
                           void* cuda_stream, hst_live** live) {
  return create(live, [&] {
    const auto [rows, columns, type, window, queue, drop] = required("spec", spec);
    return Live({rows, columns, static_cast<SampleType>(type), window, queue != 0 ? queue : LiveSpec{}.queue,
                 drop != 0 ? WhenFull::drop : WhenFull::wait},
                settings_of(settings), observer_of(callbacks), cuda_stream);
  });
}
void hst_live_destroy(hst_live* live) { delete live; }
hst_status hst_live_push_darks(hst_live* live, const hst_array* frames) {
  return guarded([&] { live_of(live).push_darks(input("darks", frames)); });
}
hst_status hst_live_push_flats(hst_live* live, const hst_array* frames) {
  return guarded([&] { live_of(live).push_flats(input("flats", frames)); });
}
hst_status hst_live_push(hst_live* live, const hst_array* projections, const double* angles_deg) {
  return guarded([&] {
    const AnyConstView frames = input("projections", projections);
    live_of(live).push(frames, angles_for(frames.shape, angles_deg));
  });
}
hst_status hst_live_slices(hst_live* live, const hst_cut* cuts, const hst_array* images, hst_live_counts* counts) {
  return guarded([&] {
    const View<float> out = floats("images", images);
    check_array("images", out);
    std::vector<Cut> converted;
    for (const hst_cut& cut : std::span(&required("cuts", cuts), out.shape.planes))
      converted.push_back({std::to_array(cut.origin), std::to_array(cut.down), std::to_array(cut.right)});
    store(live_of(live).slices(converted, out), counts);
  });
}
hst_status hst_live_volume(hst_live* live, int64_t bin, const hst_array* volume, hst_live_counts* counts) {
  return guarded([&] { store(live_of(live).volume(bin, floats("volume", volume)), counts); });
}
hst_status hst_live_volume_shape(const hst_live* live, int64_t bin, int64_t shape[3]) {
  return guarded([&] { store(live_of(live).volume_shape(bin), shape); });
}
hst_status hst_live_status(const hst_live* live, hst_live_counts* counts) {
  return guarded([&] { store(live_of(live).status(), &required("counts", counts)); });
}
hst_status hst_live_set_center(hst_live* live, double center) {
  return guarded([&] { live_of(live).set_center(center); });
}
hst_status hst_live_clear(hst_live* live) {
  return guarded([&] { live_of(live).clear(); });
}
