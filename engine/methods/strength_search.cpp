#include "engine/methods/strength_search.hpp"

#include <numeric>

#include "filters/solve/strength.hpp"

namespace hst {
namespace {

// Together they are no more than one slice with its halo, so they fit wherever the volume does.
constexpr Index trial_slabs = 4, trial_planes = 8;

}  // namespace

StrengthSearch::StrengthSearch(IterativeSpec spec, double guess, const std::vector<Index>& rows,
                               const std::vector<double>& contrasts)
    : spec_(std::move(spec)), strength_(std::make_shared<double>(guess)) {
  const Range all{0, spec_.solver.pair.detector.rows};
  if (!spec_.solver.pair.upright || all.size() <= trial_slabs * trial_planes) {
    rows_.add(all);
    return;
  }
  run_planes_ = trial_planes;
  // Each in the middle of an equal share of the content.
  std::vector<double> content(contrasts.size());
  std::partial_sum(contrasts.begin(), contrasts.end(), content.begin());
  for (Index slab = 0; slab < trial_slabs; ++slab) {
    const double share = (static_cast<double>(slab) + 0.5) / trial_slabs;
    const Index row = content.empty() || content.back() <= 0
                          ? static_cast<Index>(share * static_cast<double>(all.end))
                          : rows[std::ranges::lower_bound(content, share * content.back()) - content.begin()];
    rows_.add(all.piece(std::clamp<Index>(row / trial_planes, 0, all.end / trial_planes - 1), trial_planes));
  }
}

MethodStep StrengthSearch::bind(const Plan& plan, Arena& arena) const {
  const SolverSpec spec = spec_.solver_for(plan, rows_.count());
  return [this, &plan, depth = spec.pair.depth, solver = std::make_shared<TotalVariation>(arena, spec),
          intake = Intake(arena, spec_.intake, plan, {plan.slab_planes, 1, spec.pair.detector.columns})](
             const MethodCall& call) {
    const Index rows_before = rows_.within({0, call.first_row}).count();
    if (rows_before == 0 && call.batch_number == 0) solver->workspace().begin_with(depth);
    intake.take(call, 1, *solver, rows_before);
    if (rows_before + call.slices.count == rows_.count() && call.batch_number + 1 == plan.batch_count())
      search(*solver, call);
    solver->workspace().fill(call.slab, 0);
  };
}

void StrengthSearch::search(TotalVariation& solver, const MethodCall& call) const {
  const std::vector<Index> held_out = views_to_hold_out(spec_.solver.pair.geometry.angles_deg());
  const Range counted{0, rows_.count()};
  solver.workspace().stop_on(call.stop);
  *strength_ = least_misfit_strength(*strength_, [&](double strength) {
    if (held_out.empty()) return 0.0;
    solver.try_strength(strength, held_out, run_planes_);
    for (solver.start(counted); !solver.is_done(); solver.iterate(counted))
      call.watch->iteration = solver.state().iteration();
    return solver.held_out_misfit();
  });
}

std::string StrengthSearch::text(const Plan& /*plan*/) const {
  return concat("tv with three or more strengths, on ", count_text(rows_.count(), "row"),
                ", without every eighth projection");
}

}  // namespace hst
