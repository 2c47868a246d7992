#include "engine/api/options.hpp"

#include <algorithm>

#include "engine/parse.hpp"

namespace hst {
namespace {

using Setter = std::pair<std::string_view, std::function<void()>>;

void set_one(std::string_view name, std::initializer_list<Setter> setters) {
  std::string dashed(name), known;
  std::replace(dashed.begin(), dashed.end(), '_', '-');
  for (const auto& [option, apply] : setters) {
    known += concat(known.empty() ? "" : ", ", option);
    try {
      if (option == dashed) return apply();
    } catch (const UsageError& error) {
      throw UsageError(concat(name, ": ", error.what()));
    }
  }
  throw UsageError(concat("there is no option named '", name, "'; there are ", known));
}

void set_size(MedianFilter& filter, std::string_view text) {
  const auto sides = split(text, ',');
  if (sides.size() > 2) throw UsageError(concat("expected N or N,M, not '", text, "'"));
  filter.rows = static_cast<int>(parse_integer(sides.front(), 1, max_median_side));
  filter.columns = static_cast<int>(parse_integer(sides.back(), 1, max_median_side));
}

void set_threshold(MedianFilter& filter, std::string_view text) {
  filter.threshold = parse_number(text);
  filter.replace = Replace::outliers;
}

Sector parse_sector(std::string_view text) {
  const auto ends = split(text, ':');
  if (ends.size() != 2) throw UsageError(concat("expected FROM:TO in degrees, not '", text, "'"));
  return {parse_number(ends[0]), parse_number(ends[1])};
}

}  // namespace

void set_option(MedianFilter& filter, std::string_view name, std::string_view text) {
  set_one(name, {{"size", [&] { set_size(filter, text); }},
                 {"edges", [&] { filter.edges = parse_enum<Edges>(text, edges_names); }},
                 {"threshold", [&] { set_threshold(filter, text); }}});
}

void set_option(AzimuthalSettings& settings, Corrections& corrections, std::string_view name, std::string_view text) {
  set_one(name, {{"bins", [&] { settings.bins = parse_integer(text, 1, max_bins); }},
                 {"unit", [&] { settings.unit = parse_enum<RadialUnit>(text, radial_unit_names); }},
                 {"radial-range", [&] { settings.radial_range = parse_interval(text); }},
                 {"azimuth-range", [&] { settings.sector = parse_sector(text); }},
                 {"polarization", [&] { settings.polarization = parse_number(text); }},
                 {"solid-angle", [&] { settings.solid_angle = parse_boolean(text); }},
                 {"dummy", [&] { corrections.dummy = text == "nan" ? NAN : parse_number(text); }},
                 {"delta-dummy", [&] { corrections.delta_dummy = parse_number(text); }}});
}

View<float> floats_of(std::string_view name, const AnyView& array) {
  if (array.type != SampleType::float32)
    throw UsageError(concat(name, ": the type must be float32, not ", name_of(array.type)));
  return array.as<float>();
}

}  // namespace hst
