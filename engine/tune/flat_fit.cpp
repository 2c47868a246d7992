#include "engine/tune/flat_fit.hpp"

#include "engine/tune/flat_components.hpp"
#include "engine/tune/flat_weights.hpp"
#include "filters/cpu/cpu_backend.hpp"
#include "filters/stages/dynamic_flats.hpp"

namespace hst {

std::shared_ptr<const FlatModel> fit_flats(ScanSession& session, const Job& job, const Settings& settings) {
  const Source& source = session.source();
  const ScanInfo& scan = source.info();
  const Index count = settings.dynamic_flats.value();
  const Machine machine = session.machine();
  const Probe probe(InputKind::counts, machine, session.observer());
  const CellGrid grid(scan.rows, scan.columns);

  // The passes tell what is wrong with them.
  const std::unique_ptr<Backend> host = make_cpu_backend(1);
  Arena arena(*host);
  References references(arena, scan, InputKind::counts, {0, scan.rows});
  references.load(*host, source, job.flat_average, job.chain.repairs(), machine,
                  {.should_stop = session.observer().should_stop});
  FlatComponents found =
      find_flat_components(source, references.batch_of({}, {0, scan.rows}, nullptr, {}), grid, count, probe, machine);
  session.observer().note(found.variation < 1e-5
                              ? "the flats are all alike, so --dynamic-flats changes nothing"
                              : concat("the flats vary by ", rounded_text(100 * found.variation, 2),
                                       " % of the beam, and ", rounded_text(100 * found.explained, 0),
                                       " % of that variance is in ", count_text(count, "component")));

  const auto model = std::make_shared<FlatModel>(
      FlatModel{std::move(found.images), std::vector<ComponentWeights>(scan.projections * count)});
  if (found.variation < 1e-5) return model;
  const FlatWeightFit fit(dense_view(model->components.data(), {count, scan.rows, scan.columns}), grid);
  const auto fit_one = [&](Index k, View<const float> values) {
    const FlatMix mix = references.mix_for(k);
    Vector taken(count);
    for (Index j = 0; j < count; ++j)
      taken[j] = std::lerp(found.series[mix.before][j], found.series[mix.after][j], double{mix.share_after});
    const Vector fitted = fit.weights_of(grid.means([&](Index i) { return values.row(0, i); }), taken);
    for (Index j = 0; j < count; ++j)
      model->weights[k * count + j] = {static_cast<float>(taken[j]), static_cast<float>(fitted[j])};
  };
  probe.look_at(source, positions_in({0, scan.projections}), grid.rows, fit_one, job.flat_average);
  return model;
}

}  // namespace hst
