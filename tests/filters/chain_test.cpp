// Chains of stages: their order, their rows, and their parts.
#include "filters/stages/binning.hpp"
#include "filters/stages/chain_runner.hpp"
#include "filters/stages/lens.hpp"
#include "filters/stages/pack.hpp"
#include "filters/stages/phase.hpp"
#include "filters/stages/stripes/stripes.hpp"
#include "filters/stages/upright.hpp"
#include "filters/stages/widening.hpp"
#include "filters/stages/zingers.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/catch.hpp"

namespace hst::test {
namespace {

// Transmissions of the raw detector, through the chain to these rows.
std::vector<float> rows_of(const Chain& chain, const OnDevice<float>& frames, Range wanted) {
  const ChainRows rows = chain.rows_behind(wanted);
  std::vector<Index> sizes;
  for (const Range some : rows) sizes.push_back(some.size());
  const auto [count, _, columns] = frames.view().shape;
  const OnDevice<float> zeros({1, 1, columns}, 0.0F), ones({1, 1, columns}, 1.0F),
      dense({count, wanted.size(), chain.output().columns}, NAN);
  const OnDevice<FlatMix> mixes({1, 1, count}, FlatMix{});
  Arena arena(backend());
  const ChainRunner runner(arena, chain, count, sizes);
  backend().map({CopyValues{
      dense.view(),
      runner.run({frames.view().rows(rows.front()), {zeros.data()}, {ones.data()}, mixes.data(), {}}, rows)}});
  return dense.values();
}

TEST_CASE("a band of rows comes out of any chain as it does from the whole detector") {
  const unsigned seed = GENERATE(range(0U, 64U));
  std::mt19937 random(seed);
  const Shape shape{6, random_between(random, 60, 110), random_between(random, 30, 50)};
  Chain chain({shape.rows, shape.columns, {12, shape.rows / 2.0, 0, 3}}, InputKind::transmission);
  if ((seed & 1) != 0) chain.add(std::make_shared<ZingerRemoval>(0.1));
  if (seed % 3 == 0) chain.add(std::make_shared<LensCorrection>(Lens{20, 35, {1, 0, -2e-5}}, chain.output(), false));
  if ((seed & 2) != 0) chain.add(std::make_shared<Binning>(random_between(random, 2, 3)));
  constexpr Stripes methods[] = {Stripes::vo, Stripes::wavelet, Stripes::automatic, Stripes::sort, Stripes::mean};
  if ((seed & 4) != 0) chain.add(std::make_shared<StripeRemoval>(methods[seed % 5], chain.output().axis, false));
  if ((seed & 8) != 0) chain.add(std::make_shared<PhaseRetrieval>(PhaseKernel{1}));
  if ((seed & 16) != 0) chain.add(std::make_shared<UprightTurn>(chain.output(), chain.output().rows, false));
  if ((seed & 32) != 0) chain.add(std::make_shared<Widening>(chain.output(), true, 3, 20));
  chain.reach_line_integrals();
  CAPTURE(chain.text());

  std::vector<float> values = white_noise(shape.size(), seed);
  for (float& value : values) value = 0.5F + 0.3F * value;
  const OnDevice<float> frames(shape, values);
  const Detector& out = chain.output();
  const Index first = random_between(random, 0, out.rows - 1);
  const Range band{first, random_between(random, first + 1, out.rows)};
  const std::vector<float> whole = rows_of(chain, frames, {0, out.rows});
  std::vector<float> want;
  for (Index k = 0; k < shape.planes; ++k)
    std::copy_n(&whole[(k * out.rows + first) * out.columns], band.size() * out.columns, std::back_inserter(want));
  // Phase retrieval leaves 2e-4 of its kernel beyond the margin.
  CHECK(relative_error(rows_of(chain, frames, band), want) < ((seed & 8) != 0 ? 1e-3 : 1e-6));
}

TEST_CASE("a chain bins transmissions, and then takes their logarithm") {
  Chain chain({2, 2}, InputKind::transmission);
  chain.add(std::make_shared<Binning>(2));
  chain.reach_line_integrals();
  const OnDevice<float> frame({1, 2, 2}, std::vector{0.1F, 0.2F, 0.3F, 0.6F});
  CHECK_THAT(rows_of(chain, frame, {0, 1})[0], WithinAbs(-std::log(0.3), 1e-6));
}

TEST_CASE("a chain keeps its domains in order, splits after whole sinograms, and lends stages to the search") {
  const Detector raw{40, 40, {20, 20, 0, 2}};
  Chain chain(raw, InputKind::counts);
  chain.add(std::make_shared<ZingerRemoval>(0.1));
  chain.add(std::make_shared<StripeRemoval>(Stripes::vo, raw.axis, false));
  chain.add(std::make_shared<UprightTurn>(raw, 40, false));
  CHECK(chain.text() == "flat correction, zingers, stripes, logarithm, turn upright");
  CHECK(chain.for_search(4).text() == "flat correction, zingers, binning, logarithm");

  const auto [head, tail] = chain.split();
  CHECK(head.text() == "flat correction, zingers, stripes");
  CHECK((tail.input() == InputKind::transmission && tail.starts_with_logarithm() && !tail.needs_all_projections()));
  CHECK_THROWS_WITH(chain.add(std::make_shared<Binning>(2)), mentions("binning cannot follow"));
}

}  // namespace
}  // namespace hst::test
