// Data Exchange, as APS, ALS and Elettra write it.
#include <algorithm>
#include <cmath>

#include "engine/settings/parse.hpp"
#include "io/read/layouts/frame_log.hpp"
#include "io/read/layouts/pixel_mask.hpp"
#include "io/read/layouts/values.hpp"
#include "io/read/storage/open_dataset.hpp"

namespace hst {
namespace {

bool is_data_exchange(const h5::Node& group) {
  return group.has("data") && (group.base_name().starts_with("exchange") || group.has("data_white"));
}

// `axes` holds where the dataset states none.
StackPtr open_frames_of(const h5::Node& dataset, std::string axes, bool is_sinogram) {
  if (const std::string own = dataset.attribute("axes"); !own.empty()) axes = own;
  axes = lower_case(axes);
  const StackPtr stack = open_dataset(dataset);
  if (stack->info().single_image) return is_sinogram ? transposed(stack) : stack;
  if (contains(axes, "x:"))
    throw Error(concat(dataset.name(), " has the axes ", axes, ", but hst reads theta:y:x and y:theta:x"));
  return axes.starts_with("y:") ? transposed(stack) : stack;
}

bool is_one_frame_of_zeros(const Stack& stack) {
  const StackInfo& info = stack.info();
  if (info.shape.planes != 1 || info.lacks_plane(0)) return false;
  const Index row_bytes = info.shape.columns * sample_bytes(info.type);
  const Index batch = round_up(ceil_div(mib, row_bytes), info.block_rows);
  Scratch scratch;
  GrowingBuffer buffer;
  for (Index row = 0; row < info.shape.rows; row += batch) {
    const Index rows = std::min(batch, info.shape.rows - row);
    const Bytes bytes = buffer.get(rows * row_bytes);
    stack.read({{{0, 1, 0}}, {{row, rows, 0}}, {0, info.shape.columns}}, {bytes.data(), 0, row_bytes}, scratch);
    if (std::ranges::any_of(bytes, [](std::byte byte) { return byte != std::byte{0}; })) return false;
  }
  return true;
}

// APS states a constant in place of flats or darks that it did not take.
std::vector<Series> read_references(const h5::Node& group, const std::string& name, const std::string& constant_path,
                                    FoundScan& scan) {
  const StackPtr& projections = scan.projections.value.stack;
  const Shape shape = projections ? projections->info().shape : Shape{};
  StackPtr stack;
  if (const std::optional<h5::Node> dataset = group.find(name)) {
    const std::optional<h5::Node> data = group.try_find("data");
    stack = open_frames_of(*dataset, data ? data->attribute("axes") : "", shape.rows == 1);
    if (stack->info().shape.size() == 0) stack = nullptr;
  }
  const double constant = Metadata(group, scan).number(constant_path).value_or(0);
  if (constant > 0 && projections && (!stack || is_one_frame_of_zeros(*stack)))
    stack = constant_stack(concat(group.file(), "::", constant_path), shape.rows, shape.columns,
                           static_cast<float>(constant));
  else if (stack && name == "data_white" && is_one_frame_of_zeros(*stack))
    stack = nullptr;
  return stack ? std::vector{Series::all_of(stack)} : std::vector<Series>{};
}

// APS takes its flats before the projections, after them, or half and half.
void place_flats(const h5::Node& group, FoundScan& scan) {
  std::vector<Series>& flats = scan.flats.value;
  if (flats.empty()) return;
  const Metadata detector(group, scan);
  if (group.text("/measurement/instrument/detector/different_flat_exposure") == "Different") {
    const double flat_s = detector.number("/measurement/instrument/detector/exposure_time_flat").value_or(0);
    const double projection_s = detector.number("/measurement/instrument/detector/exposure_time").value_or(0);
    if (flat_s > 0 && projection_s > 0) flats[0].exposure = flat_s / projection_s;
  }
  const std::string mode = group.text("/process/acquisition/flat_fields/flat_field_mode");
  const double end = static_cast<double>(scan.projections.value.frames.size()) - 0.5;
  const Index count = std::ssize(flats[0].frames);
  if (mode == "End") flats[0].position = end;
  if (mode == "Both" && detector.number("/process/acquisition/flat_fields/num_flat_fields") == 0.5 * count) {
    Series closing = flats[0];
    closing.frames.erase(closing.frames.begin(), closing.frames.begin() + count / 2);
    closing.position = end;
    flats[0].frames.resize(count / 2);
    flats.push_back(std::move(closing));
  }
}

// APS adds theta after the scan, so only the plan may be there.
void plan_angles(const h5::Node& group, FoundScan& scan) {
  const Metadata metadata(group, scan);
  const std::string rotation = "/process/acquisition/rotation/";
  const Index count = std::ssize(scan.projections.value.frames);
  const double start = metadata.number(rotation + "rotation_start").value_or(0);
  const std::optional<double> range = metadata.number(rotation + "range");
  const double step =
      metadata.number(rotation + "rotation_step").value_or(range.value_or(0) / std::max<Index>(count - 1, 1));
  if (step == 0 || count == 0) return;
  if (const double planned = metadata.number(rotation + "num_angles").value_or(count); planned != count)
    throw Error(concat(group.name(), " has no theta, and ", rotation, "num_angles plans ", planned,
                       " projections where there are ", count,
                       "; give the angles with --angles FROM:TO or --angles FILE"));
  StatedAngles& angles = scan.angles.value = {.unit = "degrees", .origin = concat(group.file(), "::", rotation)};
  for (Index i = 0; i < count; ++i) angles.values.push_back(start + step * static_cast<double>(i));
  scan.angles.warnings.push_back(concat(group.name(), " has no theta; assuming the planned angles, ",
                                        rounded_text(start, 4), " to ", rounded_text(angles.values.back(), 4),
                                        " degrees. --angles gives others"));
}

void read_physics(const h5::Node& instrument, bool is_als, FoundScan& scan) {
  const Metadata metadata(instrument, scan);
  const double magnification = metadata.number("detection_system/objective/magnification").value_or(0);
  const auto at_sample = [&](std::optional<double> camera_um) {
    return camera_um && magnification > 0 ? believable_pixel_size(*camera_um / magnification) : std::nullopt;
  };
  // At APS, pixel_size is the camera's; at ALS it is the sample's.
  scan.pixel_size_um = first_of({metadata.pixel_size_um("detection_system/objective/resolution", "um"),
                                 metadata.pixel_size_um("detector/actual_pixel_size_x", "um"),
                                 is_als ? metadata.pixel_size_um("detector/pixel_size", "mm")
                                        : at_sample(metadata.pixel_size_um("detector/pixel_size_x", "um"))});
  const bool is_ev = metadata.number("monochromator/energy").value_or(0) > 1000;
  scan.energy_kev = metadata.energy_kev("monochromator/energy", is_ev ? "eV" : "keV");
  scan.distance_m = metadata.distance_m("camera_motor_stack/setup/camera_distance", "mm");
}

FoundScan read_data_exchange(const h5::Node& group) {
  FoundScan scan{.layout = "Data Exchange"};
  scan.projections.attempt(
      [&] { scan.projections.value = Series::all_of(open_frames_of(group.at("data"), "", true)); });
  const std::string acquisition = "/process/acquisition/";
  scan.flats.attempt([&] {
    scan.flats.value = read_references(group, "data_white", acquisition + "flat_fields/flat_field_value", scan);
    place_flats(group, scan);
  });
  scan.darks.attempt([&] {
    scan.darks.value = read_references(group, "data_dark", acquisition + "dark_fields/dark_field_value", scan);
  });
  scan.angles.attempt([&] {
    if (const std::optional<h5::Node> theta = group.find("theta")) scan.angles.value = read_angles(*theta, scan);
    if (scan.angles.value.values.empty()) plan_angles(group, scan);
  });
  if (const std::optional<h5::Node> instrument = group.try_find("/measurement/instrument"))
    read_physics(*instrument, group.has(acquisition + "rotation/range"), scan);
  if (const std::optional<h5::Node> detector = group.try_find("/measurement/instrument/detector"))
    add_pixel_masks(*detector, scan);
  find_tracks(group, {".", "/measurement", "/defaults", "/process/acquisition"}, scan, read_frame_log(group, scan));
  return scan;
}

}  // namespace

const Layout data_exchange_layout{is_data_exchange, read_data_exchange};

}  // namespace hst
