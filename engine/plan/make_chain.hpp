// From the settings to the stages. It serves live reconstruction too.
#pragma once

#include "engine/plan/beam_path.hpp"
#include "filters/stages/chain.hpp"
#include "filters/stages/projection_filter.hpp"
#include "hst/observer.hpp"
#include "hst/settings.hpp"
#include "hst/source.hpp"

namespace hst {

struct FlatModel;

struct Recipe {
  Settings settings;  // With the choices that were made filled in.
  Chain chain;
  FilterSpec filter;
  Index side = 0, depth = 0;         // Of the full volume.
  std::optional<TurnWindow> window;  // Of a helix.
};

// The settings must have a centre. Only a helix reads the scan's angles. The observer hears of a half acquisition.
// Until the flats' model is fitted, the chain serves only to plan.
Recipe make_chain(const ScanInfo& scan, const Settings& settings, bool full_turn, const Observer& observer = {},
                  const std::shared_ptr<const FlatModel>& flats = {});
// Its stages that clean, up to the line integrals on the binned detector. The settings get the values that they take.
Chain make_cleaning(const ScanInfo& scan, Settings& settings, const std::shared_ptr<const FlatModel>& flats = {});

// The slices of the full volume, for this many binned rows.
Index depth_of(Index rows, const Settings& settings);

inline bool joins_half_turns(HalfAcquisition choice) {
  return choice == HalfAcquisition::on || choice == HalfAcquisition::blend;
}

// Whether `auto` takes a full turn with its axis at this column for a half acquisition.
inline bool is_far_off_middle(double center, Index columns) {
  return std::abs(center - (columns - 1) / 2.0) > columns / 10.0;
}

}  // namespace hst
