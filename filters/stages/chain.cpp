#include "filters/stages/chain.hpp"

#include <algorithm>

#include "filters/stages/binning.hpp"
#include "filters/stages/correct.hpp"

namespace hst {
namespace {

class Logarithm final : public Stage {
 public:
  StageTraits traits() const override { return {"logarithm", Domain::line_integrals, true}; }

  Step bind(const StageSizes& /*largest*/, Arena& /*arena*/) const override {
    return [](const StageCall& call) {
      call.backend.map({MinusLog{call.in}});
      return call.in;
    };
  }
};

}  // namespace

void Chain::append(std::shared_ptr<const Stage> stage) {
  detectors_.push_back(stage->output(output()));
  stages_.push_back(std::move(stage));
}

void Chain::add(std::shared_ptr<const Stage> stage) {
  const StageTraits traits = stage->traits();
  if (traits.domain < domain() || (traits.serves_search && traits.domain != Domain::raw_pixels))
    throw Error(concat("internal error: the stage ", traits.name, " cannot follow ", text()));
  if (traits.domain == Domain::line_integrals) reach_line_integrals();
  append(std::move(stage));
}

void Chain::reach_line_integrals() {
  if (!holds_line_integrals()) append(std::make_shared<Logarithm>());
}

ChainRows Chain::rows_behind(Range out) const {
  ChainRows rows(detectors_.size(), out);
  for (Index i = std::ssize(stages_) - 1; i >= 0; --i)
    rows[i] = stages_[i]->rows_needed(rows[i + 1]).within({0, detectors_[i].rows});
  return rows;
}

Index Chain::first_binned() const {
  return std::count_if(stages_.begin(), stages_.end(),
                       [](const auto& stage) { return stage->traits().domain == Domain::raw_pixels; });
}

bool Chain::starts_with_logarithm() const {
  return !stages_.empty() && dynamic_cast<const Logarithm*>(stages_.front().get()) != nullptr;
}

Index Chain::whole_sinogram_stages() const {
  return stages_.rend() - std::find_if(stages_.rbegin(), stages_.rend(),
                                       [](const auto& stage) { return stage->traits().needs_all_projections; });
}

std::pair<Chain, Chain> Chain::split() const {
  const auto cut = stages_.begin() + whole_sinogram_stages();
  Chain head(detectors_.front(), input_, repairs_);
  std::for_each(stages_.begin(), cut, [&](const auto& stage) { head.append(stage); });
  Chain tail(head.output(), head.holds_line_integrals() ? InputKind::attenuation : InputKind::transmission);
  std::for_each(cut, stages_.end(), [&](const auto& stage) { tail.append(stage); });
  return {std::move(head), std::move(tail)};
}

Chain Chain::for_search(Index bin) const {
  Chain chain(detectors_.front(), input_, repairs_);
  for (const auto& stage : stages_)
    if (stage->traits().serves_search) chain.add(stage);
  for (const auto& stage : search_stages_) chain.add(stage);
  if (bin > 1) chain.add(std::make_shared<Binning>(bin));
  chain.reach_line_integrals();
  return chain;
}

std::string Chain::text() const {
  std::string names = input_ == InputKind::counts ? "flat correction" : "check of the values";
  for (const auto& stage : stages_) names += concat(", ", stage->traits().name);
  return names;
}

}  // namespace hst
