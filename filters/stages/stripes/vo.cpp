#include <algorithm>

#include "filters/device/sort.hpp"
#include "filters/stages/stripes/profiles.hpp"
#include "filters/stages/stripes/stripes.hpp"
#include "filters/stages/stripes/vo_ops.hpp"

namespace hst {
namespace {

constexpr Index partial_sums = 64, rank_groups = 8;

// Columns count as faulty by how far they lie outside the spread of the others. With little noise that spread is nil,
// and half of a sound sinogram would be replaced, so it is taken to be at least this.
constexpr float least_fluctuation_spread = 0.2F, least_gain_spread = 0.02F;

// Rows of the small buffer, for each sinogram, after the partial sums and two sets of rank groups.
enum class Row { profile, usual, sorted, scratch, ranks, limits, flags, count };

Shape small_shape(const Shape& tile) {
  return {tile.planes, partial_sums + 2 * rank_groups + static_cast<Index>(Row::count),
          std::max<Index>(tile.columns, 2)};
}

class VoRemover final : public StripeRemover {
 public:
  VoRemover(Arena& arena, const StripeSpec& spec)
      : StripeRemover(spec),
        backend_(arena.backend()),
        by_difference_(spec.is_attenuation),
        sorted_(arena.take<float>(spec.tile().size())),
        smoothed_(arena.take<float>(sorted_.count)),
        small_(arena.take<float>(small_shape(spec.tile()).size())),
        ranks_(arena.take<std::int32_t>(sorted_.count)) {}

 private:
  // Levelling a column, or replacing it by a median of sorted ones, keeps its order. One sort therefore serves the
  // steps for large and for narrow stripes.
  void apply_to_tile(View<float> sinograms) override {
    shape_ = sinograms.shape;
    const View<float> sorted = sorted_.view(shape_), smoothed = smoothed_.view(shape_);
    const View<std::int32_t> ranks = ranks_.view(shape_);
    const int wide_window = spec().wide_window(61, 2), narrow_window = spec().narrow_window(21, 6);

    backend_->map({SumFluctuation{partials(shape_.rows), sinograms}});
    backend_->map({SumRows{row(Row::profile), partials(shape_.rows), 1}});
    median_along_rows(*backend_, row(Row::profile), row(Row::usual), wide_window);
    backend_->map({CommonDeviation{row(Row::profile), row(Row::profile), row(Row::usual), false}});
    flag_outliers(least_fluctuation_spread, 2);
    backend_->map({BridgeColumns{smoothed, sinograms, row(Row::flags)}});

    backend_->sort_columns({smoothed, sorted, ranks, sinograms});
    median_along_rows(*backend_, sorted, smoothed, wide_window);
    backend_->map(
        {CommonDeviation{row(Row::profile), group_means(sorted, 0), group_means(smoothed, 1), by_difference_}});
    flag_outliers(least_gain_spread, 0);
    backend_->map({LevelColumns{sorted, smoothed, row(Row::profile), row(Row::flags), by_difference_}});

    median_along_rows(*backend_, sorted, smoothed, narrow_window);
    backend_->map({Unsort{sinograms, smoothed, ranks}});
  }

  View<float> small() const { return small_.view(small_shape(shape_)); }
  View<float> partials(Index rows) const {
    return small().rows(Range{0, std::min(rows, partial_sums)}).columns({0, shape_.columns});
  }
  View<float> row(Row which) const {
    return small()
        .rows(Range{0, 1}.shifted(partial_sums + 2 * rank_groups + static_cast<Index>(which)))
        .columns({0, which == Row::limits ? 2 : shape_.columns});
  }

  // Means over groups of ranks, without the lowest and highest 5 %.
  View<const float> group_means(View<const float> sorted, Index set) {
    const Range kept = Range{0, shape_.rows}.widened(-shape_.rows / 20);
    const Index count = std::min(kept.size(), rank_groups);
    const View<float> sums = partials(kept.size() / count * count);
    const View<float> means =
        small().rows(Range{0, count}.shifted(partial_sums + set * rank_groups)).columns({0, shape_.columns});
    backend_->map({SumRows{sums, sorted.rows(kept), 1}});
    backend_->map({SumRows{means, sums, static_cast<float>(count) / static_cast<float>(kept.size())}});
    return means;
  }

  // Flags the columns that stand out of the profile.
  void flag_outliers(float least_spread, int spared) {
    sort_profiles(*backend_, row(Row::profile), row(Row::sorted), row(Row::ranks), row(Row::scratch));
    const auto signal_to_noise = static_cast<float>(spec().tuning.snr.value_or(3));
    backend_->map({FindLimits{row(Row::limits), row(Row::sorted), least_spread, signal_to_noise}});
    backend_->map({FlagColumns{row(Row::flags), row(Row::profile), row(Row::limits), spared}});
  }

  Backend* backend_;
  bool by_difference_;
  Allocation<float> sorted_, smoothed_, small_;
  Allocation<std::int32_t> ranks_;
  Shape shape_;  // Of the tile in hand.
};

}  // namespace

std::unique_ptr<StripeRemover> make_vo_remover(Arena& arena, const StripeSpec& spec) {
  return std::make_unique<VoRemover>(arena, spec);
}

}  // namespace hst
