#include "engine/settings/image_options.hpp"

#include <cfloat>
#include <cmath>

#include "engine/settings/parse.hpp"

namespace hst {
namespace {

using Text = std::string_view;

template <class Target>
void set_one(std::span<const Option<Target>> table, Target& target, Text name, Text text) {
  if (const Option<Target>* option = option_named(table, name)) return option->set(target, text);
  std::string known;
  for (const Option<Target>& option : table) known += concat(known.empty() ? "" : ", ", option.name);
  throw UsageError(concat("there is no option named '", name, "'; there are ", known));
}

void set_size(MedianFilter& filter, std::string_view text) {
  const auto sides = split(text, ',');
  if (sides.size() > 2) throw UsageError(concat("expected N or ROWS,COLUMNS, not '", text, "'"));
  filter.rows = static_cast<int>(parse_integer(sides.front(), 1, max_median_side));
  filter.columns = static_cast<int>(parse_integer(sides.back(), 1, max_median_side));
  validate(filter);
}

void set_threshold(MedianFilter& filter, std::string_view text) {
  filter.threshold = parse_number(text);
  filter.replace = Replace::outliers;
  validate(filter);
}

double parse_between(std::string_view text, double low, double high, std::string_view expected) {
  const double value = parse_number(text);
  if (value < low || value > high) throw UsageError(concat("expected ", expected, ", not '", text, "'"));
  return value;
}

double parse_dummy(std::string_view text) {
  return lower_case(trimmed(text)) == "nan" ? NAN : parse_between(text, -FLT_MAX, FLT_MAX, "a float32");
}

Sector parse_sector(std::string_view text) {
  const Interval turn = parse_turn(text);
  const Sector sector{turn.low, turn.high};
  sector.width_deg();  // It refuses more than a full turn.
  return sector;
}

constexpr Option<MedianOptions> median_table[] = {
    {"Filter", "size", "N[,M]", "The window: N rows and M columns, or N of both. Each is odd, from 1 to 83.",
     [](auto& to, Text text, const auto&) { set_size(to.given, text); }},
    {"Filter", "edges", edges_names,
     "What lies beyond a frame: its edge pixel (the default), its mirror image with or without the edge pixel, zeros, "
     "or nothing.",
     [](auto& to, Text text, const auto&) { to.given.edges = parse_enum<Edges>(text, edges_names); }},
    {"Filter", "threshold", "T", "Replace only pixels that differ from their median by more than T.",
     [](auto& to, Text text, const auto&) { set_threshold(to.given, text); }},
    {"Filter", "bright-only", "", "With --threshold, replace only pixels above their median, such as zingers.",
     [](auto& to, Text text, const auto&) { to.bright_only = parse_boolean(text); }},
};

// The last two apply to a caller's table too.
constexpr Option<IntegrationOptions> integration_table[] = {
    {"Bins", "bins", "N", "How many. Default: 1000.",
     [](auto& to, Text text, const auto&) { to.azimuthal.bins = parse_integer(text, 1, max_bins); }},
    {"Bins", "unit", radial_unit_names, "Of the radial axis. Default: q_nm^-1.",
     [](auto& to, Text text, const auto&) { to.azimuthal.unit = parse_enum<RadialUnit>(text, radial_unit_names); }},
    {"Bins", "radial-range", "LO:HI", "The outer edges of the bins. Default: all that the detector covers.",
     [](auto& to, Text text, const auto&) { to.azimuthal.radial_range = parse_interval(text); }},
    {"Bins", "azimuth-range", "FROM:TO", "Only this sector, in degrees. It may cross 180, as 170:190 does.",
     [](auto& to, Text text, const auto&) { to.azimuthal.sector = parse_sector(text); }},
    {"Corrections", "polarization", "P",
     "Correct for the beam's polarisation: 1 is along the rows, -1 across them, 0 is unpolarised. Default: no "
     "correction.",
     [](auto& to, Text text, const auto&) {
       to.azimuthal.polarization = parse_between(text, -1, 1, "a number from -1 to 1");
     }},
    {"Corrections", "solid-angle", "", "Correct for the solid angle of each pixel, as is the default.",
     [](auto& to, Text text, const auto&) { to.azimuthal.solid_angle = parse_boolean(text); }},
    {"Corrections", "dummy", "V",
     "Leave out pixels of this value, and give it to empty bins in place of 0. It may be nan.",
     [](auto& to, Text text, const auto&) { to.dummy = parse_dummy(text); }},
    {"Corrections", "delta-dummy", "D", "Also leave out pixels within D of the dummy.",
     [](auto& to, Text text, const auto&) { to.delta_dummy = parse_between(text, 0, FLT_MAX, "0 or more"); }},
};

}  // namespace

std::span<const Option<MedianOptions>> MedianOptions::table() { return median_table; }

void MedianOptions::set(std::string_view name, std::string_view text) { set_one(table(), *this, name, text); }

MedianFilter MedianOptions::filter() const {
  MedianFilter filter = given;
  if (bright_only && filter.replace == Replace::all) throw UsageError("--bright-only needs --threshold; add one");
  if (bright_only) filter.replace = Replace::bright_outliers;
  return filter;
}

std::span<const Option<IntegrationOptions>> IntegrationOptions::table() { return integration_table; }

void IntegrationOptions::set(std::string_view name, std::string_view text) { set_one(table(), *this, name, text); }

void IntegrationOptions::set_for_table(std::string_view name, std::string_view text) {
  set_one(table().last(2), *this, name, text);
}

void IntegrationOptions::check() const {
  if (delta_dummy > 0 && !dummy) throw UsageError("--delta-dummy needs --dummy; add one");
}

Corrections IntegrationOptions::applied_to(Corrections images) const {
  check();
  images.dummy = dummy;
  images.delta_dummy = delta_dummy;
  return images;
}

}  // namespace hst
