#include "engine/settings/image_options.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <functional>

#include "engine/settings/parse.hpp"
#include "hst/error.hpp"

namespace hst {
namespace {

using Setters = std::vector<std::pair<std::string_view, std::function<void()>>>;

void set_one(std::string_view name, const Setters& setters) {
  std::string dashed(name), known;
  std::replace(dashed.begin(), dashed.end(), '_', '-');
  for (const auto& [option, apply] : setters) {
    known += concat(known.empty() ? "" : ", ", option);
    try {
      if (option == dashed) return apply();
    } catch (const UsageError& error) {
      throw UsageError(concat("--", option, ": ", error.what()));
    }
  }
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

Setters dummy_setters(IntegrationOptions& options, std::string_view text) {
  return {{"dummy", [&options, text] { options.dummy = parse_dummy(text); }},
          {"delta-dummy", [&options, text] { options.delta_dummy = parse_between(text, 0, FLT_MAX, "0 or more"); }}};
}

}  // namespace

void MedianOptions::set(std::string_view name, std::string_view text) {
  set_one(name, {{"size", [&] { set_size(filter_, text); }},
                 {"edges", [&] { filter_.edges = parse_enum<Edges>(text, edges_names); }},
                 {"threshold", [&] { set_threshold(filter_, text); }},
                 {"bright-only", [&] { bright_only_ = parse_boolean(text); }}});
}

MedianFilter MedianOptions::filter() const {
  MedianFilter filter = filter_;
  if (bright_only_ && filter.replace == Replace::all) throw UsageError("--bright-only needs --threshold; add one");
  if (bright_only_) filter.replace = Replace::bright_outliers;
  return filter;
}

void IntegrationOptions::set(std::string_view name, std::string_view text) {
  Setters setters{
      {"bins", [&] { azimuthal.bins = parse_integer(text, 1, max_bins); }},
      {"unit", [&] { azimuthal.unit = parse_enum<RadialUnit>(text, radial_unit_names); }},
      {"radial-range", [&] { azimuthal.radial_range = parse_interval(text); }},
      {"azimuth-range", [&] { azimuthal.sector = parse_sector(text); }},
      {"polarization", [&] { azimuthal.polarization = parse_between(text, -1, 1, "a number from -1 to 1"); }},
      {"solid-angle", [&] { azimuthal.solid_angle = parse_boolean(text); }}};
  std::ranges::move(dummy_setters(*this, text), std::back_inserter(setters));
  set_one(name, setters);
}

void IntegrationOptions::set_for_table(std::string_view name, std::string_view text) {
  set_one(name, dummy_setters(*this, text));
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
