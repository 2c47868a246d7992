#include "tools/python/scans.hpp"

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>

#include <algorithm>

#include "hst/files.hpp"
#include "io/base/paths.hpp"
#include "io/jobs/option_files.hpp"
#include "io/jobs/volume_file.hpp"
#include "io/read/scan/open_scan.hpp"

namespace hst::python {
namespace {

using Bytes = nb::ndarray<std::uint8_t, nb::c_contig, nb::device::cpu>;
using References = std::optional<In>;
using Series = std::tuple<Index, double, double>;

// A scan in arrays, which it keeps alive.
class ArrayScan {
 public:
  ArrayScan(In projections, Angles angles, References flats, References darks, const std::vector<Series>& series)
      : projections_(std::move(projections)),
        angles_(std::move(angles)),
        flats_(std::move(flats)),
        darks_(std::move(darks)) {
    for (const auto& [frames, position, exposure] : series) series_.push_back({frames, position, exposure});
  }

  Scan views() const {
    return {view_of("projections", projections_), span_of(angles_), flats_ ? view_of("flats", *flats_) : AnyConstView(),
            darks_ ? view_of("darks", *darks_) : AnyConstView(), series_};
  }

 private:
  In projections_;
  Angles angles_;
  References flats_, darks_;
  std::vector<FlatSeries> series_;
};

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

Scan input_of(const ArrayScan& scan) { return scan.views(); }
const Source& input_of(const FileScan& scan) { return scan; }

template <class AnyScan>
nb::tuple reconstruct_scan(Engine& engine, const AnyScan& scan, const nb::callable& allocate, nb::handle progress) {
  Out volume;
  const auto volume_for = [&](const VolumeInfo& info) {
    with_gil([&] { volume = nb::cast<Out>(allocate(shape_of_result(info)), false); });
    return info.series ? planes_of_series(volume, info) : view_of("out", volume);
  };
  const Observer observer = observer_of(progress);
  return tuple_of(without_gil([&] { return engine.reconstruct(input_of(scan), volume_for, observer); }));
}

template <class AnyScan>
double center_of(Engine& engine, const AnyScan& scan) {
  const Observer observer = observer_of();
  return without_gil([&] { return engine.settle(input_of(scan), observer); }).center.value();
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

std::unique_ptr<FileScan> opened_scan(const nb::bytes& path, const Pairs& pairs) {
  const std::string name = text_of(path);
  const Settings settings = settings_of(pairs);
  validate(settings);
  const Observer observer = observer_of();
  return without_gil([&] { return open_scan(name, settings, observer); });
}

nb::dict facts_of(const FileScan& scan) {
  const ScanInfo& info = scan.info();
  std::vector<Series> flats;
  flats.reserve(info.flats.size());
  for (const auto& [frames, position, exposure] : info.flats) flats.emplace_back(frames, position, exposure);
  nb::dict facts;
  facts["shape"] = tuple_of({info.projections, info.rows, info.columns});
  facts["dtype"] = std::string(name_of(info.type));
  facts["block"] = info.block_projections;
  facts["angles"] = info.angles_deg;
  facts["times"] = info.times_s;
  facts["flats"] = flats;
  facts["darks"] = info.darks;
  facts["pixel_size"] = info.pixel_size_um;
  facts["energy"] = info.energy_kev;
  facts["distance"] = info.distance_m;
  facts["source_distance"] = info.source_distance_m;
  return facts;
}

std::span<std::byte> bytes_of(const Bytes& out) { return std::as_writable_bytes(std::span(out.data(), out.size())); }

void read_references(const FileScan& scan, bool flats, const std::vector<Index>& frames, Range rows, const Bytes& out) {
  const Index pixels = rows.size() * scan.info().columns;
  const std::span values(same_bits<float*>(out.data()), frames.size() * pixels);
  for (Index i = 0; i < std::ssize(frames); ++i)
    scan.read_reference(flats ? Reference::flat : Reference::dark, frames[i], rows, values.subspan(i * pixels, pixels));
}

VolumeFile opened_volume(const nb::bytes& path) {
  const std::string name = text_of(path);
  std::optional<VolumeFile> file = without_gil([&] { return open_volume(name); });
  if (!file) throw Error(concat(name, paths::exists(name) ? " is no volume of hst's" : " does not exist"));
  return std::move(*file);
}

nb::dict facts_of_volume(const VolumeFile& file) {
  const VolumeInfo& volume = file.volume;
  nb::dict facts;
  facts["shape"] = shape_of_result(volume);
  facts["dtype"] = std::string(name_of(volume.type));
  facts["block"] = file.planes->info().block_frames;
  facts["record"] = nb::bytes(file.record.data(), file.record.size());
  return facts;
}

}  // namespace

// The package checks the frames and rows that it asks for, and makes `out` to their size.
void bind_files(nb::module_& module) {
  using Indices = const std::vector<Index>&;
  module.def("reconstruct_file", reconstruct_files, nb::arg(), nb::arg(), nb::arg().none());
  nb::class_<FileScan>(module, "FileScan")
      .def_static("open", opened_scan)
      .def("facts", facts_of)
      .def("read",
           [](const FileScan& self, Indices frames, Index top, Index bottom, const Bytes& out) {
             without_gil([&] { self.read(frames, {top, bottom}, bytes_of(out)); });
           })
      .def("read_references",
           [](const FileScan& self, bool flats, Indices frames, Index top, Index bottom, const Bytes& out) {
             without_gil([&] { read_references(self, flats, frames, {top, bottom}, out); });
           });
  nb::class_<VolumeFile>(module, "VolumeFile")
      .def_static("open", opened_volume)
      .def("facts", facts_of_volume)
      .def("read", [](const VolumeFile& self, Indices planes, Index top, Index bottom, const Bytes& out) {
        without_gil([&] { self.planes->read(planes, {top, bottom}, bytes_of(out)); });
      });
}

nb::class_<Engine> bind_engine(nb::module_& module) {
  const auto given = nb::arg();
  const auto maybe = nb::arg().none();
  nb::class_<ArrayScan>(module, "ArrayScan")
      .def(nb::init<In, Angles, References, References, const std::vector<Series>&>(), given, given, maybe, maybe,
           given);
  return nb::class_<Engine>(module, "Engine")
      .def("__init__",
           [](Engine* self, const Pairs& pairs, std::uintptr_t stream) {
             const Settings settings = with_option_files_read(settings_of(pairs));
             without_gil([&] { new (self) Engine(settings, stream_at(stream)); });
           })
      .def("configure",
           [](Engine& self, const Pairs& pairs) {
             self.configure(with_option_files_read(settings_of(pairs, self.settings())));
           })
      .def("device", &Engine::device)
      .def("setting",
           [](const Engine& self, const std::string& name) { return str_of(find_setting(name).get(self.settings())); })
      .def("volume_shape",
           [](const Engine& self, const ArrayScan& scan) { return tuple_of(self.volume_shape(scan.views())); })
      .def("reconstruct", reconstruct_scan<ArrayScan>, given, given, maybe)
      .def("reconstruct", reconstruct_scan<FileScan>, given, given, maybe)
      .def("find_center", center_of<ArrayScan>)
      .def("find_center", center_of<FileScan>);
}

}  // namespace hst::python
