// Data Exchange, as APS, ALS and Elettra write it.
#include <algorithm>
#include <cmath>

#include "engine/settings/parse.hpp"
#include "io/read/layouts/aps_acquisition.hpp"
#include "io/read/layouts/frame_times.hpp"
#include "io/read/layouts/pixel_mask.hpp"
#include "io/read/layouts/processed_scan.hpp"
#include "io/read/layouts/values.hpp"
#include "io/read/storage/open_dataset.hpp"

namespace hst {
namespace {

bool is_data_exchange(const h5::Node& group) {
  return group.has("data") &&
         (group.base_name().starts_with("exchange") || group.has("data_white") || group.has("data_white_pre"));
}

// `axes` holds where the dataset states none.
StackPtr open_frames_of(const h5::Node& dataset, std::string axes, bool is_sinogram) {
  if (const std::string own = dataset.attribute("axes"); !own.empty()) axes = own;
  axes = lower_case(axes);
  const StackPtr stack = open_dataset(dataset);
  if (stack->info().single_image) return is_sinogram ? transposed(stack) : stack;
  if (axes.starts_with("x:") || contains(axes, ":x:"))
    throw Error(concat(dataset.name(), " has the axes ", axes, ", but hst reads theta:y:x and y:theta:x"));
  return axes.starts_with("y:") ? transposed(stack) : stack;
}

bool is_frame_of_zeros(const Stack& stack, Index plane) {
  const StackInfo& info = stack.info();
  const Index row_bytes = info.shape.columns * sample_bytes(info.type);
  const Index batch = round_up(ceil_div(mib, row_bytes), info.block_rows);
  Scratch scratch;
  GrowingBuffer buffer;
  for (Index row = 0; row < info.shape.rows; row += batch) {
    const Index rows = std::min(batch, info.shape.rows - row);
    const Bytes bytes = buffer.get(rows * row_bytes);
    stack.read({{{plane, 1, 0}}, {{row, rows, 0}}, {0, info.shape.columns}}, {bytes.data(), 0, row_bytes}, scratch);
    if (std::ranges::any_of(bytes, [](std::byte byte) { return byte != std::byte{0}; })) return false;
  }
  return true;
}

// areaDetector leaves one frame of zeros, or one that it never wrote, in a dataset that got no frames.
// Beside a constant, any number of such frames are no measurement.
bool is_placeholder(const Stack& stack, bool has_constant) {
  const Index planes = stack.info().shape.planes;
  if (planes > 1 && !has_constant) return false;
  for (Index plane = 0; plane < planes; ++plane)
    if (!stack.info().lacks_plane(plane) && !is_frame_of_zeros(stack, plane)) return false;
  return true;
}

// `kind` is "flat" or "dark". APS states a constant in place of those that it did not take.
std::vector<Series> read_references(const h5::Node& group, std::string_view kind, FoundScan& scan) {
  const Acquisition acquisition(group, scan);
  const Acquisition::Constant constant = acquisition.constant(kind);
  const Series& projections = scan.projections.value;
  const Shape shape = projections.stack ? projections.stack->info().shape : Shape{};
  const std::optional<h5::Node> data = group.try_find("data");
  std::vector<Series> taken, blank;
  for (const std::string_view ending : {"_pre", "", "_post"}) {
    const std::optional<h5::Node> dataset = group.find(concat(kind == "flat" ? "data_white" : "data_dark", ending));
    if (!dataset) continue;
    const StackPtr stack = open_frames_of(*dataset, data ? data->attribute("axes") : "", shape.rows == 1);
    if (stack->info().shape.size() == 0) continue;
    std::vector<Series>& list = is_placeholder(*stack, constant.value > 0) ? blank : taken;
    list.push_back(Series::all_of(stack));
    // What follows the frames from before the scan closes it.
    if (ending == "_post" || list.size() > 1)
      list.back().position = static_cast<double>(projections.frames.size()) - 0.5;
  }
  if (taken.size() == 3) taken[1].position = std::floor(taken[2].position / 2) + 0.5;
  if (!taken.empty()) return taken;
  if (constant.value > 0 && projections.stack)
    return {
        Series::all_of(constant_stack(constant.name, shape.rows, shape.columns, static_cast<float>(constant.value)))};
  // A dark may truly be zero, and a frame that should be there is missed by name.
  std::erase_if(blank, [&](const Series& series) {
    return series.stack->info().lacks_plane(0) ? acquisition.took_none(kind) : kind == "flat";
  });
  return blank;
}

void read_physics(const h5::Node& instrument, bool is_als, FoundScan& scan) {
  const Metadata metadata(instrument, scan);
  const double magnification = metadata.number("detection_system/objective/magnification").value_or(0);
  const auto at_sample = [&](std::optional<double> camera_um) {
    return camera_um && magnification > 0 ? believable_pixel_size(*camera_um / magnification) : std::nullopt;
  };
  // At APS, pixel_size is the camera's; at ALS it is the sample's.
  scan.pixel_size_um = first_of({metadata.pixel_size_um("detection_system/objective/resolution", "um"),
                                 metadata.pixel_size_um("objective/resolution", "um"),
                                 metadata.pixel_size_um("detector/actual_pixel_size_x", "um"),
                                 is_als ? metadata.pixel_size_um("detector/pixel_size", "mm")
                                        : at_sample(metadata.pixel_size_um("detector/pixel_size_x", "um"))});
  const bool is_ev = metadata.number("monochromator/energy").value_or(0) > 1000;
  scan.energy_kev = metadata.energy_kev("monochromator/energy", is_ev ? "eV" : "keV");
  scan.distance_m = metadata.distance_m("camera_motor_stack/setup/camera_distance", "mm");
  for (const char* stage : {"sample", "sample/setup", "sample_motor_stack", "sample_motor_stack/setup"})
    if (!scan.distance_m) scan.distance_m = metadata.distance_m(concat(stage, "/detector_distance"), "mm");
}

FoundScan read_data_exchange(const h5::Node& group) {
  FoundScan scan{.layout = "Data Exchange"};
  scan.projections.attempt([&] {
    const h5::Node data = group.at("data");
    scan.projections.value = Series::all_of(open_frames_of(data, "", true));
    if (!lower_case(data.attribute("axes")).starts_with("y:")) scan.exposures = exposures_in(data);
  });
  const Acquisition acquisition(group, scan);
  scan.flats.attempt([&] { scan.flats.value = read_references(group, "flat", scan); });
  scan.darks.attempt([&] { scan.darks.value = read_references(group, "dark", scan); });
  const Timeline log = acquisition.frame_log();
  acquisition.place_flats(log);
  acquisition.weigh_flats();
  acquisition.find_dropped_frames(log);
  acquisition.read_helix();
  scan.angles.attempt([&] {
    if (const std::optional<h5::Node> theta = group.find("theta")) scan.angles.value = read_angles(*theta, scan);
    if (scan.angles.value.values.empty()) acquisition.plan_angles();
  });
  if (const std::optional<h5::Node> instrument = group.try_find("/measurement/instrument"))
    read_physics(*instrument, group.has("/process/acquisition/rotation/range"), scan);
  if (const std::optional<h5::Node> detector = group.try_find("/measurement/instrument/detector"))
    add_pixel_masks(*detector, scan);
  if (scan.projections.value.stack) read_processed_hdf5(group.at("data"), scan);
  find_frame_times(group, {"", "/defaults/", "/process/acquisition/", "/measurement/instrument/detector/"}, scan, log);
  find_tracks(group, {".", "/measurement", "/defaults", "/process/acquisition"}, 3, scan, log);
  return scan;
}

}  // namespace

const Layout data_exchange_layout{is_data_exchange, read_data_exchange};

}  // namespace hst
