// Which settings go together.
#include <algorithm>

#include "engine/settings/parse.hpp"
#include "engine/settings/table.hpp"
#include "engine/settings/values.hpp"

namespace hst {
namespace {

// The options named are only for some values of another.
void require_choice(const Settings& settings, SettingNames names, std::string_view option, SettingNames choices) {
  const std::string chosen = find_setting(option).get(settings);
  if (std::ranges::count(choices, chosen) > 0) return;
  std::string list;
  for (const std::string_view& choice : choices)
    list += concat(&choice == choices.begin() ? "" : &choice + 1 == choices.end() ? " or " : ", ", choice);
  for (const std::string_view name : names)
    if (is_given(settings, name))
      throw UsageError(concat("--", name, " is for --", option, ' ', list, ", not for ", chosen));
}

void refuse_together(const Settings& settings, std::string_view one, SettingNames others) {
  for (const std::string_view other : others)
    if (is_given(settings, one) && is_given(settings, other))
      throw UsageError(concat("--", one, " and --", other, " exclude each other: give one"));
}

void check_input(const Settings& settings) {
  require_choice(settings, {"dynamic-flats"}, "input", {"counts"});
  if (settings.input != InputKind::attenuation) return;
  const bool normalizes = settings.normalize == Normalize::monitor || settings.normalize == Normalize::air;
  for (const std::string_view name : {"paganin", "ctf", "zingers", "normalize"})
    if (name == "normalize" ? normalizes : is_given(settings, name))
      throw UsageError(concat("--", name, " works on intensities, so it needs --input counts or transmission"));
}

void check_combination(const Settings& settings) {
  require_choice(settings, {"filter", "cutoff", "padding", "burst", "sample-diameter"}, "method", {"fbp"});
  require_choice(settings, {"iterations"}, "method", {"sirt", "cgls", "mlem", "tv"});
  require_choice(settings, {"strength"}, "method", {"tv"});
  require_choice(settings, {"positive"}, "method", {"sirt", "tv"});
  require_choice(settings, {"stripe-width"}, "stripes", {"auto", "vo", "sort", "mean", "wavelet"});
  require_choice(settings, {"stripe-snr"}, "stripes", {"auto", "vo"});
  require_choice(settings, {"stripe-sigma"}, "stripes", {"wavelet", "mean"});
  const bool has_wide_window = settings.stripes == Stripes::vo || settings.stripes == Stripes::automatic;
  if (settings.stripe_width && settings.stripe_width->wide && !has_wide_window)
    throw UsageError("only --stripes auto and vo have a second window; give --stripe-width one number");
  if (settings.stripe_sigma > 100.0) throw UsageError("--stripe-sigma is at most 100");
  require_choice(settings,
                 {"method", "filter", "cutoff", "padding", "projector", "burst", "depth", "region", "mask", "series",
                  "stitch", "sample-diameter"},
                 "product", {"volume"});
  check_input(settings);
  refuse_together(settings, "paganin", {"ctf"});
  refuse_together(settings, "sample-diameter", {"padding"});
  refuse_together(settings, "stitch", {"series"});
  if (!settings.stitch && !settings.stitch_offsets.empty()) throw UsageError("--stitch-offsets needs --stitch");
  if (settings.range && !is_integer(settings.dtype))
    throw UsageError("--range is for integer volumes: add --dtype uint16 or uint8, or leave it out");
  if (settings.repair == Repair::off && !settings.bad_pixels.empty())
    throw UsageError("--bad-pixels and --repair off exclude each other: give one");
  if (settings.burst && (settings.projector == Projector::tensor || settings.projector == Projector::exact))
    throw UsageError(concat("--burst is for the texture projector, not for --projector ", name_of(settings.projector)));
}

}  // namespace

void validate(const Settings& settings) {
  Settings copy;
  for (const Setting& setting : settings_table()) setting.set(copy, setting.get(settings));
  if (!settings.sweep) return check_combination(settings);
  refuse_together(settings, "sweep", {"align", "series", "stitch"});
  require_choice(settings, {"sweep"}, "product", {"volume"});
  const std::vector<double> values = sweep_values(*settings.sweep);
  for (const double value : {values.front(), values[std::min<std::size_t>(1, values.size() - 1)], values.back()})
    check_combination(with_swept_value(settings, value));
}

}  // namespace hst
