#include "hst/poni.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "engine/settings/parse.hpp"
#include "hst/error.hpp"
#include "io/base/json_text.hpp"
#include "io/base/text_file.hpp"
#include "io/images/known_detectors.hpp"
#include "io/read/input/names.hpp"

namespace hst {
namespace {

// Families whose members all have one pixel size. The first match counts.
constexpr std::pair<std::string_view, double> known_pixels_m[] = {
    {"pilatus4", 150e-6}, {"pilatus", 172e-6}, {"eiger", 75e-6}, {"lambda", 55e-6}, {"maxipix", 55e-6}};

bool has_irregular_pixels(std::string_view detector) {
  for (const char* family : {"aarhus", "cirpad", "imxpad", "jungfrau8m", "jungfrau16m", "pixirad", "rapid", "xpad"})
    if (detector.starts_with(family)) return true;
  return detector == "jungfrau" || detector == "jungfrau500k";
}

// The lines of the file and the members of its Detector_config, as one set of keys.
class PoniKeys {
 public:
  PoniKeys(std::string_view text, std::string name) : name_(std::move(name)) {
    // Some programs add each new calibration to the end of the file, so the last value counts.
    for (const std::string_view line : split(text, '\n'))
      if (const std::size_t colon = line.find(':'); colon != std::string_view::npos && !line.starts_with('#'))
        values_[lower_case(trimmed(line.substr(0, colon)))] = trimmed(line.substr(colon + 1));
    const std::string config_text = this->text("Detector_config");
    if (config_text.empty()) return;
    const auto refuse_nesting = [&](int depth, Json::parse_event_t, const Json&) {
      if (depth > 16) refuse("Detector_config is nested too deeply to describe a detector");
      return true;
    };
    const Json config = Json::parse(config_text, refuse_nesting, false);
    if (!config.is_object())
      refuse(R"(Detector_config is not a JSON object, such as {"pixel1": 1e-4, "pixel2": 1e-4})");
    for (const auto& member : config.items())
      values_[lower_case(member.key())] =
          member.value().is_string() ? member.value().get<std::string>() : json_text(member.value());
  }

  [[noreturn]] void refuse(const std::string& cause) const { throw Error(concat(name_, ": ", cause)); }

  // Empty if the key is absent or says that there is nothing.
  std::string text(std::string_view key) const {
    const auto found = values_.find(lower_case(key));
    if (found == values_.end()) return "";
    const std::string lower = lower_case(found->second);
    return lower == "none" || lower == "null" ? "" : found->second;
  }
  bool has(std::string_view key) const { return !text(key).empty(); }

  template <class Parse>
  auto value(std::string_view key, const Parse& parse) const {
    if (!has(key)) refuse(concat("the key ", key, " is missing; add a line '", key, ": value', or calibrate again"));
    try {
      return parse(text(key));
    } catch (const UsageError& error) {
      refuse(concat(key, ": ", error.what()));
    }
  }

