#include "engine/methods/iterative.hpp"

#include "engine/methods/checkpoint.hpp"
#include "engine/settings/table.hpp"

namespace hst {

Approach IterativeSpec::approach(const DeviceInfo& device, Index slices) const {
  return {AngleGroups::in_order(solver.pair.geometry.count()),
          choose_projector(device, {wish}, solver.pair.upright, slices)};
}

SolverSpec IterativeSpec::solver_for(const Plan& plan, Index slices) const {
  SolverSpec planned = solver;
  planned.pair.projector = plan.approach.projector.value().projector;
  if (planned.pair.upright) planned.pair.depth = slices;
  return planned;
}

// What a cut does to total variation has faded after this many slices.
Index Iterative::halo() const { return is_upright() && spec_.solver.method == MethodKind::tv ? 16 : 0; }

MethodTraits Iterative::traits() const {
  return {.rows = spec_.rows.size(),
          .columns = spec_.columns.size(),
          .planes_are_rows = is_upright(),
          .planes_share_rows = !is_upright(),
          .halo = halo(),
          .iterations = spec_.solver.iterations,
          .needs_one_device = !is_upright()};
}

Range Iterative::rows_for(const Steps& slices) const {
  const Range all{0, spec_.solver.pair.detector.rows};
  return is_upright() ? Range{slices.first, slices.last() + 1}.widened(halo()).within(all) : all;
}

Approach Iterative::approach(const DeviceInfo& device, Index planes_together, bool /*in_order*/) const {
  return spec_.approach(device, std::min(planes_together + 2 * halo(), spec_.solver.pair.depth));
}

class Iterative::Bound {
 public:
  Bound(const Iterative& method, const Plan& plan, Arena& arena)
      : method_(method),
        spec_(method.spec_),
        plan_(plan),
        most_rows_(method.is_upright() && method.halo() == 0 ? plan.slab_planes : plan.most_rows.back()),
        solver_(make_solver(arena, spec_.solver_for(plan, most_rows_))),
        intake_(arena, spec_.intake, plan, {most_rows_, 1, spec_.solver.pair.detector.columns}) {
    arena.reserve_on_host(Checkpoint::buffer_bytes);
  }

  void operator()(const MethodCall& call) {
    const bool upright = method_.is_upright();
    const Index row_step = upright && method_.halo() == 0 ? call.slices.step : 1;
    const Index rows = ceil_div(call.batch.shape.rows, row_step);
    const bool needs_solve = upright || !checkpoint_;
    if (needs_solve && call.batch_number == 0)
      solver_->workspace().begin_with(upright ? rows : spec_.solver.pair.depth);
    if (needs_solve) intake_.take(call, row_step, *solver_);
    if (call.batch_number + 1 < plan_.batch_count()) return call.book_time("solve");

    const Steps wanted{call.slices.first + (upright ? -call.first_row : spec_.first_slice), call.slices.count,
                       call.slices.step / row_step};
    if (needs_solve) solve(call, upright ? Range{wanted.first, wanted.last() + 1} : Range{0, rows});
    const View<const float> result = solver_->solution().transposed().rows(wanted).transposed();
    solver_->workspace().set(call.slab, Scaled{}, {static_cast<float>(spec_.intake.peak / spec_.voxel_length)},
                             result.rows(spec_.rows).columns(spec_.columns));
    call.book_time("solve");
  }

 private:
  void solve(const MethodCall& call, Range counted) {
    SolveWatch& watch = *call.watch;
    solver_->workspace().stop_on(call.stop);
    if (checkpoint_) checkpoint_->remove();
    checkpoint_.emplace(watch.checkpoint_folder, Range{0, call.batch.shape.rows}.shifted(call.first_row), *solver_,
                        watch.volume_bytes);
    if (checkpoint_->restore())
      watch.iterations_kept = std::max(watch.iterations_kept, solver_->state().iteration());
    else
      solver_->start(counted);
    while (!solver_->is_done()) {
      watch.iteration = solver_->state().iteration();
      solver_->iterate(counted);
      checkpoint_->save_if_due();
    }
    watch.convergence += solver_->state().convergence;
  }

  const Iterative& method_;
  const IterativeSpec& spec_;
  const Plan& plan_;
  Index most_rows_;
  std::unique_ptr<Solver> solver_;
  Intake intake_;
  std::optional<Checkpoint> checkpoint_;  // Of the last solve.
};

MethodStep Iterative::bind(const Plan& plan, Arena& arena) const {
  return [bound = std::make_shared<Bound>(*this, plan, arena)](const MethodCall& call) { (*bound)(call); };
}

std::string Iterative::text(const Plan& plan) const {
  const PairSpec& pair = spec_.solver.pair;
  std::string text =
      concat(name_of(spec_.solver.method), ", up to ", count_text(spec_.solver.iterations, "iteration"), " on ");
  text += is_upright() ? concat("slices of ", pair.side, " x ", pair.side)
                       : concat("all of ", shape_text(pair.volume()), " at once");
  if (halo() > 0) text += concat(", with ", halo(), " more on each side of a slab");
  return concat(text, "\nprojector: ", name_of(plan.approach.projector->projector));
}

}  // namespace hst
