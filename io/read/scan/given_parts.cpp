#include "io/read/scan/given_parts.hpp"

#include <algorithm>
#include <cmath>

#include "engine/settings/parse.hpp"
#include "io/base/paths.hpp"
#include "io/read/layouts/image_scan.hpp"
#include "io/read/layouts/values.hpp"
#include "io/read/storage/image_file.hpp"
#include "io/read/storage/open_dataset.hpp"

namespace hst {
namespace {

Series constant_reference(const std::string& text, double number, Reference kind, const Series& projections) {
  const auto value = static_cast<float>(number);
  if (kind == Reference::flat && !(std::isnormal(value) && value > 0))
    throw UsageError(concat("--flats: expected the open beam's value, above 0 and within float32, not ", text));
  if (!std::isfinite(value)) throw UsageError(concat("--darks: expected a value within float32, not ", text));
  const Shape shape = projections.stack ? projections.stack->info().shape : Shape{};
  return Series::all_of(constant_stack("the constant " + text, shape.rows, shape.columns, value));
}

}  // namespace

Part<std::vector<Series>> given_references(const std::string& name, Reference kind, FoundScan& scan) {
  const Series& projections = scan.projections.value;
  if (const std::optional<double> number = number_in(name); number && !paths::exists(name))
    return {{constant_reference(name, *number, kind, projections)}};
  const InputName input = examine_frames_input(name);
  if (input.format == Format::folder || input.format == Format::pattern)
    return read_image_references(input, kind, scan);
  StackPtr stack = input.format == Format::image ? open_image(input.file) : nullptr;
  if (!input.path.empty())
    if (const h5::Node node = h5::Node::open(input.file).at(input.path); node.is_dataset()) {
      stack = open_dataset(node);
      if (!stack->info().single_image && lower_case(node.attribute("axes")).starts_with("y:"))
        stack = transposed(stack);
    }
  const bool has_one_row = projections.stack && projections.stack->info().shape.rows == 1;
  if (stack) return {{Series::all_of(stack->info().single_image && has_one_row ? transposed(stack) : stack)}};

  FoundScan other = find_scan(input);
  add_new(scan.files, other.files);
  Part<std::vector<Series>> found = kind == Reference::flat ? other.flats : other.darks;
  found.warnings = other.warnings;
  const Series& frames = other.projections.value;
  if (!found.value.empty() && !found.value[0].stack) found.problem = other.projections.problem;
  // Their times mean nothing in this scan.
  for (Series& series : found.value) series.position = -0.5;
  if (!found.value.empty() || !found.problem.empty()) return found;
  if (!frames.stack) throw Error(other.projections.problem);

  const std::vector<double>& angles = other.angles.value.values;
  const bool turns = !angles.empty() && std::ranges::max(angles) - std::ranges::min(angles) > 1;
  const bool has_references = !other.flats.value.empty() || !other.darks.value.empty();
  if (frames.frames.empty() || (turns && has_references))
    throw Error(concat(name, " is a scan without ", kind == Reference::flat ? "flats" : "darks",
                       "; name the frames to take, as in ", frames.stack->info().name));
  const bool is_one_image = other.layout == "HDF5 dataset" && frames.stack->info().shape.rows == 1 && !has_one_row;
  found.value = {is_one_image ? Series::all_of(transposed(frames.stack)) : frames};
  return found;
}

StatedAngles given_angles(const std::string& text, FoundScan& scan) {
  const std::vector<std::string_view> ends = split(text, ':');
  if (ends.size() > 1 && !contains(text, "::") && !paths::exists(text)) {
    const std::optional<double> from = number_in(ends[0]), to = number_in(ends[1]);
    if (ends.size() != 2 || !from || !to || from == to)
      throw UsageError(concat("--angles: expected FROM:TO in degrees, such as 0:180, or a file, not '", text, "'"));
    StatedAngles angles{.unit = "degrees", .origin = "--angles " + text};
    const Index count = scan.angle_plan.count > 0 ? scan.angle_plan.count : std::ssize(scan.projections.value.frames);
    for (Index i = 0; i < count; ++i)
      angles.values.push_back(*from + (*to - *from) * static_cast<double>(i) / static_cast<double>(count));
    return angles;
  }
  const InputName input = examine_input(text);
  if (input.format == Format::hdf5 && !input.path.empty())
    return read_angles(h5::Node::open(input.file).at(input.path), scan);
  if (input.format != Format::other && input.format != Format::stream)
    throw Error(text + " is not a text file; a dataset of angles is named as in scan.h5::/exchange/theta");
  if (input.format == Format::other) scan.files.push_back(input.file);
  StatedAngles angles = read_angle_list(input.file);
  close_gaps_for_angles(std::ssize(angles.values), scan);
  return angles;
}

}  // namespace hst
