#include "engine/plan/make_solver.hpp"

#include "engine/plan/make_job.hpp"
#include "engine/settings/table.hpp"
#include "filters/solve/strength.hpp"
#include "filters/stages/widening.hpp"

namespace hst {
namespace {

// What lies outside the grid would pile up at its rim.
constexpr double wide_sample_factor = 1.5;

// Total variation needs longer to fill what no view has seen.
Index usual_iterations(MethodKind method, bool has_gaps) {
  if (method == MethodKind::tv) return has_gaps ? 100 : 40;
  return method == MethodKind::sirt ? 100 : method == MethodKind::cgls ? 20 : 50;
}

bool has_unseen_directions(const PairSpec& pair) {
  return pair.detector.axis.tilt_deg != 0 || angular_weights(pair.geometry.angles_deg(), 180).missing_deg > 0;
}

// Columns on each side of the slice, for all that the detector sees.
Index margin_for(const Recipe& recipe, const SampleLook& look) {
  const Detector& binned = recipe.chain.binned();
  const double left = binned.axis.center + 0.5, right = static_cast<double>(binned.columns) - left;
  // The other half turn sees beyond the near edge.
  const bool passes = !joins_half_turns(recipe.settings.half_acquisition) ? look.passes_left || look.passes_right
                      : left > right                                      ? look.passes_left
                                                                          : look.passes_right;
  // The corners stay clear of a source.
  const double radius = std::min(std::max(left, right) * (passes ? wide_sample_factor : 1), 0.6 / binned.axis.vergence);
  return std::max<Index>(std::llround(radius - static_cast<double>(recipe.side) / 2), 0);
}

// Slices at each end of the volume, for the rays that leave it where the sample goes on.
Index slices_beyond(const Recipe& recipe, const Geometry& geometry, Index side, const SampleLook& look) {
  const Detector& detector = recipe.chain.output();
  const Axis& axis = detector.axis;
  if (axis.pitch == 0 && (axis.tilt_deg != 0 || axis.vergence == 0)) {
    if (!look.passes_an_end || recipe.settings.depth) return 0;
    return static_cast<Index>(
        std::ceil(std::min(side / 2.0 * std::abs(std::tan(radians(axis.tilt_deg))), recipe.depth / 2.0)));
  }
  const double seen = std::max(axis.center_row, detector.rows - 1 - axis.center_row) / Direction::at(axis.tilt_deg).cos;
  const double height = geometry.travel() / 2 + seen * (1 + (look.passes_an_end ? side / 2.0 * axis.vergence : 0));
  return std::max<Index>(static_cast<Index>(std::ceil(height - (recipe.depth - 1) / 2.0 - 1e-9)), 0);
}

void settle_positive(Settings& settings, const SampleLook& look, const Observer& observer) {
  if (settings.method == MethodKind::mlem && look.has_negative_values)
    observer.warn("the projections have negative values, which --method mlem takes as 0; sirt, cgls and tv keep them");
  if (!takes_positive(settings.method) || settings.positive != Positive::automatic) return;
  settings.positive = look.has_negative_values ? Positive::off : Positive::on;
  if (look.has_negative_values)
    observer.note("the projections have negative values, so the volume may too: --positive off");
}

}  // namespace

IterativeSpec make_iterative_spec(const ScanInfo& scan, Recipe& recipe, const SampleLook& look,
                                  const Observer& observer) {
  Settings& settings = recipe.settings;
  const Detector& detector = recipe.chain.output();
  const Index margin = margin_for(recipe, look), side = recipe.side + 2 * margin;
  const Geometry geometry(detector, scan.angles_deg);
  const Index more_slices = slices_beyond(recipe, geometry, side, look);
  PairSpec pair{detector, geometry, side, recipe.depth + 2 * more_slices, rows_are_planes(detector, recipe.depth)};
  settle_positive(settings, look, observer);
  // With a transpose that is only nearly right, the finest noise grows slowly unless something damps it.
  // And mlem's huge ratios, of rays that only graze the volume, reach voxels that they never met.
  pair.matched = settings.method == MethodKind::cgls || settings.method == MethodKind::mlem ||
                 (settings.positive == Positive::off && settings.strength.value_or(1) < 0.005);
  if (!settings.iterations) settings.iterations = usual_iterations(settings.method, has_unseen_directions(pair));
  SolverSpec solver{pair,
                    settings.method,
                    *settings.iterations,
                    settings.positive == Positive::on,
                    settings.strength.value_or(0),
                    is_full_turn(scan.angles_deg)};
  if (const double left = detector.axis.center, right = detector.columns - 1 - left;
      joins_half_turns(settings.half_acquisition))
    solver.column_weights = overlap_weights(detector, left < right ? left : -right);

  IntakeSpec intake{look.peak,
                    recipe.filter.visible.value_or(UprightMap{{0, 1, 0}, {0, 0, 1}, detector.columns, detector.rows}),
                    settings.bin};
  if (settings.method == MethodKind::tv) {
    // Sinograms that wait between two passes have no references, and whether they do depends on the budget.
    if (!recipe.chain.needs_all_projections()) intake.full_beam = look.full_beam;
    intake.by_transmission = settings.input != InputKind::attenuation;
  }
  const Region region = region_of(recipe);
  return {std::move(solver),
          intake,
          settings.projector,
          region.rows.shifted(margin),
          region.columns.shifted(margin),
          more_slices,
          voxel_length(scan, settings)};
}

std::shared_ptr<StrengthSearch> make_strength_search(IterativeSpec spec, const Recipe& recipe, const SampleLook& look) {
  // The strength does not depend on the iterations asked for.
  spec.solver.iterations = usual_iterations(MethodKind::tv, has_unseen_directions(spec.solver.pair));
  const Index bin = recipe.settings.bin;
  std::vector<Index> rows = look.rows;
  for (Index& row : rows)
    row = row / bin + std::llround(recipe.chain.output().axis.center_row - recipe.chain.binned().axis.center_row);
  return std::make_shared<StrengthSearch>(
      std::move(spec), guess_strength(look.noise / look.peak / static_cast<double>(bin)), rows, look.contrasts);
}

}  // namespace hst
