#include "io/jobs/option_files.hpp"

#include <nlohmann/json.hpp>

#include "engine/settings/parse.hpp"
#include "io/base/json_text.hpp"
#include "io/base/paths.hpp"
#include "io/read/input/lens_file.hpp"
#include "io/read/input/shift_table.hpp"
#include "io/read/input/table_text.hpp"
#include "io/read/layouts/values.hpp"
#include "io/write/formats/format.hpp"

namespace hst {
namespace {

std::vector<Shift> shifts_in_json(const std::string& text, const std::string& origin) {
  const Json json = Json::parse(text, nullptr, false);
  if (json.is_discarded()) throw Error(concat("cannot read shifts from ", origin, ": it is not valid JSON"));
  std::vector<Shift> shifts;
  for (const Json& pair : json.is_object() ? json.value("shifts", Json::array()) : json) {
    if (!pair.is_array() || pair.size() != 2 || !pair[0].is_number() || !pair[1].is_number())
      throw Error(concat("cannot read shifts from ", origin, ": number ", shifts.size(), " is not [column, row]"));
    shifts.push_back({pair[0].get<double>(), pair[1].get<double>()});
  }
  if (shifts.empty()) throw Error(origin + " holds no shifts; --align shifts finds them");
  return shifts;
}

std::vector<Shift> shifts_in_dataset(const h5::Node& dataset) {
  const std::vector<hsize_t> sizes = dataset.is_dataset() ? dataset.dimensions() : std::vector<hsize_t>();
  if (sizes.size() != 2 || (sizes[0] != 2 && sizes[1] != 2))
    throw Error(dataset.name() + " is not a table with a column's and a row's shift for each projection");
  if (const std::string unit = dataset.attribute("units"); micrometres_in(unit))
    throw Error(concat(dataset.name(), " is in ", unit, ", and shifts are in pixels"));
  FoundScan unused;
  const std::vector<double> numbers = read_numbers(dataset, unused);
  std::vector<Shift> shifts(numbers.size() / 2);
  for (std::size_t k = 0; k < shifts.size(); ++k) {
    shifts[k] =
        sizes[1] == 2 ? Shift{numbers[2 * k], numbers[2 * k + 1]} : Shift{numbers[k], numbers[shifts.size() + k]};
    if (!std::isfinite(shifts[k].column + shifts[k].row))
      throw Error(concat(dataset.name(), " has no finite shift for projection ", k));
  }
  if (shifts.empty()) throw Error(dataset.name() + " is empty");
  return shifts;
}

std::vector<Shift> read_shifts(const std::string& name) {
  const InputName input = examine_input(name);
  if (!input.path.empty()) return shifts_in_dataset(h5::Node::open(input.file).at(input.path));
  if (input.format == Format::other || input.format == Format::stream) {
    const std::string text = read_table_text(input.file);
    return trimmed(text).starts_with('{') || trimmed(text).starts_with("[[") ? shifts_in_json(text, name)
                                                                             : parse_shift_table(text, name);
  }
  const OutputFormat& format = input.format == Format::hdf5           ? nexus_format
                               : input.format == Format::image        ? tiff_format
                               : paths::extension_of(name) == ".zarr" ? zarr_format
                                                                      : tiff_series_format;
  const std::string record = format.record_of(input.file);
  if (record.empty())
    throw Error(concat(name, " is no volume of hst's; a dataset of shifts is named as in scan.h5::/shifts"));
  return shifts_in_json(record, name);
}

}  // namespace

Settings with_option_files_read(Settings settings) {
  if (settings.shifts && !settings.shifts->file.empty()) settings.shifts = Shifts{read_shifts(settings.shifts->file)};
  if (settings.distortion && !settings.distortion->file.empty())
    settings.distortion = read_lens_file(settings.distortion->file);
  return settings;
}

}  // namespace hst
