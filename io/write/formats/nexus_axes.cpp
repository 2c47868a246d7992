#include "io/write/formats/nexus_axes.hpp"

#include "io/write/record/record.hpp"

namespace hst {
namespace {

// Empty for a plain number.
std::string units_of_option(std::string_view option) {
  constexpr std::pair<std::string_view, std::string_view> units[] = {
      {"center", "pixel"},      {"center-row", "pixel"}, {"sample-diameter", "pixel"}, {"stripe-width", "pixel"},
      {"pitch", "pixel"},       {"tilt", "degree"},      {"roll", "degree"},           {"rotate", "degree"},
      {"source-distance", "m"}, {"distance", "m"},       {"pixel-size", "um"},         {"energy", "keV"}};
  for (const auto& [name, unit] : units)
    if (name == option) return std::string(unit);
  return "";
}

template <class Value>
h5::Handle add_quantity(const h5::Writer& h5, const h5::Handle& group, const char* name, const Value& value,
                        const std::string& units) {
  h5::Handle dataset = h5.dataset(group, name, value);
  if (!units.empty()) h5.attribute(dataset, "units", units);
  return dataset;
}

// Gives the name of the one to plot against.
const char* write_time_axes(const h5::Writer& h5, const h5::Handle& group, const TimeAxis& series) {
  add_quantity(h5, group, "angle", series.angles_deg, "degree");
  h5.attribute(group, "angle_indices", Index{0});
  if (series.times_s.empty()) return "angle";
  add_quantity(h5, group, "time", series.times_s, "s");
  h5.attribute(group, "time_indices", Index{0});
  return "time";
}

// Likewise.
const char* write_plane_axes(const h5::Writer& h5, const h5::Handle& group, const VolumeInfo& volume) {
  if (!volume.sweep.empty()) {
    const std::string name = swept_name(volume);
    h5.attribute(add_quantity(h5, group, "sweep", volume.sweep, units_of_option(name)), "long_name", name);
    return "sweep";
  }
  if (volume.scan) {
    add_quantity(h5, group, "rotation_angle", volume.scan->angles_deg, "degree");
    return "rotation_angle";
  }
  if (!volume.settings) return ".";
  std::vector<double> numbers(volume.slices_a_volume());
  for (Index i = 0; i < std::ssize(numbers); ++i) numbers[i] = static_cast<double>(volume.slice_numbers[i]);
  h5.dataset(group, "slice", numbers);
  if (!volume.slice_axis) return "slice";
  h5.attribute(group, "slice_indices", Index{volume.series ? 1 : 0});
  write_radial(h5, group, *volume.slice_axis);
  return "radial";
}

}  // namespace

void write_axes(const h5::Writer& h5, const h5::Handle& group, const VolumeInfo& volume, bool single_image) {
  std::vector<const char*> axes;
  if (volume.series) axes.push_back(write_time_axes(h5, group, *volume.series));
  if (!single_image) axes.push_back(write_plane_axes(h5, group, volume));
  axes.insert(axes.end(), 2, ".");
  h5.attribute(group, "axes", axes);
}

void write_radial(const h5::Writer& h5, const h5::Handle& group, const RowAxis& axis) {
  h5.attribute(add_quantity(h5, group, "radial", axis.values, axis.units), "long_name", axis.name);
}

void write_data_exchange(const h5::Writer& h5, const h5::Handle& file, const char* frames_path, const ScanInfo& scan) {
  h5.dataset(file, "implements", "exchange:measurement");
  const auto group = [&](const h5::Handle& parent, const char* name) { return h5.group(parent, name, "NXcollection"); };
  const h5::Handle exchange = group(file, "exchange");
  h5.check(H5Lcreate_hard(file.get(), frames_path, exchange.get(), "data", H5P_DEFAULT, H5P_DEFAULT));
  add_quantity(h5, exchange, "theta", scan.angles_deg, "degrees");
  if (!scan.times_s.empty()) add_quantity(h5, exchange, "time_stamp", scan.times_s, "s");
  if (scan.row_axis) write_radial(h5, exchange, *scan.row_axis);

  const h5::Handle instrument = group(group(file, "measurement"), "instrument");
  if (scan.pixel_size_um) {
    const h5::Handle detector = group(instrument, "detector");
    for (const char* name : {"actual_pixel_size_x", "actual_pixel_size_y"})
      add_quantity(h5, detector, name, *scan.pixel_size_um, "um");
  }
  if (scan.energy_kev) add_quantity(h5, group(instrument, "monochromator"), "energy", *scan.energy_kev, "keV");
  if (scan.distance_m) add_quantity(h5, group(instrument, "sample"), "detector_distance", *scan.distance_m * 1e3, "mm");
}

}  // namespace hst
