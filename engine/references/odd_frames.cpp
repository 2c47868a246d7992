#include "engine/references/odd_frames.hpp"

#include <algorithm>
#include <numeric>

#include "filters/base/quantile.hpp"
#include "filters/base/ranges.hpp"
#include "filters/device/markers.hpp"
#include "filters/device/pixel_op.hpp"
#include "hst/text.hpp"

namespace hst {
namespace {

// Shares of the beam by which a frame must differ, however alike the others are.
constexpr double least_odd_dark = 0.01, least_odd_shape = 0.02, least_odd_level = 0.1, least_series_shadow = 0.1;
constexpr Index cells_a_row = 64;

// Among few cells, noise can look like a shadow, so only a gross one counts.
double least_shape_in(const Sketch& sketch) { return least_odd_shape * (std::ssize(sketch) < cells_a_row ? 10 : 1); }

double level_of(const Sketch& sketch) {
  return std::accumulate(sketch.begin(), sketch.end(), 0.0) / static_cast<double>(sketch.size());
}

Sketch usual_sketch(const std::vector<Sketch>& all, const std::vector<Index>& frames, double share) {
  Sketch usual(all.front().size());
  std::vector<float> values(frames.size());
  for (std::size_t cell = 0; cell < usual.size(); ++cell) {
    std::ranges::transform(frames, values.begin(), [&](Index frame) { return all[frame][cell]; });
    usual[cell] = quantile_of(values, share);
  }
  return usual;
}

// (frame - base) / (flat - dark), where the flat has a beam to speak of.
std::vector<float> in_beams(const Sketch& frame, const Sketch& base, const Sketch& flat, const Sketch& dark) {
  Sketch beam(flat.size());
  std::ranges::transform(flat, dark, beam.begin(), std::minus<>());
  const float least = std::max(quantile_of(beam, 0.9) / 5, 0.0F);
  std::vector<float> shares;
  for (std::size_t cell = 0; cell < beam.size(); ++cell)
    if (beam[cell] > least) shares.push_back((frame[cell] - base[cell]) / beam[cell]);
  return shares.empty() ? std::vector{0.0F} : shares;
}

// Takes the frames whose distance is far beyond the usual one out of `kept`, unless they are more than `most`.
void drop_distant(std::vector<Index>& kept, const std::vector<double>& distances, double least, Index most) {
  const double limit = std::max(least, 4 * quantile_of(distances, 0.499));
  std::vector<Index> near;
  for (std::size_t i = 0; i < kept.size(); ++i)
    if (distances[i] <= limit) near.push_back(kept[i]);
  if (std::ssize(kept) - std::ssize(near) <= most) kept = std::move(near);
}

// A beam that drifts is brighter here and darker there. A sample only takes away.
bool has_shadow(const Sketch& flat, const Sketch& other, const Sketch& dark, double least = 0) {
  const std::vector<float> shares = in_beams(flat, dark, other, dark);
  const float open = quantile_of(shares, 0.7), shadow = open - quantile_of(shares, 0.05);
  return open < 1 + shadow / 2 && shadow > std::max(least, 2 * least_shape_in(dark)) * open &&
         shadow > 8 * (quantile_of(shares, 0.95) - open);
}

std::vector<Index> sound_darks(const std::vector<Sketch>& darks, const Sketch& flat) {
  // The shutter may have been open for most of them. A frame of zeros may be one that was never written.
  double lowest = INFINITY;
  for (const Sketch& dark : darks) lowest = level_of(dark) != 0 ? std::min(lowest, level_of(dark)) : lowest;
  std::vector<Index> kept = positions_in({0, std::ssize(darks)});
  // A camera's offset wanders by a few counts.
  if (const double beam = level_of(flat) - lowest; beam > 0)
    std::erase_if(kept, [&](Index k) { return level_of(darks[k]) - lowest > std::clamp(5.0, beam / 30, beam / 4); });

  const Sketch usual = usual_sketch(darks, kept, 0.499);
  std::vector<double> distances;
  for (const Index k : kept) {
    const std::vector<float> light = in_beams(darks[k], usual, flat, usual);
    distances.push_back(std::max(quantile_of(light, 0.9), -quantile_of(light, 0.1)));
  }
  drop_distant(kept, distances, least_odd_dark, std::ssize(kept));
  return kept;
}

std::vector<Index> sound_flats(const std::vector<Sketch>& flats, Range series, const Sketch& dark) {
  std::vector<Index> kept = positions_in(series);
  const auto beam_of = [&](Index k) { return level_of(flats[k]) - level_of(dark); };
  const double brightest = beam_of(std::ranges::max(kept, {}, beam_of));
  std::erase_if(kept, [&](Index k) { return beam_of(k) < brightest / 20; });

  // Most of them may show the sample, so the majority cannot judge that.
  const Sketch envelope = usual_sketch(flats, kept, 1);
  const Index clearest = std::ranges::max(kept, {}, [&](Index k) {
    const std::vector<float> shares = in_beams(flats[k], dark, envelope, dark);
    return quantile_of(shares, 0.05) / quantile_of(shares, 0.7);
  });
  std::erase_if(kept, [&](Index k) { return has_shadow(flats[k], flats[clearest], dark); });

  const Sketch usual = usual_sketch(flats, kept, 0.5);
  const auto distances_by = [&](const auto& distance) {
    std::vector<double> distances(kept.size());
    std::ranges::transform(kept, distances.begin(),
                           [&](Index k) { return distance(in_beams(flats[k], dark, usual, dark)); });
    return distances;
  };
  // A small shadow counts, and a few bright zingers do not.
  const auto by_shape = [](const std::vector<float>& shares) {
    const float level = median_of(shares);
    return std::max(level - quantile_of(shares, 0.02), quantile_of(shares, 0.9) - level);
  };
  drop_distant(kept, distances_by(by_shape), least_shape_in(dark), std::ssize(kept) / 3);
  // Two large groups are from before and after the scan, unless one is far too dark.
  const auto by_level = [](const std::vector<float>& shares) { return std::abs(median_of(shares) - 1); };
  drop_distant(kept, distances_by(by_level), 0.5, std::ssize(kept));
  drop_distant(kept, distances_by(by_level), least_odd_level, std::ssize(kept) / 3);
  return kept;
}

std::vector<Index> all_but(const std::vector<Index>& kept, Index count) {
  std::vector<Index> others;
  std::ranges::set_difference(positions_in({0, count}), kept, std::back_inserter(others));
  return others;
}

}  // namespace

std::vector<Index> sketched_rows(Index rows) { return spread_over({0, rows}, 16); }

void add_to_sketch(Sketch& sketch, std::span<const float> row) {
  const Index columns = std::ssize(row), cells = std::min<Index>(columns, cells_a_row);
  for (Index cell = 0; cell < cells; ++cell) {
    double sum = 0, count = 0;
    for (Index u = cell * columns / cells; u < (cell + 1) * columns / cells; ++u) {
      if (!is_finite(row[u]) || is_marker_as_float(row[u])) continue;
      sum += row[u];
      ++count;
    }
    sketch.push_back(count > 0 ? static_cast<float>(sum / count) : 0);
  }
}

OddReferences find_odd_references(const std::vector<FlatSeries>& series, const std::vector<Sketch>& flats,
                                  const std::vector<Sketch>& darks) {
  const Sketch& brightest = *std::ranges::max_element(flats, {}, level_of);
  const std::vector<Index> kept_darks = darks.empty() ? std::vector<Index>() : sound_darks(darks, brightest);
  const Sketch dark = darks.empty() ? Sketch(brightest.size()) : usual_sketch(darks, kept_darks, 0.5);
  const double beam = level_of(brightest) - level_of(dark);
  const auto below_dark = std::inner_product(brightest.begin(), brightest.end(), dark.begin(), 0.0, std::plus<>(),
                                             [](float flat, float own) { return std::max(own - flat, 0.0F); });
  if (beam <= 10 * below_dark / static_cast<double>(dark.size())) return {};

  std::vector<std::vector<Index>> kept;
  std::vector<Sketch> usual;  // Empty for a series without a beam, which is left out by itself and as a whole.
  Range frames;
  for (const FlatSeries& one : series) {
    frames = {frames.end, frames.end + one.frames};
    const bool is_lit = std::any_of(flats.begin() + frames.begin, flats.begin() + frames.end,
                                    [&](const Sketch& flat) { return level_of(flat) - level_of(dark) > beam / 10; });
    kept.push_back(is_lit ? sound_flats(flats, frames, dark) : positions_in(frames));
    usual.push_back(is_lit ? usual_sketch(flats, kept.back(), 0.5) : Sketch());
  }
  std::vector<Index> kept_flats;
  for (Index own = 0; own < std::ssize(series); ++own) {
    const auto is_shadowed_beside = [&](Index other) {
      return Range{0, std::ssize(series)}.contains(other) && !usual[own].empty() && !usual[other].empty() &&
             has_shadow(usual[own], usual[other], dark, least_series_shadow) &&
             !has_shadow(usual[other], usual[own], dark, least_series_shadow);
    };
    if (!is_shadowed_beside(own - 1) && !is_shadowed_beside(own + 1))
      kept_flats.insert(kept_flats.end(), kept[own].begin(), kept[own].end());
  }
  return {true, all_but(kept_flats, std::ssize(flats)), all_but(kept_darks, std::ssize(darks))};
}

std::vector<std::string> OddReferences::findings(Index flat_count, Index dark_count) const {
  std::vector<std::string> texts;
  const auto add = [&](std::string_view kind, const std::vector<Index>& odd, Index count, std::string_view cause) {
    if (odd.empty()) return;
    texts.push_back(concat(odd.size(), " of ", count_text(count, kind), odd.size() == 1 ? " is" : " are",
                           " unlike the others, as if ", cause, " (counting from 0: ", frames_text(odd), ")"));
  };
  add("dark", darks, dark_count, "lit");
  add("flat", flats, flat_count, "without the beam or with the sample in view");
  return texts;
}

std::string frames_text(const std::vector<Index>& numbers) {
  std::string text;
  for (Index first = 0, last = 0, runs = 0; first < std::ssize(numbers); first = ++last) {
    if (++runs > 12) return text + " and more";
    while (last + 1 < std::ssize(numbers) && numbers[last + 1] == numbers[last] + 1) ++last;
    text += concat(first > 0 ? ", " : "", numbers[first], last > first ? concat(" to ", numbers[last]) : "");
  }
  return text;
}

}  // namespace hst
