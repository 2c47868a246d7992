// The two ring removers of one step each.
#include <algorithm>

#include "filters/device/sort.hpp"
#include "filters/stages/stripes/profiles.hpp"
#include "filters/stages/stripes/steady_ops.hpp"
#include "filters/stages/stripes/stripes.hpp"
#include "filters/stages/stripes/vo_ops.hpp"

namespace hst {
namespace {

class SortRemover final : public StripeRemover {
 public:
  SortRemover(Arena& arena, const StripeSpec& spec)
      : StripeRemover(spec),
        backend_(arena.backend()),
        sorted_(arena.take<float>(spec.tile().size())),
        smoothed_(arena.take<float>(sorted_.count)),
        ranks_(arena.take<std::int32_t>(sorted_.count)) {}

 private:
  void apply_to_tile(View<float> sinograms) override {
    const View<float> sorted = sorted_.view(sinograms.shape), smoothed = smoothed_.view(sinograms.shape);
    const View<std::int32_t> ranks = ranks_.view(sinograms.shape);
    backend_->sort_columns({sinograms, sorted, ranks, smoothed});
    median_along_rows(*backend_, sorted, smoothed, spec().narrow_window(21, 6));
    backend_->map({Unsort{sinograms, smoothed, ranks}});
  }

  Backend* backend_;
  Allocation<float> sorted_, smoothed_;
  Allocation<std::int32_t> ranks_;
};

class MeanRemover final : public StripeRemover {
 public:
  MeanRemover(Arena& arena, const StripeSpec& spec)
      : StripeRemover(spec),
        backend_(arena.backend()),
        groups_(std::min<Index>(spec.largest.rows, 32)),
        small_(arena.take<float>(spec.tile().planes * (groups_ + 3) * spec.largest.columns)) {}

 private:
  void apply_to_tile(View<float> sinograms) override {
    const View<float> small = small_.view({sinograms.shape.planes, groups_ + 3, sinograms.shape.columns});
    const auto profile = [&](Index number) { return small.rows(Range{0, 1}.shifted(groups_ + number)); };
    const View<float> groups = small.rows(Range{0, groups_}), mean = profile(0), usual = profile(1),
                      smooth = profile(2);
    const bool is_attenuation = spec().is_attenuation;
    average_groups(*backend_, sinograms, groups, is_attenuation);
    backend_->map({SumRows{mean, groups, 1 / static_cast<float>(groups_)}});
    median_along_rows(*backend_, mean, usual, spec().narrow_window(9, 6), Edges::nearest);
    backend_->map({BlurColumns{smooth, usual, static_cast<float>(spec().tuning.sigma.value_or(2))}});
    backend_->map({MendingShare{smooth, mean, is_attenuation}});
    backend_->map({ApplyShares{sinograms, smooth, is_attenuation}});
  }

  Backend* backend_;
  Index groups_;
  Allocation<float> small_;
};

}  // namespace

std::unique_ptr<StripeRemover> make_sort_remover(Arena& arena, const StripeSpec& spec) {
  return std::make_unique<SortRemover>(arena, spec);
}

std::unique_ptr<StripeRemover> make_mean_remover(Arena& arena, const StripeSpec& spec) {
  return std::make_unique<MeanRemover>(arena, spec);
}

}  // namespace hst
