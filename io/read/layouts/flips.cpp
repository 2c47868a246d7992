#include "io/read/layouts/flips.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/settings/parse.hpp"
#include "io/read/input/table_text.hpp"
#include "io/read/layouts/values.hpp"

namespace hst {
namespace {

struct DetectorTurn {
  std::string name;
  std::optional<std::size_t> axis;  // x, y or z, and empty for one between them.
  double degrees = 0;
};

// Without a vector, the names rx, ry and rz tell the axis.
std::optional<DetectorTurn> turn_of(const h5::Node& dataset, const std::string& link, FoundScan& scan) {
  const Metadata metadata(dataset, scan);
  const std::string type = lower_case(dataset.attribute("transformation_type")), unit = lower_case(metadata.unit("."));
  const bool is_named = link == "rx" || link == "ry" || link == "rz";
  const bool is_angle = contains(unit, "deg") || contains(unit, "rad");
  const std::optional<double> angle = metadata.number(".");
  if (!angle || (type.empty() ? !is_named && !is_angle : type != "rotation")) return std::nullopt;
  const double scale = unit.starts_with("rad") ? 1 : unit.starts_with("mrad") ? 1e-3 : 1e-6;
  DetectorTurn turn{.name = dataset.name(),
                    .degrees = contains(unit, "rad") ? *angle * scale * 180 / std::numbers::pi : *angle};

  std::vector<double> vector;
  const std::string stated = dataset.attribute("vector");
  for (const std::string& field : fields_of(stated, ":,; []()")) vector.push_back(number_in(field).value_or(0));
  const double length = vector.size() == 3 ? std::hypot(vector[0], vector[1], vector[2]) : 0;
  if (length == 0 && is_named) turn.axis = link[1] - 'x';
  for (std::size_t axis = 0; axis < 3 && length > 0; ++axis)
    if (std::abs(vector[axis]) > (1 - 1e-8) * length) {
      turn.axis = axis;
      if (vector[axis] < 0) turn.degrees = -turn.degrees;
    }
  return turn;
}

// Those in the detector's groups of transformations, and those that it depends on elsewhere.
std::vector<DetectorTurn> turns_of(const h5::Node& detector, FoundScan& scan) {
  std::map<std::string, DetectorTurn> turns;
  const auto add = [&](const h5::Node& dataset, const std::string& link) {
    if (auto turn = dataset.is_dataset() ? turn_of(dataset, link, scan) : std::nullopt)
      turns.try_emplace(dataset.name(), *std::move(turn));
  };
  for (const std::string& name : detector.children()) {
    const std::optional<h5::Node> group = detector.try_find(name);
    if (group && (name == "transformations" || group->attribute("NX_class") == "NXtransformations"))
      for (const std::string& link : group->children())
        if (const std::optional<h5::Node> dataset = group->try_find(link)) add(*dataset, link);
  }
  constexpr int longest_chain = 32;
  std::string path = detector.text("depends_on");
  std::optional<h5::Node> next = detector.try_find(path);
  for (int step = 0; step < longest_chain && next && next->is_dataset(); ++step) {
    add(*next, next->base_name());
    path = next->attribute("depends_on");
    next = next->try_find(path.starts_with('/') ? path : next->path().substr(0, next->path().rfind('/') + 1) + path);
  }
  std::vector<DetectorTurn> all;
  all.reserve(turns.size());
  for (const auto& named : turns) all.push_back(named.second);
  return all;
}

double degrees_past(double degrees, double step) { return std::abs(std::remainder(degrees, step)); }

}  // namespace

std::optional<bool> has_mcstas_axes(const h5::Node& entry) {
  if (const std::string system = lower_case(entry.attribute("NeXus_Coordinate_System")); !system.empty())
    return contains(system, "mcstas");
  const std::optional<double> version = number_in(split(entry.attribute("version"), '.')[0]);
  return version ? std::optional(*version >= 2) : std::nullopt;
}

void read_flips(const h5::Node& entry, const std::string& detector, FoundScan& scan) {
  const std::optional<h5::Node> group = entry.try_find(detector);
  if (!group) return;
  const std::vector<DetectorTurn> turns = turns_of(*group, scan);
  if (turns.empty()) {
    const auto is_set = [&](const char* name) {
      return Metadata(*group, scan).number(name).value_or(0) != 0 || lower_case(group->text(name)) == "true";
    };
    scan.flip_columns = is_set("x_flipped");
    scan.flip_rows = is_set("y_flipped");
    return;
  }

  constexpr double tolerance_deg = 0.01;
  std::array<double, 3> about{};
  for (const DetectorTurn& turn : turns)
    if (turn.axis) about[*turn.axis] += turn.degrees;
  for (const DetectorTurn& turn : turns)
    if (turn.axis ? std::min(degrees_past(about[*turn.axis], 180), degrees_past(turn.degrees, 180)) > tolerance_deg
                  : degrees_past(turn.degrees, 360) > tolerance_deg)
      scan.warnings.push_back(concat(turn.name, " turns the detector by ", rounded_text(turn.degrees, 3),
                                     " degrees; hst applies only half turns about x, y or z"));

  const bool is_mcstas = has_mcstas_axes(entry).value_or(false);
  const auto is_half_turn = [&](std::size_t axis) { return degrees_past(about[axis], 360) > 179; };
  const bool about_beam = is_half_turn(is_mcstas ? 2 : 0);
  scan.flip_columns = is_half_turn(is_mcstas ? 1 : 2) != about_beam;
  scan.flip_rows = is_half_turn(is_mcstas ? 0 : 1) != about_beam;
}

}  // namespace hst
