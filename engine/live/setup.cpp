#include "engine/live/setup.hpp"

#include "engine/devices/caller_arrays.hpp"
#include "engine/plan/make_job.hpp"
#include "engine/settings/table.hpp"

namespace hst {
namespace {

void check_live_settings(const Settings& settings) {
  check_settings(settings);
  check_scope(settings, Scope::live);
  if (settings.projector != Projector::automatic && settings.projector != Projector::exact)
    throw UsageError("live reconstruction has only the exact projector");
  if (!settings.center) throw UsageError("live reconstruction cannot find the axis; set the center");
  if (settings.hardening && settings.hardening->automatic)
    throw UsageError("live reconstruction cannot find the hardening; give the coefficients that a whole scan printed");
}

}  // namespace

LiveJob make_live_job(const LiveSpec& spec, const Settings& settings, const Observer& observer) {
  check_live_settings(settings);
  const auto check_count = [](const char* name, Index count, Index most) {
    if (count < 1 || count > most) throw UsageError(concat(name, " must be from 1 to ", most, ", not ", count));
  };
  check_count("rows", spec.rows, max_detector_side);
  check_count("columns", spec.columns, max_detector_side);
  check_count("window", spec.window, max_projections);
  check_count("queue", spec.queue, max_projections);
  if (spec.type < SampleType::uint8 || spec.type > SampleType::float64)
    throw UsageError(concat("there is no sample type numbered ", static_cast<int>(spec.type)));
  const ScanInfo detector{
      .name = "the live scan", .rows = spec.rows, .columns = spec.columns, .type = spec.type, .flats = {{1}}};
  check_bin(detector, settings);
  const Recipe recipe = make_chain(detector, settings, joins_half_turns(settings.half_acquisition), observer);
  if (recipe.chain.needs_all_projections())
    throw UsageError(
        concat("live reconstruction cannot run a stage that needs all projections: ", recipe.chain.text()));
  if (settings.source_distance_m && settings.rotation == Rotation::automatic)
    observer.note("live reconstruction cannot find the sense of rotation, and takes it as forward");
  check_source({recipe.chain.output(), {0}}, {grid_of(recipe), -recipe.depth / 2.0, recipe.depth / 2.0}, detector,
               settings);
  return {detector,
          recipe.chain,
          recipe.filter,
          grid_of(recipe),
          recipe.depth,
          settings.bin,
          voxel_length(detector, settings),
          settings.half_acquisition,
          settings.rotation == Rotation::reverse ? -1.0 : 1.0};
}

}  // namespace hst
