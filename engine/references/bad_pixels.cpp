#include "engine/references/bad_pixels.hpp"

#include <algorithm>
#include <limits>

#include "engine/devices/caller_arrays.hpp"
#include "filters/base/quantile.hpp"
#include "filters/base/ranges.hpp"
#include "filters/device/copy_view.hpp"
#include "filters/stages/correct.hpp"

namespace hst {
namespace {

void mark_weak_in_row(std::span<float> beam) {
  float lowest = INFINITY, highest = 0;
  for (const float value : beam) {
    lowest = value > 0 && value < lowest ? value : lowest;
    highest = std::max(highest, value);
  }
  if (lowest >= highest / 20) return;

  const Range all{0, std::ssize(beam)};
  // By three in a row, so that hot pixels are no light.
  const auto has_light = [&](Range some, float least) {
    const std::span<float> side = beam.subspan(some.within(all).begin, some.within(all).size());
    return std::search_n(side.begin(), side.end(), 3, least, std::greater<>()) != side.end();
  };
  std::vector<Index> weak;
  for (Index u = 0; u < all.end; ++u) {
    if (beam[u] <= 0 || beam[u] >= highest / 20) continue;
    // With light on one side only it is the shadow of a slit, unless it is narrow and deep.
    if (u < 4 || u >= all.end - 4
            ? has_light(Range{u, u + 1}.widened(6), 500 * beam[u])
            : has_light({u - fill_reach, u}, 20 * beam[u]) && has_light({u + 1, u + 1 + fill_reach}, 20 * beam[u]))
      weak.push_back(u);
  }
  for (const Index u : weak) beam[u] = 0;
}

// One row of several projections.
class RowTrial {
 public:
  RowTrial(View<const float> samples, const float* dark, float* beam, float largest)
      : samples_(samples),
        all_{0, samples.shape.columns},
        dark_(dark),
        beam_(beam),
        largest_(largest),
        unrest_(all_.size()),
        changes_(all_.size()),
        blanks_(all_.size()),
        saturated_(all_.size()) {
    std::vector<float> sums(all_.size());
    for (Index k = 0; k < count(); ++k) {
      const float *values = samples.row(0, k), *before = samples.row(0, std::max<Index>(k - 1, 0));
#pragma GCC ivdep
      for (Index u = 0; u < all_.end; ++u) {
        sums[u] += std::abs(values[u] - dark[u]);
        unrest_[u] += std::abs(values[u] - before[u]);
        changes_[u] += values[u] != before[u] ? 1 : 0;
        blanks_[u] += values[u] - dark[u] <= beam[u] * blank_share ? 1 : 0;
        saturated_[u] += values[u] == largest ? 1 : 0;
      }
    }
    for (Index u = 0; u < all_.end; ++u) unrest_[u] = changes_[u] > 0 && is_finite(sums[u]) ? unrest_[u] / sums[u] : 0;
  }

  void mark() {
    const auto mark_runs = [&](const auto& holds, bool (RowTrial::*is_bad)(Range) const) {
      for_each_run(all_, holds, [&](Range run) {
        if (run.size() < all_.size() && (this->*is_bad)(run)) std::fill(beam_ + run.begin, beam_ + run.end, 0.0F);
      });
    };
    // A stuck pixel may have the noise of reading, which is far less than that of the row's photons.
    std::vector<float> some;
    for (const Index u : spread_over(all_, 32)) some.push_back(unrest_[u]);
    calm_ = quantile_of(std::move(some), 0.25) / 8;
    mark_runs([&](Index u) { return unrest_[u] <= calm_ || beam_[u] == 0; }, &RowTrial::is_stuck);
    // Behind a round sample on the axis and without noise, all pixels are still.
    mark_runs([&](Index u) { return beam_[u] == 0 || (changes_[u] == 0 && transmission(0, u) == 1); },
              &RowTrial::is_stuck);
    mark_runs([&](Index u) { return blanks_[u] > 0 && beam_[u] > 0; }, &RowTrial::keeps_dropping_out);
    mark_runs([&](Index u) { return saturated_[u] > 0 && beam_[u] > 0; }, &RowTrial::keeps_saturating);
  }

