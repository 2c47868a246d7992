// NeXus scans, which hold all frames in one stack and an image key for each: NXtomo, and what Diamond writes.
#include <algorithm>
#include <cmath>

#include "engine/settings/parse.hpp"
#include "io/read/layouts/flips.hpp"
#include "io/read/layouts/frame_times.hpp"
#include "io/read/layouts/named_frames.hpp"
#include "io/read/layouts/pixel_mask.hpp"
#include "io/read/layouts/tracks.hpp"
#include "io/read/layouts/values.hpp"
#include "io/read/storage/open_dataset.hpp"

namespace hst {
namespace {

// Diamond stores keys as floating-point numbers.
constexpr double alignment = -1, projection = 0, flat = 1, dark = 2, invalid = 3;

// The first of the paths that leads somewhere. If none does, the first that is a link says why.
std::optional<h5::Node> first_found(const h5::Node& entry, const std::vector<std::string>& paths) {
  for (const std::string& path : paths)
    if (auto node = entry.try_find(path)) return node;
  for (const std::string& path : paths)
    if (entry.has(path)) return entry.at(path);
  return std::nullopt;
}

// Each run of flats is a series. Frames that count for nothing do not end one.
void sort_frames(const h5::Node& key_dataset, const StackPtr& stack, FoundScan& scan) {
  std::vector<double> keys = read_numbers(key_dataset, scan);
  if (stack && std::ssize(keys) * scan.exposures == stack->info().shape.planes)
    keys = each_repeated(keys, scan.exposures);
  scan.keyed_frames = std::ssize(keys);
  std::vector<Index>& projections = scan.projections.value.frames;
  std::vector<Series>&flats = scan.flats.value, &darks = scan.darks.value;
  double previous = invalid;
  for (Index frame = 0; frame < scan.keyed_frames; ++frame) {
    const double key = keys[frame];
    if (key == projection) {
      projections.push_back(frame);
    } else if (key == flat) {
      if (previous != flat) flats.push_back({stack, {}, static_cast<double>(projections.size()) - 0.5});
      flats.back().frames.push_back(frame);
    } else if (key == dark) {
      if (darks.empty()) darks.push_back({stack});
      darks.back().frames.push_back(frame);
    } else if (key == alignment || key == invalid ||
               (std::isnan(key) && (!stack || stack->info().lacks_plane(frame)))) {
      continue;
    } else {
      throw Error(concat(key_dataset.name(), " gives frame ", frame, " the key ", key,
                         "; NXtomo has 0 for a projection, 1 for a flat, 2 for a dark and 3 to leave it out"));
    }
    previous = key;
  }
  if (stack && stack->info().shape.planes > scan.keyed_frames)
    throw Error(concat(stack->info().name, " has ", stack->info().shape.planes, " frames, but ", key_dataset.name(),
                       " has keys for only ", scan.keyed_frames, "; correct the file"));
}

void weigh_exposures(std::vector<double> times, FoundScan& scan) {
  if (std::ssize(times) * scan.exposures == scan.keyed_frames) times = each_repeated(times, scan.exposures);
  if (std::ssize(times) != scan.keyed_frames || times.empty()) return;
  const auto times_of = [&](const Series& series) {
    std::vector<double> chosen;
    for (const Index frame : series.frames)
      if (times[frame] > 0) chosen.push_back(times[frame]);
    return chosen;
  };
  const std::vector<double> of_projections = times_of(scan.projections.value);
  const std::optional<double> usual = typical(of_projections);
  if (!usual) return;
  for (Series& series : scan.flats.value) series.exposure = typical(times_of(series)).value_or(*usual) / *usual;
  if (const auto [shortest, longest] = std::ranges::minmax(of_projections); longest > 1.05 * shortest)
    scan.warnings.push_back(concat("the exposures of the projections vary from ", shortest, " to ", longest,
                                   ", which hst does not correct"));
}

void read_physics(const h5::Node& entry, const std::string& detector, FoundScan& scan) {
  const Metadata metadata(entry, scan);
  const auto pixel_um = [&](const std::string& name) {
    return first_of({metadata.pixel_size_um("sample/" + name, "um"), metadata.pixel_size_um(detector + name, "um")});
  };
  scan.pixel_size_um = pixel_um("x_pixel_size");
  if (const auto height = pixel_um("y_pixel_size");
      scan.pixel_size_um && height && std::abs(*height / *scan.pixel_size_um - 1) > 0.01)
    scan.warnings.push_back(concat("the pixels are ", rounded_text(*scan.pixel_size_um, 4), " um wide and ",
                                   rounded_text(*height, 4), " um high, but hst takes them as square"));
  const std::optional<double> effective_m = metadata.distance_m("sample/propagation_distance", "m");
  scan.distance_m = first_of({effective_m, metadata.distance_m(detector + "distance", "mm")});
  scan.distance_is_effective = effective_m.has_value();
  scan.energy_kev = first_of({metadata.energy_kev("instrument/beam/incident_energy", "keV"),
                              metadata.energy_kev("beam/incident_energy", "keV")});
}

// One value for the whole scan is no fault.
void warn_of_unused_control(const h5::Node& entry, FoundScan& scan) {
  if (!scan.monitor.name.empty() || !scan.projections.problem.empty() || !entry.has("control/data")) return;
  try {
    const h5::Node control = entry.at("control/data");
    if (const Index readings = shape_of(control.dimensions()).planes; readings > 1)
      throw Error(concat(control.name(), " has ", readings, " readings, and not one number for each frame"));
  } catch (const Error& error) {
    scan.warnings.push_back(concat("the monitor is not used: ", error.what()));
  }
}

// `detector` and `plot` are groups of the entry, with a slash at their end.
FoundScan read_entry(const h5::Node& entry, std::string layout, const std::string& detector, const std::string& plot,
                     const std::vector<std::string>& angle_paths) {
  FoundScan scan{.layout = std::move(layout)};
  Series& projections = scan.projections.value;
  scan.projections.attempt([&] {
    const std::optional<h5::Node> data = first_found(entry, {detector + "data", plot + "data"});
    for (const std::string& path : {detector, plot})
      if (const auto group = entry.try_find(path); group && !data && !projections.stack)
        projections.stack = open_numbered_data(*group);
    if (projections.stack) return;
    const h5::Node frames = data ? *data : entry.at(detector + "data");
    projections.stack = open_dataset(frames);
    scan.exposures = exposures_in(frames);
    if (projections.stack->info().single_image) projections.stack = transposed(projections.stack);
  });
  // Even without the frames, the keys tell what the scan was.
  const std::string frames_problem = scan.projections.problem;
  scan.projections.attempt([&] {
    std::optional<h5::Node> keys = entry.find(detector + "image_key_control");
    if (!keys) keys = first_found(entry, {detector + "image_key", plot + "image_key"});
    if (keys)
      sort_frames(*keys, projections.stack, scan);
    else if (projections.stack)
      projections = Series::all_of(projections.stack);
  });
  if (!frames_problem.empty()) scan.projections.problem = frames_problem;
  scan.angles.attempt([&] {
    if (const auto angles = first_found(entry, angle_paths)) scan.angles.value = read_angles(*angles, scan);
  });
  weigh_exposures(Metadata(entry, scan).numbers(detector + "count_time"), scan);
  read_flips(entry, detector, scan);
  if (const std::optional<bool> is_mcstas = has_mcstas_axes(entry); scan.layout == "NXtomo")
    scan.upward_axes = !is_mcstas ? "yz" : *is_mcstas ? "y" : "z";
  read_physics(entry, detector, scan);
  if (const std::optional<h5::Node> group = entry.try_find(detector)) add_pixel_masks(*group, scan);
  std::vector<std::string> groups{"."};
  // Diamond's tomo_entry links only to some of what the entry around it has recorded.
  if (entry.base_name() == "tomo_entry") groups.push_back(entry.path().substr(0, entry.path().rfind('/') + 1));
  find_tracks(entry, groups, 3, scan);
  std::vector<std::string> clocks{detector, plot};
  for (const char* clock : {"/instrument/actualTime/", "/instrument/NDAttributes/"})
    for (const std::string& group : groups) clocks.push_back(group + clock);
  find_frame_times(entry, clocks, scan);
  warn_of_unused_control(entry, scan);
  return scan;
}

bool is_nxtomo(const h5::Node& group) {
  return group.text("definition") == "NXtomo" ||
         (!group.has("tomo_entry") && group.has("instrument/detector/image_key"));
}

FoundScan read_nxtomo(const h5::Node& entry) {
  return read_entry(entry, entry.base_name() == "tomo_entry" ? "Diamond NeXus" : "NXtomo", "instrument/detector/",
                    "data/", {"sample/rotation_angle", "data/rotation_angle"});
}

// Diamond's newer files name no definition, and counters beside the camera have image keys too.
std::optional<std::string> find_camera(const h5::Node& entry) {
  const std::optional<h5::Node> instrument = entry.try_find("instrument");
  if (!instrument || entry.has("tomo_entry")) return std::nullopt;
  std::optional<std::string> without_frames;
  for (const std::string& name : instrument->children()) {
    if (!instrument->has(name + "/image_key") || !instrument->has(name + "/data")) continue;
    const std::optional<h5::Node> data = instrument->try_find(name + "/data");
    if (data && data->is_dataset() && data->dimensions().size() >= 3) return name;
    if (!data && (!without_frames || name == "imaging")) without_frames = name;
  }
  return without_frames;
}

FoundScan read_diamond(const h5::Node& entry) {
  const std::string camera = find_camera(entry).value();
  std::vector<std::string> angle_paths{"sample/rotation_angle"};
  if (const std::optional<h5::Node> plot = entry.try_find(camera))
    // The measured position sorts before the demanded one, whose name adds _set.
    for (const std::string& name : plot->children())
      if (contains(lower_case(name), "theta") || contains(lower_case(name), "rot"))
        angle_paths.push_back(concat(camera, '/', name));
  return read_entry(entry, "Diamond NeXus", "instrument/" + camera + "/", camera + "/", angle_paths);
}

// Raw BLISS files have an entry for each part of a scan, named 1.1, 2.1 and so on.
bool is_bliss(const h5::Node& group) {
  const std::string name = group.base_name();
  return contains(name, ".") && number_in(name) && group.has("title") &&
         (group.has("measurement") || group.has("technique") || group.has("instrument"));
}

FoundScan refuse_bliss(const h5::Node& entry) {
  throw Error(concat(entry.file(), " is a raw BLISS file, with darks, flats and projections in separate entries. ",
                     "Convert it to NXtomo with 'nxtomomill h52nx', or name its datasets: ", entry.file(),
                     "::/4.1/measurement/CAMERA with --flats, --darks and --angles"));
}

}  // namespace

const Layout nxtomo_layout{is_nxtomo, read_nxtomo};
const Layout diamond_layout{[](const h5::Node& group) { return find_camera(group).has_value(); }, read_diamond};
const Layout bliss_layout{is_bliss, refuse_bliss};

}  // namespace hst
