// hst-info: what hst-recon would find in a file.
#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "engine/devices/open_device.hpp"
#include "engine/settings/table.hpp"
#include "io/base/json_text.hpp"
#include "io/read/input/names.hpp"
#include "io/read/scan/survey.hpp"
#include "tools/common/console.hpp"
#include "tools/common/table_options.hpp"
#include "tools/info/frame_statistics.hpp"
#include "tools/info/volume_description.hpp"

namespace hst {
namespace {

constexpr int format_version = 1;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

double span_of_values(const std::vector<double>& values) {
  return values.empty() ? 0 : std::ranges::max(values) - std::ranges::min(values);
}

Json listed_json(const ListedSeries& series) {
  return {{"pattern", series.pattern},
          {"files", series.files},
          {"role", name_of(series.role)},
          {"positions", series.positions},
          {"note", or_null(series.note)}};
}

Json survey_json(const ScanSurvey& survey) {
  const ScanInfo& info = survey.info;
  const auto if_opened = [&](Json value) { return survey.storage.empty() ? Json() : std::move(value); };
  Json json;
  json["format_version"] = format_version;
  json["name"] = info.name;
  json["layout"] = survey.layout;
  json["projections"] = info.projections;
  json["rows"] = if_opened(info.rows);
  json["columns"] = if_opened(info.columns);
  json["dtype"] = if_opened(name_of(info.type));
  json["missing_projections"] = if_opened(survey.missing_projections);
  json["flats"] = info.flat_frames();
  json["flat_series"] = Json::array();
  for (const FlatSeries& series : info.flats)
    json["flat_series"].push_back(
        {{"frames", series.frames}, {"position", series.position}, {"exposure", series.exposure}});
  json["darks"] = info.darks;
  json["angles"] = nullptr;
  if (const std::vector<double>& angles = info.angles_deg; !angles.empty())
    json["angles"] = {{"count", angles.size()},
                      {"first", angles.front()},
                      {"last", angles.back()},
                      {"min", std::ranges::min(angles)},
                      {"max", std::ranges::max(angles)}};
  json["pixel_size_um"] = or_null(info.pixel_size_um);
  json["energy_kev"] = or_null(info.energy_kev);
  json["distance_m"] = or_null(info.distance_m);
  json["distance_is_effective"] = info.distance_is_effective;
  json["source_distance_m"] = or_null(info.source_distance_m);
  json["center_row"] = or_null(info.center_row);
  json["likely_reversed"] = info.likely_reversed;
  json["pitch"] = or_null(info.pitch);
  json["input"] = info.input ? Json(name_of(*info.input)) : Json();
  json["duration_s"] = info.times_s.empty() ? Json() : Json(span_of_values(info.times_s));
  json["row_axis"] = info.row_axis ? axis_json(*info.row_axis) : Json();
  json["translations"] = Json::array();
  for (const auto& [name, pixels] : info.translations)
    json["translations"].push_back({{"name", name}, {"span_pixels", span_of_values(pixels)}});
  json["scanner_file"] = or_null(survey.scanner_file);
  json["flip_rows"] = survey.flip_rows;
  json["flip_columns"] = survey.flip_columns;
  json["storage"] = or_null(survey.storage);
  json["compression"] = or_null(survey.compression);
  json["found_in"] = {{"projections", or_null(survey.projections_origin)},
                      {"flats", or_null(survey.flats_origin)},
                      {"darks", or_null(survey.darks_origin)},
                      {"angles", or_null(survey.angles_origin)},
                      {"times", or_null(survey.times_origin)}};
  json["series"] = Json::array();
  for (const ListedSeries& series : survey.series) json["series"].push_back(listed_json(series));
  json["files"] = survey.files;
  json["warnings"] = survey.warnings;
  json["problems"] = survey.problems;
  return json;
}

Json sample_json(long double value, SampleType type) {
  if (!is_integer(type)) return static_cast<double>(value);
  return value < 0 ? Json(static_cast<std::int64_t>(value)) : Json(static_cast<std::uint64_t>(value));
}

Json statistics_json(const FrameStatistics& found, SampleType type) {
  const auto if_any = [&](Json value) { return found.finite > 0 ? std::move(value) : Json(); };
  return {{"min", if_any(sample_json(found.finite > 0 ? found.min : 0, type))},
          {"max", if_any(sample_json(found.finite > 0 ? found.max : 0, type))},
          {"mean", if_any(static_cast<double>(found.sum / std::max<Index>(found.finite, 1)))},
          {"non_finite", found.non_finite}};
}

void print_line(std::string_view label, const std::string& value) {
  constexpr std::size_t width = 13;
  print_result(concat(label, std::string(width - label.size(), ' '), value, '\n'));
}

std::string with_origin(const std::string& value, const std::string& origin) {
  return origin.empty() ? value : concat(value, ", from ", origin);
}

std::string series_text(const ListedSeries& series, Index projections) {
  std::string text = concat(series.pattern, ": ", count_text(series.files, "file"), ", ", name_of(series.role));
  std::vector<std::string> places;
  for (const double position : series.positions)
    places.push_back(position < 0                 ? "before the scan"
                     : position > projections - 1 ? "after the scan"
                                                  : concat("after projection ", position - 0.5));
  if (!places.empty()) text += ' ' + list_text(places);
  return series.note.empty() ? text : concat(text, ": ", series.note);
}

void print_survey(const ScanSurvey& survey) {
  const ScanInfo& info = survey.info;
  const auto quantity = [](std::optional<double> value, std::string_view unit) {
    return value ? concat(static_cast<float>(*value), ' ', unit) : "unknown";
  };
  print_line("layout", with_origin(survey.layout, survey.scanner_file));
  for (const ListedSeries& series : survey.series) print_line("series", series_text(series, info.projections));
  print_line("projections", with_origin(to_text(info.projections), survey.projections_origin));
  if (!survey.storage.empty()) {
    print_line("rows", concat(info.rows, survey.flip_rows ? ", flipped" : ""));
    print_line("columns", concat(info.columns, survey.flip_columns ? ", flipped" : ""));
    print_line("type", to_text(name_of(info.type)));
    print_line("storage", survey.storage);
    print_line("compression", survey.compression);
  }
  const std::string series = info.flats.size() > 1 ? concat(" in ", info.flats.size(), " series") : "";
  print_line("flats", with_origin(concat(info.flat_frames(), series), survey.flats_origin));
  print_line("darks", with_origin(to_text(info.darks), survey.darks_origin));
  const std::vector<double>& angles = info.angles_deg;
  print_line("angles", angles.empty() ? "unknown"
                                      : with_origin(concat(rounded_text(std::ranges::min(angles), 3), " to ",
                                                           rounded_text(std::ranges::max(angles), 3), " degrees"),
                                                    survey.angles_origin));
  print_line("pixel size", quantity(info.pixel_size_um, "um"));
  print_line("energy", quantity(info.energy_kev, "keV"));
  print_line("distance", quantity(info.distance_m, info.distance_is_effective ? "m, effective" : "m"));
  if (info.source_distance_m) print_line("source", quantity(info.source_distance_m, "m before the axis: a cone beam"));
  if (info.center_row) print_line("center row", to_text(*info.center_row));
  if (info.likely_reversed) print_line("rotation", "likely reverse");
  if (info.pitch) print_line("pitch", with_origin(quantity(info.pitch, "rows a turn"), survey.pitch_origin));
  if (info.input) print_line("input", to_text(name_of(*info.input)));
  if (!info.times_s.empty())
    print_line("duration", with_origin(rounded_text(span_of_values(info.times_s), 3) + " s", survey.times_origin));
  if (const auto& axis = info.row_axis)
    print_line("row axis", concat(axis->name, " from ", rounded_text(axis->values.front(), 4), " to ",
                                  rounded_text(axis->values.back(), 4), ' ', axis->units));
  for (const auto& [name, pixels] : info.translations)
    print_line("translation", with_origin(concat("over ", rounded_text(span_of_values(pixels), 2), " pixels"), name));
  for (const std::string& warning : survey.warnings) print_line("warning", warning);
  for (const std::string& problem : survey.problems) print_line("problem", problem);
}

void print_statistics(const FrameStatistics& found, SampleType type) {
  const auto sample_text = [&](long double value) {
    const bool is_short_float = type == SampleType::float16 || type == SampleType::float32;
    return is_short_float ? to_text(static_cast<float>(value)) : sample_json(value, type).dump();
  };
  const std::string none = "none: there is no finite value";
  print_line("min", found.finite > 0 ? sample_text(found.min) : none);
  print_line("max", found.finite > 0 ? sample_text(found.max) : none);
  print_line("mean", found.finite > 0 ? to_text(static_cast<double>(found.sum / found.finite)) : none);
  print_line("non-finite", to_text(found.non_finite));
}

// Filtered frames have no settings in their record. They are a scan, and so is whatever is given angles.
std::optional<VolumeFile> as_volume(const std::string& name, const Settings& settings) {
  std::optional<VolumeFile> file = settings.angles.empty() ? open_volume(name) : std::nullopt;
  if (file && (is_scan(*file, name) || !Json::parse(file->record).contains("settings"))) file.reset();
  return file;
}

// The keys of a scan keep their meaning, so that programs which read a volume's size from them go on working.
ScanSurvey survey_of(const std::string& name, const VolumeFile& file) {
  try {
    ScanSurvey survey = survey_scan(name, {});
    if (!survey.storage.empty()) return survey;
  } catch (const Error&) {
    // No reader of scans knows the format.
  }
  const FramesInfo& planes = file.planes->info();
  return {.layout = "hst",
          .info = {name, planes.shape.planes, planes.shape.rows, planes.shape.columns, planes.type},
          .storage = "a volume"};
}

void run(int argc, const char* const* argv) {
  std::string name;
  Settings settings;
  bool wants_statistics = false, as_json = false, quiet = false;
  CommandLine line("hst-info",
                   "Says what hst-recon would find in a file, and what would stop it; or what a volume of hst's holds.",
                   "  hst-info scan.nxs\n"
                   "  hst-info frames/ --flats flats/ --angles 0:180\n"
                   "  hst-info volume.h5::/entry/data/data --stats --json");
  line.positional("FILE",
                  "An HDF5 file, FILE::/path, a TIFF, EDF or FITS file, a folder or pattern of those, or a scanner's "
                  ".xtekct, .log or .pca file.",
                  name);
  line.flag("--stats", "Read all frames for their min, max, mean and count of non-finite values.", wants_statistics);
  line.flag("--json", "Print one JSON object.", as_json);
  line.flag("--quiet", "Show no progress.", quiet);
  line.group("As in hst-recon");
  for (const char* option :
       {"input", "flats", "darks", "angles", "skip-missing", "pixel-size", "source-distance", "pitch", "device"})
    add_option(line, find_setting(option), settings);
  if (!line.parse(argc, argv)) return;

  const Observer observer = console_observer("frames", quiet);
  std::optional<VolumeFile> volume = as_volume(name, settings);
  ScanSurvey survey = volume ? survey_of(name, *volume) : survey_scan(name, settings);
  if (volume) survey.problems = {name + " is a volume that hst made, and no scan"};
  // A GPU takes a while to start, so one that is not needed is opened only if it was asked for.
  const std::unique_ptr<Backend> backend =
      wants_statistics || settings.device != "auto"
          ? open_backend(split_devices(settings.device).front(), 0, wants_statistics ? observer : Observer{})
          : nullptr;
  Json json = survey_json(survey);
  json["volume"] = volume ? Json::parse(volume->record) : Json();
  if (!as_json && !volume) print_survey(survey);
  if (!as_json && volume)
    for (const auto& [label, value] : volume_lines(*volume)) print_line(label, value);
  if (wants_statistics) {
    // A scanner's folder holds previews beside its projections, or else only slices.
    const bool is_scanners = !survey.scanner_file.empty() && !survey.storage.empty();
    const std::unique_ptr<Frames> frames =
        volume ? std::move(volume->planes) : open_frames(is_scanners ? survey.scanner_file : name, observer);
    const FrameStatistics found = measure(*frames, *backend, observer);
    json.update(statistics_json(found, frames->info().type));
    if (!as_json) print_statistics(found, frames->info().type);
  }
  if (as_json) std::cout << json_text(json, 2) << '\n';
  if (!std::cout.flush()) throw Error("cannot write to standard output");
}

}  // namespace
}  // namespace hst

int main(int argc, char** argv) {
  return hst::run_command([&] { hst::run(argc, argv); });
}
