#include "io/phantom/phantom_file.hpp"

#include "engine/devices/host.hpp"
#include "hst/reconstruct.hpp"
#include "io/base/file.hpp"
#include "io/phantom/frame_stack.hpp"
#include "io/write/publish/staged_file.hpp"
#include "io/write/publish/target.hpp"

namespace hst {
namespace {

using h5::Handle;

constexpr Index phantom_format_version = 1;

void write_quantity(const h5::Writer& h5, const Handle& group, const char* name, std::optional<double> value,
                    const char* units) {
  if (value) h5.attribute(h5.dataset(group, name, *value), "units", units);
}

void write_times(const StackWriter& stacks, const Handle& group, const char* name, Index frames) {
  if (!stacks.file.frame_time_s) return;
  std::vector<double> times(frames);
  for (Index k = 0; k < frames; ++k) times[k] = static_cast<double>(k) * *stacks.file.frame_time_s;
  stacks.h5.attribute(stacks.h5.dataset(group, name, times), "units", "s");
}

void write_exchange(const StackWriter& stacks, const Handle& root) {
  const h5::Writer& h5 = stacks.h5;
  const ScanInfo& scan = stacks.scan.info();
  const auto group = [&](const Handle& parent, const char* name) {
    return h5.own(H5Gcreate2(parent.get(), name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  };
  h5.dataset(root, "implements", "exchange:measurement");
  const Handle instrument = group(group(root, "measurement"), "instrument");
  write_quantity(h5, group(instrument, "detector"), "actual_pixel_size_x", stacks.file.pixel_size_um, "um");
  write_quantity(h5, group(instrument, "monochromator"), "energy", stacks.file.energy_kev, "keV");
  write_quantity(h5, group(group(instrument, "camera_motor_stack"), "setup"), "camera_distance", stacks.file.distance_m,
                 "m");

  if (const auto height = stacks.scan.spec().height; height && stacks.file.pixel_size_um)
    write_quantity(h5, group(group(instrument, "sample_motor_stack"), "setup"), "y",
                   *height * *stacks.file.pixel_size_um / 1000, "mm");

  const Handle exchange = group(root, "exchange");
  write_times(stacks, exchange, "time", scan.projections);
  h5.attribute(h5.dataset(exchange, "theta", scan.angles_deg), "units", "degrees");
  stacks.write(exchange, "data_dark", {.darks = scan.darks});
  stacks.write(exchange, "data_white", {.flats = scan.flat_frames()});
  h5.attribute(stacks.write(exchange, "data", {.projections = scan.projections}), "axes", "theta:y:x");
}

void write_nxtomo(const StackWriter& stacks, const Handle& root) {
  const h5::Writer& h5 = stacks.h5;
  const ScanInfo& scan = stacks.scan.info();
  h5.attribute(root, "default", "entry0000");
  const Handle entry = h5.group(root, "entry0000", "NXentry");
  h5.attribute(entry, "default", "data");
  h5.dataset(entry, "definition", "NXtomo");
  const Handle instrument = h5.group(entry, "instrument", "NXinstrument"),
               sample = h5.group(entry, "sample", "NXsample");
  const Handle detector = h5.group(instrument, "detector", "NXdetector");
  h5.dataset(sample, "name", "phantom");
  for (const char* name : {"x_pixel_size", "y_pixel_size"})
    write_quantity(h5, detector, name, stacks.file.pixel_size_um, "um");
  write_quantity(h5, detector, "distance", stacks.file.distance_m, "m");
  write_quantity(h5, h5.group(instrument, "beam", "NXbeam"), "incident_energy", stacks.file.energy_kev, "keV");

  const FrameCounts counts{scan.darks, scan.flat_frames(), scan.projections};
  constexpr Index projection_key = 0, flat_key = 1, dark_key = 2;
  std::vector<Index> keys(counts.darks, dark_key);
  keys.resize(counts.darks + counts.flats, flat_key);
  std::vector<double> angles(keys.size(), 0);
  keys.resize(counts.total(), projection_key);
  angles.insert(angles.end(), scan.angles_deg.begin(), scan.angles_deg.end());

  write_times(stacks, detector, "start_time", counts.total());
  if (const PhantomSpec& spec = stacks.scan.spec();
      (spec.axis.pitch != 0 || spec.height) && stacks.file.pixel_size_um) {
    std::vector<double> heights = angles;
    for (double& height : heights)
      height = (height * spec.axis.pitch / 360 + spec.height.value_or(0)) * *stacks.file.pixel_size_um;
    h5.attribute(h5.dataset(sample, "y_translation", heights), "units", "um");
  }

  const Handle plot = h5.group(entry, "data", "NXdata");
  h5.attribute(plot, "signal", "data");
  const auto link = [&](const Handle& dataset, const char* name) {
    h5.check(H5Olink(dataset.get(), plot.get(), name, H5P_DEFAULT, H5P_DEFAULT));
  };
  const Handle rotation = h5.dataset(sample, "rotation_angle", angles);
  h5.attribute(rotation, "units", "degree");
  link(rotation, "rotation_angle");
  link(h5.dataset(detector, "image_key", keys), "image_key");
  const Handle data = stacks.write(detector, "data", counts);
  h5.attribute(data, "interpretation", "image");
  link(data, "data");
}

template <class Item>
void write_field(const h5::Writer& h5, const Handle& group, const char* name, const std::vector<Item>& items,
                 double Item::*field, const char* units = "pixel") {
  if (items.empty()) return;
  std::vector<double> values;
  values.reserve(items.size());
  for (const Item& item : items) values.push_back(item.*field);
  h5.attribute(h5.dataset(group, name, values), "units", units);
}

void write_truth(const h5::Writer& h5, const Handle& group, const PhantomSpec& spec, const PhantomFile& file) {
  h5.dataset(group, "version", std::string(version()));
  h5.dataset(group, "format_version", phantom_format_version);
  write_quantity(h5, group, "center", spec.axis.center, "pixel");
  write_quantity(h5, group, "center_row", spec.axis.center_row, "pixel");
  write_quantity(h5, group, "tilt", spec.axis.tilt_deg, "degree");
  write_quantity(h5, group, "roll", spec.axis.roll_deg, "degree");
  write_quantity(h5, group, "source_distance", file.source_distance_m, "m");
  if (spec.axis.pitch != 0) write_quantity(h5, group, "pitch", spec.axis.pitch, "pixel");
  write_quantity(h5, group, "lift", spec.height, "pixel");
  if (spec.growth > 0) h5.dataset(group, "growth", spec.growth);
  for (const auto& [name, field] :
       {std::pair{"x", &Ball::x}, {"y", &Ball::y}, {"z", &Ball::z}, {"radius", &Ball::radius}})
    write_field(h5, group, name, spec.balls, field);
  write_field(h5, group, "attenuation", spec.balls, &Ball::attenuation, "1/pixel");
  for (const auto& [name, field] : {std::pair{"rod_x", &Rod::x}, {"rod_y", &Rod::y}, {"rod_radius", &Rod::radius}})
    write_field(h5, group, name, spec.rods, field);
  write_field(h5, group, "rod_attenuation", spec.rods, &Rod::attenuation, "1/pixel");
  // Named as no stage is, so that a reader does not take them for a record of the motion.
  write_field(h5, group, "du", spec.shifts, &Shift::column);
  write_field(h5, group, "dv", spec.shifts, &Shift::row);
}

void write_shift_table(StagedFile& staged, const std::vector<Shift>& shifts) {
  std::string text = "column,row\n";
  for (const Shift& shift : shifts) text += concat(shift.column, ',', shift.row, '\n');
  File file(staged.begin(std::ssize(text)), File::Mode::create);
  file.write_at(0, std::as_bytes(std::span(text)));
  file.close();
}

}  // namespace

void write_phantom(const PhantomSpec& spec, const PhantomFile& file, const Observer& observer) {
  if (!is_hdf5_name(file.name))
    throw UsageError(concat("--output '", file.name, "': a scan's name must end in .h5, .hdf5, .nx or .nxs"));
  if (file.compression != Compression::none && file.chunks == PhantomFile::Chunks::none)
    throw UsageError("HDF5 compresses only chunks, so --compression needs --chunks frame or sinogram");
  if (spec.near_field && file.chunks == PhantomFile::Chunks::sinogram)
    throw UsageError("--ctf computes whole frames, so it needs --chunks none or frame");
  if (is_hdf5_name(file.shifts_name))
    throw UsageError(concat("--save-shifts '", file.shifts_name, "': this is a table of text; name it .csv"));
  const PhantomScan scan(spec);
  const ScanInfo& info = scan.info();
  const Index bytes =
      (info.projections + info.flat_frames() + info.darks) * info.rows * info.columns * sample_bytes(info.type);

  ThreadPool pool(narrow<int>(file.threads.value_or(usable_cores())));
  StagedFile staged({.name = file.name, .overwrite = file.overwrite}, observer);
  std::optional<StagedFile> table;
  if (!file.shifts_name.empty())
    write_shift_table(table.emplace(OutputRequest{.name = file.shifts_name, .overwrite = file.overwrite}, observer),
                      spec.shifts);
  const std::string path = staged.begin(file.compression == Compression::none ? bytes : 0);
  {
    const h5::Writer h5(file.name);
    Handle root = h5.file(path);
    write_truth(h5, h5.group(root, "phantom", "NXcollection"), spec, file);
    (file.layout == PhantomFile::Layout::nxtomo ? write_nxtomo : write_exchange)({h5, scan, file, pool, observer},
                                                                                 root);
    h5.close(root);
  }
  staged.publish();
  if (table) table->publish();
}

}  // namespace hst