 private:
  static constexpr float blank_share = 0.002F;

  Index count() const { return samples_.shape.rows; }
  float signal(Index k, Index u) const { return samples_(0, k, u) - dark_[u]; }
  float transmission(Index k, Index u) const { return signal(k, u) / beam_[u]; }
  // The columns beside a run. At the detector's edge both are the same.
  Index left_of(Range run) const { return run.begin > 0 ? run.begin - 1 : run.end; }
  Index right_of(Range run) const { return run.end < all_.end ? run.end : run.begin - 1; }

  // Whether something holds in enough projections to be no accident of the sample's shape.
  template <class Predicate>
  bool is_common(const Predicate& holds) const {
    Index times = 0;
    for (Index k = 0; k < count(); ++k) times += holds(k) ? 1 : 0;
    return times >= 3;
  }

  // By how much a pixel stands out from both sides of its run. It is 0 if they differ as much, as about a fringe.
  float spike(Index k, Index u, Range run) const {
    const float left = transmission(k, left_of(run)), right = transmission(k, right_of(run));
    const float height =
        transmission(k, u) - std::clamp(transmission(k, u), std::min(left, right), std::max(left, right));
    return std::abs(height) > 2 * std::abs(left - right) ? height : 0;
  }

  // Noise changes a value every time, and often its direction.
  bool is_noisy(Index u) const {
    const auto step = [&](Index k) { return k > 0 && k < count() ? signal(k, u) - signal(k - 1, u) : 0; };
    return changes_[u] >= count() - 2 && is_common([&](Index k) { return step(k) > 0 && step(k + 1) < 0; });
  }

  bool is_stuck(Range run) const {
    const Index left = left_of(run), right = right_of(run);
    const Index own = std::find_if(beam_ + run.begin, beam_ + run.end, [](float beam) { return beam > 0; }) - beam_;
    if (own == run.end || run.size() > fill_reach) return false;
    // A wide one without a count is a shadow.
    const auto is_like_first = [&](Index u) { return beam_[u] == 0 || samples_(0, 0, u) == samples_(0, 0, own); };
    if (run.size() > 8 && (blanks_[own] > 0 || !std::ranges::all_of(positions_in(run), is_like_first))) return false;
    const auto has_any_with = [&](const auto& holds) {
      return std::ranges::any_of(positions_in(run), [&](Index u) { return holds(transmission(0, u)); });
    };
    // Without noise, the air at an edge is still too.
    if (left == right && has_any_with([](float transmission) { return std::abs(transmission - 1) < 0.03F; }))
      return false;
    if (calm_ > 0 && is_noisy(left) && is_noisy(right) &&
        unrest_[own] <= std::min(unrest_[left], unrest_[right]) / 16 &&
        std::min(signal(0, left), signal(0, right)) > surely_lit_counts && (left != right || blanks_[own] == 0))
      return true;
    if (left == right && has_any_with([](float transmission) { return transmission < 1; })) return false;  // A rim.
    return is_common([&](Index k) { return std::abs(spike(k, own, run)) > 0.03F; });
  }

  // Where photons are few, the pixels about it have blanks too.
  bool keeps_dropping_out(Range run) const {
    const Range about = run.widened(8).within(all_);
    for (Index u = about.begin; u < about.end; ++u)
      if (!run.contains(u) && blanks_[u] > 0 && beam_[u] > 0) return false;
    return run.size() <= widest_dropout && is_common([&](Index k) {
             const float own = signal(k, run.begin);
             return own <= beam_[run.begin] * blank_share &&
                    std::min(signal(k, left_of(run)), signal(k, right_of(run))) >
                        std::max(surely_lit_counts, 100 * own);
           });
  }

  bool keeps_saturating(Range run) const {
    return run.size() <= 8 && is_common([&](Index k) {
             return samples_(0, k, run.begin) == largest_ && transmission(k, run.begin) > 1.2F &&
                    spike(k, run.begin, run) > 0.2F;
           });
  }

