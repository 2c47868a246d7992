#include "engine/survey/beam_map.hpp"

#include <algorithm>
#include <numeric>

#include "engine/survey/probe.hpp"
#include "filters/base/quantile.hpp"
#include "filters/base/ranges.hpp"

namespace hst {

void clear_stuck_rows(BeamMap& map, const std::vector<std::optional<float>>& frozen, InputKind input) {
  const Range rows{0, std::ssize(map)};
  const auto clear = [&](Range run) {
    for (Index row = run.begin; row < run.end; ++row) std::ranges::fill(map[row], 0.0F);
  };
  const auto is_lost = [&](Index row) { return frozen[row] && std::isinf(*frozen[row]); };
  for_each_run(rows, is_lost, clear);
  if (input != InputKind::counts) return;
  for_each_run(
      rows, [&](Index row) { return frozen[row] && !is_lost(row); },
      [&](Range run) {
        if (run.size() > 2 || run.size() == rows.size()) return;
        // Without noise, a row of air or of an even layer is frozen too, but its flat is sound and its value plausible.
        const float beam = median_of(map[run.begin > 0 ? run.begin - 1 : run.end]), value = *frozen[run.begin];
        const float own_beam = median_of(map[run.begin]);
        if (std::abs(own_beam - beam) > beam / 20 || value < beam / 50 || (value == 65535 && beam < 55000)) clear(run);
      });
}

std::vector<RowPatch> find_dead_rows(const BeamMap& map, const ScanInfo& scan) {
  std::vector<float> all;
  for (const std::vector<float>& row : map) all.insert(all.end(), row.begin(), row.end());
  const float usual = quantile_of(std::move(all), 0.75);
  // A detector that counts in 16 bits marks its gaps with the largest count.
  const float marked = scan.type == SampleType::uint16 && usual < 55000 ? 63000 : INFINITY;

  std::vector<RowPatch> patches;
  for (Index stretch = 0; stretch < std::ssize(map.front()) && usual > 0; ++stretch) {
    const auto is_dead = [&](Index row) { return map[row][stretch] < usual / 50 || map[row][stretch] > marked; };
    for_each_run({0, scan.rows}, is_dead, [&](Range run) {
      const bool at_edge = run.begin == 0 || run.end == scan.rows;
      if (run.size() == scan.rows || run.size() > (at_edge ? 2 : 40)) return;
      const Index above = run.begin > 0 ? run.begin - 1 : run.end, below = run.end < scan.rows ? run.end : above;
      // A beam that fades or saturates does so by degrees.
      for (const float level : {map[above][stretch], map[below][stretch]})
        if (level < usual / 5 || level > 0.9F * marked) return;
      for (Index row = run.begin; row < run.end; ++row)
        patches.push_back({row, Range{0, scan.columns}.piece(stretch, stretch_columns), above, below});
    });
  }
  std::ranges::stable_sort(patches, {}, &RowPatch::row);
  return patches;
}

std::vector<Index> lit_rows(const BeamMap& map) {
  std::vector<double> levels(map.size());
  std::ranges::transform(map, levels.begin(),
                         [](const auto& row) { return std::accumulate(row.begin(), row.end(), 0.0); });
  std::vector<Index> rows = positions_in({0, std::ssize(map)});
  const double bright = quantile_of(levels, 0.9);
  std::erase_if(rows, [&](Index row) { return bright > 0 && levels[row] < bright / 3; });
  return rows;
}

}  // namespace hst
