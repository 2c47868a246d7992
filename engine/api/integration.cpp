#include "engine/api/engine_state.hpp"
#include "hst/hst.hpp"

namespace hst {

Integration::Integration(Engine& engine, const Calibration& calibration, Index rows, Index columns,
                         const AzimuthalSettings& settings, const Corrections& corrections)
    : state_(engine.state_), bins_(settings.bins) {
  const Operation operation(*state_, engine.settings_);
  AzimuthalPlan plan = plan_azimuthal(calibration, rows, columns, settings, corrections.norm,
                                      static_cast<int>(engine.settings_.threads.value_or(0)));
  Corrections all = corrections;
  all.norm = plan.norm;
  all.negative_is_marked = corrections.negative_is_marked || calibration.negative_is_marked;
  integrator_ = std::make_unique<Integrator>(state_->backend(), plan.table, all);
  radial_ = std::move(plan.radial);
}

Integration::Integration(Engine& engine, const LookUpTable& table, Index rows, Index columns,
                         const Corrections& corrections)
    : state_(engine.state_), bins_(table.bins) {
  const Operation operation(*state_, engine.settings_);
  integrator_ = std::make_unique<Integrator>(state_->backend(), convert_table(table, rows, columns), corrections);
}

void Integration::integrate(const AnyConstView& frames, const Patterns& patterns) {
  const EngineState::Call call(*state_);
  const Memory memory = state_->admit("frames", frames);
  for (float* pattern : {patterns.merged, patterns.sum_data, patterns.sum_count, patterns.errors})
    if (pattern != nullptr && state_->admit("patterns", dense_view(pattern, {1, frames.shape.planes, bins_})) != memory)
      throw UsageError("the frames and their patterns must all be on the host, or all on the GPU");
  integrator_->integrate(frames, patterns, memory);
  state_->backend().wait();
}

}  // namespace hst