  View<const float> samples_;  // A row for each projection.
  Range all_;
  const float* dark_;
  float* beam_;
  float largest_;              // Of the type.
  std::vector<float> unrest_;  // The change from one projection to the next, as a share of the signal.
  float calm_ = 0;             // Of a stuck pixel, at most. It is 0 in a row without noise.
  std::vector<int> changes_, blanks_, saturated_;
};

// Each costs its whole block, so those of a large scan come from few blocks.
std::vector<Index> projections_to_try(const ScanInfo& scan) {
  constexpr Index count = 16, fewest_blocks = 4;
  const Range all{0, scan.projections};
  const Index blocks = all.size() / scan.block_projections;
  if (scan.block_projections < count || blocks < fewest_blocks || all.size() * scan.rows * scan.columns < gib)
    return spread_over(all, count);
  std::vector<Index> projections;
  for (const Index block : spread_over({0, blocks}, fewest_blocks))
    for (const Index k : spread_over(all.piece(block, scan.block_projections), count / fewest_blocks))
      projections.push_back(k);
  return projections;
}

}  // namespace

void mark_weak_pixels(const ReferenceRows& references, ThreadPool& threads) {
  const Index columns = std::ssize(references.beam) / references.rows.size();
  threads.for_each(references.rows.size(),
                   [&](Index row, int) { mark_weak_in_row(references.beam.subspan(row * columns, columns)); });
}

void mark_faulty_pixels(const Source& source, const ReferenceRows& references, Index room, ThreadPool& threads,
                        const Observer& observer) {
  const ScanInfo& scan = source.info();
  const std::vector<Index> projections = projections_to_try(scan);
  const Index count = std::ssize(projections), row_bytes = scan.columns * sample_bytes(scan.type);
  if (count < 8) return;
  const auto largest = visit_type(scan.type, []<class Raw>(Raw) {
    if constexpr (std::is_integral_v<Raw>) return static_cast<float>(std::numeric_limits<Raw>::max());
    return NAN;
  });

  // Thin bands stay in the cache, and each thread has its own. Tall blocks are decoded once, by all threads together.
  const bool is_tall = scan.block_rows > 64 && scan.block_projections < scan.projections;
  const Index affordable = room / (is_tall ? 1 : threads.size()) / (count * row_bytes);
  const Index band_rows = std::clamp<Index>(affordable, 1, round_up(source.on_gpu() ? 64 : 8, scan.block_rows));
  const Range aligned{references.rows.begin / band_rows * band_rows, references.rows.end};
  const auto judge_band = [&](Index band, std::vector<std::byte>& bytes, const auto& for_each) {
    const Range rows = aligned.piece(band, band_rows).within(references.rows);
    bytes.resize(count * rows.size() * row_bytes);
    const AnyConstView raw(bytes.data(), scan.type, {count, rows.size(), scan.columns});
    const Index together = is_tall ? 1 : count, piece = together * rows.size() * row_bytes;
    for_each(count / together, [&](Index k, int) {
      source.read(std::span(projections).subspan(k, together), rows, std::span(bytes).subspan(k * piece, piece));
    });
    for_each(rows.size(), [&](Index row, int) {
      std::vector<float> samples(count * scan.columns);
      for (Index k = 0; k < count; ++k)
        to_floats(rows_in(raw.planes({k, k + 1}), {row, row + 1}), &samples[k * scan.columns]);
      const Index first = (rows.begin + row - references.rows.begin) * scan.columns;
      RowTrial(dense_view(samples.data(), {1, count, scan.columns}), &references.dark[first], &references.beam[first],
               largest)
          .mark();
    });
  };
  const auto in_turn = [](Index tasks, const auto& body) {
    for (Index task = 0; task < tasks; ++task) body(task, 0);
  };
  const auto side_by_side = [&](Index tasks, const auto& body) { threads.for_each(tasks, body); };
  std::vector<std::vector<std::byte>> buffers(threads.size());
  const auto for_each_band = [&](const auto& outer, const auto& inner) {
    outer(ceil_div(aligned.size(), band_rows), [&](Index band, int thread) {
      if (thread == 0) observer.throw_if_stopped();
      judge_band(band, buffers[thread], inner);
    });
  };
  is_tall ? for_each_band(in_turn, side_by_side) : for_each_band(side_by_side, in_turn);
}

}  // namespace hst
