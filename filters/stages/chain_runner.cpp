#include "filters/stages/chain_runner.hpp"

#include <algorithm>

namespace hst {

ChainRunner::ChainRunner(Arena& arena, const Chain& chain, Index projections, std::span<const Index> most_rows)
    : backend_(arena.backend()),
      chain_(chain),
      replaced_(arena.take_zeros<Counter>(2).data),
      harmed_(replaced_ == nullptr ? nullptr : replaced_ + 1) {
  const auto shape_at = [&](Index place) {
    return Shape{projections, most_rows[place], chain.detectors()[place].columns};
  };
  Index floats = shape_at(0).size();
  bool in_place = true;
  for (Index i = 0; i < std::ssize(chain.stages()); ++i) {
    const Stage& stage = *chain.stages()[i];
    steps_.push_back(stage.bind({shape_at(i), shape_at(i + 1)}, arena));
    floats = std::max(floats, shape_at(i + 1).size());
    in_place = in_place && stage.traits().in_place;
  }
  work_[0] = arena.take<float>(floats);
  work_[1] = arena.take<float>(in_place ? 0 : floats);
}

View<float> ChainRunner::run(const RawBatch& batch, const ChainRows& rows) const {
  const bool takes_logarithm = chain_.starts_with_logarithm();
  View<float> values = work_[0].view(batch.values.shape);
  const Mending mending = !chain_.repairs()                     ? Mending::none
                          : chain_.input() == InputKind::counts ? Mending::counts
                                                                : Mending::values;
  visit_type(batch.values.type, [&]<class Raw>(Raw) {
    backend_->map({Correct<Raw>{values, batch.values.as<Raw>(), batch.dark, batch.beam, batch.mixes,
                                chain_.input() == InputKind::attenuation, takes_logarithm, batch.counted_rows,
                                replaced_, mending}});
  });
  for (Index i = takes_logarithm ? 1 : 0, held_in = 0; i < std::ssize(steps_); ++i) {
    const StageTraits traits = chain_.stages()[i]->traits();
    const Shape wanted{values.shape.planes, rows[i + 1].size(), chain_.detectors()[i + 1].columns};
    const Allocation<float> spare = traits.in_place ? Allocation<float>{} : work_[held_in ^= 1];
    values = steps_[i]({*backend_, values, rows[i], rows[i + 1], wanted.columns, spare, harmed_, batch.projections});
    if (values.shape != wanted)
      throw Error(concat("internal error: the stage ", traits.name, " gave ", shape_text(values.shape), ", not ",
                         shape_text(wanted)));
  }
  return values;
}

}  // namespace hst