 private:
  std::string name_;
  std::map<std::string, std::string> values_;
};

std::array<Index, 2> parse_pair(std::string_view text) {
  const bool is_list = text.starts_with('[') && text.ends_with(']');
  const std::vector<std::string_view> items = split(is_list ? text.substr(1, text.size() - 2) : "", ',');
  if (items.size() != 2) throw UsageError(concat("expected [rows, columns], not '", text, "'"));
  return {parse_integer(items[0], 1), parse_integer(items[1], 1)};
}

// In lower case, with letters and digits alone.
std::string plain_detector_name(std::string_view stated) {
  std::string name = lower_case(stated);
  std::erase_if(name, [](char letter) { return !is_digit(letter) && (letter < 'a' || letter > 'z'); });
  return name;
}

void refuse_unsupported(const PoniKeys& keys) {
  if (keys.has("poni_version"))
    if (const double version = keys.value("poni_version", parse_number); version < 1 || version > 3)
      keys.refuse(concat("poni_version ", version, " is not supported; hst reads versions 1 to 3"));
  if (keys.has("Parallax") && keys.value("Parallax", parse_boolean))
    keys.refuse("the Parallax correction is not supported; calibrate without it");
  for (const char* key : {"SplineFile", "x_offset_file", "y_offset_file", "filename"})
    if (keys.has(key))
      keys.refuse(concat("a spline or other map of distortion (", key, " ", keys.text(key),
                         ") is not supported; undistort the frames, and calibrate on those"));
  if (has_irregular_pixels(plain_detector_name(keys.text("Detector"))))
    keys.refuse(concat("the Detector ", keys.text("Detector"),
                       " is not supported, since its pixels are no flat, even grid; resample the frames onto one"));
}

double pixel_size_m(const PoniKeys& keys, int axis) {
  for (const std::string& key : {concat("pixel", axis), concat("PixelSize", axis)})
    if (keys.has(key)) return keys.value(key, parse_positive);
  const bool is_binned = keys.has("binning") && keys.value("binning", parse_pair) != std::array<Index, 2>{1, 1};
  for (const auto& [family, size] : known_pixels_m)
    if (!is_binned && plain_detector_name(keys.text("Detector")).starts_with(family)) return size;
  keys.refuse(concat("the pixel size of the detector", keys.has("Detector") ? " " : "", keys.text("Detector"),
                     " is unknown; give it in metres, as pixel", axis, " in Detector_config or as PixelSize", axis));
}

}  // namespace

PoniFile parse_poni(std::string_view text, const std::string& name) {
  const PoniKeys keys(text, name);
  refuse_unsupported(keys);
  const auto parse_orientation = [](std::string_view value) { return parse_integer(value, 0, 4); };
  const Index orientation = keys.has("orientation") ? keys.value("orientation", parse_orientation) : 3;
  PoniFile file{name,
                std::string(text),
                {.distance_m = keys.value("Distance", parse_positive),
                 .poni1_m = keys.value("Poni1", parse_number),
                 .poni2_m = keys.value("Poni2", parse_number),
                 .rot1_rad = keys.value("Rot1", parse_number),
                 .rot2_rad = keys.value("Rot2", parse_number),
                 .rot3_rad = keys.value("Rot3", parse_number),
                 .pixel1_m = pixel_size_m(keys, 1),
                 .pixel2_m = pixel_size_m(keys, 2),
                 .rows_reversed = orientation == 1 || orientation == 2,
                 .columns_reversed = orientation == 1 || orientation == 4}};
  if (keys.has("Wavelength")) file.calibration.wavelength_m = keys.value("Wavelength", parse_positive);
  if (keys.has("max_shape")) file.detector_shape = keys.value("max_shape", parse_pair);
  file.detector = keys.text("Detector");
  const std::string detector = plain_detector_name(file.detector);
  file.calibration.negative_is_marked = detector.starts_with("pilatus") || detector.starts_with("eiger");

  // Lengths in angstroms or microns would give a pattern on a wrong axis, and nothing else would show it.
  const Calibration& found = file.calibration;
  if (found.wavelength_m > 1e-5)
    keys.refuse(concat("Wavelength is ", keys.text("Wavelength"), "; give it in metres, such as 1e-10"));
  if (const double size = std::max(found.pixel1_m, found.pixel2_m); size >= 0.05)
    keys.refuse(concat("the pixel size is ", size, "; give it in metres, such as 75e-6"));
  return file;
}

Calibration calibration_for(const PoniFile& file, Index rows, Index columns, const Observer& observer) {
  Calibration calibration = file.calibration;
  const std::optional<KnownDetector> known = known_detector(plain_detector_name(file.detector));
  if (!known || file.detector_shape || rows < 1 || columns < 1) return calibration;
  // How many of the detector's own pixels the calibration takes as one, and the frames.
  const std::array stated{calibration.pixel1_m * 1e6 / known->pixel_um, calibration.pixel2_m * 1e6 / known->pixel_um};
  const std::array found{known->rows / rows, known->columns / columns};
  const auto is_near = [](double value, double whole) { return std::abs(value - whole) < 0.02 * whole; };
  const bool divides = known->rows % rows < found[0] && known->columns % columns < found[1];
  const bool is_rounded = is_near(stated[0], std::round(stated[0])) && is_near(stated[1], std::round(stated[1]));
  if (divides && is_near(stated[0], static_cast<double>(found[0])) && is_near(stated[1], static_cast<double>(found[1])))
    return calibration;
  // Other pixel sizes on the whole frame are the user's own.
  if (!is_rounded && rows == known->rows && columns == known->columns) return calibration;

  const auto microns = [&] { return concat(rounded_text(calibration.pixel1_m * 1e6, 2), " um"); };
  std::string text = concat(file.name, " names a ", file.detector, ", which has ",
                            rounded_text(static_cast<double>(known->rows) / stated[0], 0), " x ",
                            rounded_text(static_cast<double>(known->columns) / stated[1], 0), " pixels of ", microns(),
                            ", but the frames have ", rows, " x ", columns, "; they are taken as ");
  if (divides && is_rounded && found[0] == found[1]) {
    calibration.pixel1_m *= static_cast<double>(found[0]) / std::round(stated[0]);
    calibration.pixel2_m *= static_cast<double>(found[1]) / std::round(stated[1]);
    text += concat("binned to ", microns());
  } else {
    text += "cut to that size before the calibration, and not as binned";
  }
  observer.warn(text + ". To settle it, state pixel1, pixel2 and max_shape in Detector_config");
  return calibration;
}

PoniFile read_poni(const std::string& path) { return parse_poni(read_text_file(path, mib), path); }

}  // namespace hst
