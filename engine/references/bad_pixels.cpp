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
  constexpr Index block = 16, reach = 4;
  float lowest = INFINITY, highest = 0;
  for (const float value : beam) {
    lowest = value > 0 && value < lowest ? value : lowest;
    highest = std::max(highest, value);
  }
  if (lowest >= highest / 20) return;

  const Range all{0, std::ssize(beam)};
  std::vector<float> levels(ceil_div(all.size(), block));
  for (Index i = 0; i < std::ssize(levels); ++i)
    levels[i] = median_of<float>({beam.begin() + all.piece(i, block).begin, beam.begin() + all.piece(i, block).end});
  for (Index i = 0; i < std::ssize(levels); ++i) {
    const Range near = Range{i, i + 1}.widened(reach).within({0, std::ssize(levels)});
    const float left = *std::max_element(levels.begin() + near.begin, levels.begin() + i + 1);
    const float right = *std::max_element(levels.begin() + i, levels.begin() + near.end);
    // With light on one side only, it may be the shadow of a slit.
    const float least = std::max(std::min(left, right) / 20, std::max(left, right) / 500);
    for (float& value : beam.subspan(i * block, all.piece(i, block).size())) value = value < least ? 0 : value;
  }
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
        changes_(all_.size()),
        blanks_(all_.size()) {
    for (Index k = 0; k < count(); ++k) {
      const float *values = samples.row(0, k), *before = samples.row(0, std::max<Index>(k - 1, 0));
      for (Index u = 0; u < all_.end; ++u) {
        changes_[u] += values[u] != before[u] ? 1 : 0;
        blanks_[u] += values[u] <= dark[u] ? 1 : 0;
      }
    }
  }

  void mark() {
    const auto mark_if = [&](const auto& is_bad) {
      return [this, is_bad](Range run) {
        if (run.begin > 0 && run.end < all_.end && is_bad(run)) std::fill(beam_ + run.begin, beam_ + run.end, 0.0F);
      };
    };
    const auto is_still = [&](Index u) { return changes_[u] == 0 || beam_[u] == 0; };
    for_each_run(all_, is_still, mark_if([&](Range run) { return is_stuck(run); }));
    // Behind a round sample on the axis and without noise, all pixels are still.
    const auto is_as_flat = [&](Index u) { return is_still(u) && (beam_[u] == 0 || transmission(0, u) == 1); };
    for_each_run(all_, is_as_flat, mark_if([&](Range run) { return is_stuck(run); }));
    const auto has_blanks = [&](Index u) { return blanks_[u] > 0 && beam_[u] > 0; };
    for_each_run(all_, has_blanks, mark_if([&](Range run) { return keeps_dropping_out(run); }));
  }

 private:
  Index count() const { return samples_.shape.rows; }
  float signal(Index k, Index u) const { return samples_(0, k, u) - dark_[u]; }
  float transmission(Index k, Index u) const { return signal(k, u) / beam_[u]; }

  // Whether something holds in enough projections to be no accident of the sample's shape.
  template <class Predicate>
  bool is_common(const Predicate& holds) const {
    Index times = 0;
    for (Index k = 0; k < count(); ++k) times += holds(k) ? 1 : 0;
    return times >= 3;
  }

  bool is_stuck(Range run) const {
    const Index left = run.begin - 1, right = run.end;
    const Index own = std::find_if(beam_ + run.begin, beam_ + run.end, [](float beam) { return beam > 0; }) - beam_;
    if (own == run.end || run.size() > (samples_(0, 0, own) == largest_ ? fill_reach : 8)) return false;
    const bool lacks_their_noise = std::min(changes_[left], changes_[right]) >= count() - 2;
    return (lacks_their_noise && signal(0, left) > surely_lit_counts) || is_common([&](Index k) {
             const float to_left = transmission(k, own) - transmission(k, left);
             const float to_right = transmission(k, own) - transmission(k, right);
             return std::min(to_left, to_right) > 0.03F || std::max(to_left, to_right) < -0.03F;
           });
  }

  // Where photons are few, the pixels about it have blanks too.
  bool keeps_dropping_out(Range run) const {
    const Range about = run.widened(8).within(all_);
    for (Index u = about.begin; u < about.end; ++u)
      if (!run.contains(u) && blanks_[u] > 0 && beam_[u] > 0) return false;
    return run.size() <= widest_dropout && is_common([&](Index k) {
             return signal(k, run.begin) <= 0 &&
                    std::min(signal(k, run.begin - 1), signal(k, run.end)) > surely_lit_counts;
           });
  }

  View<const float> samples_;  // A row for each projection.
  Range all_;
  const float* dark_;
  float* beam_;
  float largest_;  // Of the type. Detectors that count in 16 bits mark their gaps with it.
  std::vector<int> changes_, blanks_;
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
  const Index band_rows = std::clamp<Index>(affordable, 1, round_up(8, scan.block_rows));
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
