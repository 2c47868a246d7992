#include "io/read/layouts/processed_scan.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/settings/parse.hpp"
#include "io/base/json_text.hpp"
#include "io/read/layouts/values.hpp"
#include "io/read/storage/image_file.hpp"
#include "io/read/storage/scaled.hpp"

namespace hst {
namespace {

// Null unless hst wrote it with --product projections.
Json record_of_projections(const std::string& text) {
  if (!text.starts_with(R"({"program":"hst",)")) return {};
  Json record = Json::parse(text, nullptr, false);
  const Json::json_pointer product("/settings/product");
  return record.contains(product) && record[product] == "projections" ? record : Json();
}

void take_stated(const Json& stated, const std::string& origin, FoundScan& scan) {
  using Numbers = std::vector<double>;
  const auto take = [&](std::optional<double>& value, const char* key) {
    if (!value && stated.contains(key)) value = stated[key].get<double>();
  };
  take(scan.pixel_size_um, "pixel_size_um");
  take(scan.energy_kev, "energy_kev");
  take(scan.distance_m, "distance_m");
  take(scan.source_distance_m, "source_distance_m");
  take(scan.center_row, "center_row");
  take(scan.pitch, "pitch");
  if (stated.contains("pitch")) scan.pitch_origin = origin;
  scan.distance_is_effective = stated.value("distance_is_effective", false);
  if (scan.angles.value.values.empty()) scan.angles.value = {stated.value("angles", Numbers()), "degrees", origin};
  const StackPtr& stack = scan.projections.value.stack;
  if (Numbers times = stated.value("times", Numbers()); std::ssize(times) == stack->info().shape.planes)
    scan.times = {origin, "s", {{stack, std::move(times)}}};
  if (const Json axis = stated.value("row_axis", Json()); !scan.row_axis && !axis.is_null())
    scan.row_axis = {axis.value("name", ""), axis.value("units", ""), axis.value("values", Numbers())};
}

// `with_scale` is for a format that has no other place for it.
void take_record(const std::string& text, const std::string& file, bool with_scale, FoundScan& scan) {
  try {
    const Json record = record_of_projections(text);
    if (record.is_null()) return;
    scan.input = scan.input.value_or(InputKind::attenuation);
    StackPtr& stack = scan.projections.value.stack;
    if (with_scale && record.contains("scaling_factor"))
      stack = scaled(stack, record["scaling_factor"].get<double>(), record.value("offset", 0.0));
    take_stated(record.value("projections", Json::object()), "the record of " + file, scan);
  } catch (const Json::exception&) {
    scan.problems.push_back(concat("the record of ", file, " is damaged; write the projections again"));
  }
}

void read_radial(const h5::Node& group, FoundScan& scan) {
  const std::optional<h5::Node> radial = group.try_find("radial");
  if (!radial || !radial->is_dataset() || !group.has("theta")) return;  // That of a volume is along its slices.
  const Metadata metadata(*radial, scan);
  const std::string name = radial->attribute("long_name");
  scan.row_axis = {name.empty() ? "radial" : name, metadata.unit("."), metadata.numbers(".")};
}

void check_row_axis(FoundScan& scan) {
  if (!scan.row_axis) return;
  const StackInfo& stack = scan.projections.value.stack->info();
  const std::vector<double>& values = scan.row_axis->values;
  const auto is_number = [](double value) { return std::isfinite(value); };
  if (std::ssize(values) == stack.shape.rows && std::ranges::all_of(values, is_number)) return;
  scan.warnings.push_back(concat("the radial axis beside ", stack.name, " is not used: it has ",
                                 count_text(std::ranges::count_if(values, is_number), "number"), " for ",
                                 count_text(stack.shape.rows, "row")));
  scan.row_axis.reset();
}

}  // namespace

void read_processed_hdf5(const h5::Node& frames, FoundScan& scan) {
  StackPtr& stack = scan.projections.value.stack;
  if (const auto group = frames.try_find(frames.path().substr(0, frames.path().rfind('/') + 1)))
    read_radial(*group, scan);
  const std::string input = lower_case(frames.attribute("input"));
  if (input == "attenuation" || input == "transmission") {
    scan.input = input == "attenuation" ? InputKind::attenuation : InputKind::transmission;
    if (const std::optional<double> factor = number_in(frames.attribute("scaling_factor")))
      stack = scaled(stack, *factor, number_in(frames.attribute("offset")).value_or(0));
    take_record(frames.text("/entry/process/record/data"), frames.file(), false, scan);
  }
  check_row_axis(scan);
}

void read_processed_image(const std::string& first_file, FoundScan& scan) {
  take_record(document_name_in(first_file), first_file, true, scan);
  check_row_axis(scan);
}

}  // namespace hst
