#include "engine/methods/intake.hpp"

#include "filters/solve/pixel_beam.hpp"

namespace hst {

void Intake::take(const MethodCall& call, Index row_step, Solver& solver, Index first) const {
  const View<const float> batch = call.batch.rows(Steps{0, ceil_div(call.batch.shape.rows, row_step), row_step});
  const Index views = batch.shape.planes, rows = batch.shape.rows, columns = batch.shape.columns;
  const auto place_in = [&](View<float> sinograms) {
    return sinograms.transposed()
        .planes(Range{0, views}.shifted(call.batch_number * batch_size_))
        .rows(Range{first, first + rows});
  };
  const Workspace& work = solver.workspace();
  View<float> beam = beam_.view({1, rows, columns});
  work.backend().map(
      {PixelBeam{beam, call.first_row, row_step, spec_.map, spec_.full_beam ? call.beam : View<const float>(),
                 call.first_raw_row, spec_.bin, static_cast<float>(spec_.full_beam.value_or(1))}});
  beam.plane_stride = 0;
  work.set(place_in(solver.weights()), CountWeight{}, {spec_.by_transmission ? 1.0F : 0.0F}, batch, beam);
  work.set(place_in(solver.data()), Scaled{}, {static_cast<float>(1 / spec_.peak)}, batch);
  call.book_time("correct and filter");
}

}  // namespace hst
