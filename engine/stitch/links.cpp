#include "engine/stitch/links.hpp"

#include <algorithm>

#include "filters/axis/block_match.hpp"
#include "filters/base/ranges.hpp"

namespace hst {
namespace {

constexpr const char* give_offsets = "give the place of each scan in rows with --stitch-offsets";

// What the sketches of two scans allow.
struct Comparison {
  Index one = 0, other = 0;
  std::vector<Link> links;  // Those that fit about equally well.
  std::vector<Link> hints;  // Poorer ones, which count only where a stage bears them out.
  bool show_the_same = false;
};

Comparison comparison_of(Index one, Index other, std::vector<BlockMatch> matches, double slice) {
  Comparison comparison{one, other};
  // A detector's own flaws match where the scans lie on each other.
  const auto is_no_step = [&](const BlockMatch& match) { return std::abs(match.offset[0]) < 1.5 * slice; };
  comparison.show_the_same = !matches.empty() && is_no_step(matches[0]) && matches[0].correlation > 0.9;
  std::erase_if(matches, is_no_step);
  double best = 0;
  for (const BlockMatch& match : matches) {
    if (match.is_close && comparison.links.empty()) best = match.correlation;
    const bool is_as_good =
        match.is_close && match.correlation >= 0.6 * best && 1 - match.correlation <= 3 * (1 - best) + 0.03;
    const Place& to = match.offset;
    (is_as_good ? comparison.links : comparison.hints)
        .push_back(to[0] > 0 ? Link{one, other, to, match.strength}
                             : Link{other, one, {-to[0], -to[1], -to[2]}, match.strength});
  }
  return comparison;
}

std::vector<Comparison> compare_all(const std::vector<Block>& sketches, int threads, const Observer& observer) {
  ThreadPool pool(threads);
  const std::vector<AxialChanges> changes(sketches.begin(), sketches.end());
  std::vector<Comparison> comparisons;
  for (Index one = 0; one < std::ssize(changes); ++one)
    for (Index other = one + 1; other < std::ssize(changes); ++other) {
      observer.throw_if_stopped();
      comparisons.push_back(
          comparison_of(one, other, matches_between(changes[one], changes[other], pool), sketches[one].step[0]));
    }
  return comparisons;
}

[[noreturn]] void refuse_apart(const std::vector<Member>& members, const std::vector<Comparison>& comparisons,
                               const std::vector<Index>& groups) {
  const auto row_text = [](const Link& link, const Comparison& pair) {
    return rounded_text(link.upper == pair.one ? link.offset[0] : -link.offset[0], 1);
  };
  for (const Comparison& pair : comparisons) {
    if (groups[pair.one] == groups[pair.other]) continue;
    const std::string names = names_of({&members[pair.one], &members[pair.other]});
    if (pair.links.size() > 1)
      throw Error(concat(names, " match in more than one place, such as ", row_text(pair.links[0], pair), " and ",
                         row_text(pair.links[1], pair), " rows apart; ", give_offsets));
    if (pair.show_the_same)
      throw Error(concat(names,
                         " show the same, so they do not overlap as two steps would, or match in more than one "
                         "place; leave one out, or ",
                         give_offsets));
  }
  std::vector<const Member*> joined, others;
  for (Index k = 0; k < std::ssize(members); ++k) (groups[k] == groups[0] ? joined : others).push_back(&members[k]);
  throw Error(concat("found no overlap of ", names_of(joined), " with ", names_of(others),
                     ": they do not overlap, or what they share has too little detail to match in one place only; ",
                     give_offsets));
}

// The strongest links that have no rival.
std::vector<Link> links_by_sketches(const std::vector<Member>& members, const std::vector<Comparison>& comparisons) {
  std::vector<Link> sure, links;
  for (const Comparison& pair : comparisons)
    if (pair.links.size() == 1) sure.push_back(pair.links.front());
  std::ranges::sort(sure, std::greater(), &Link::strength);
  std::vector<Index> groups = positions_in({0, std::ssize(members)});
  for (const Link& link : sure) {
    const Index kept = groups[link.upper], merged = groups[link.lower];
    if (kept == merged) continue;
    std::ranges::replace(groups, merged, kept);
    links.push_back(link);
  }
  if (links.size() + 1 < members.size()) refuse_apart(members, comparisons, groups);
  return links;
}

// One stage, taken to count in one direction.
struct StageReading {
  std::string name;
  std::vector<Link> links;
  Index confirmed = 0;
  bool is_contradicted = false;
  double misses = 0;  // Of the confirmed steps, in rows.
  double span = 0;
};

// `heights` are in rows. It has no links if two scans are at one height.
StageReading reading_of(const std::string& name, const std::vector<double>& heights,
                        const std::vector<Comparison>& comparisons, double slice) {
  std::vector<Index> order = positions_in({0, std::ssize(heights)});
  std::ranges::sort(order, {}, [&](Index k) { return heights[k]; });
  StageReading reading{name};
  reading.span = heights[order.back()] - heights[order.front()];
  for (std::size_t k = 1; k < order.size(); ++k) {
    const Index upper = order[k - 1], lower = order[k];
    const double step = heights[lower] - heights[upper];
    if (step < 1.5 * slice) return {};
    const Comparison& pair = *std::ranges::find_if(comparisons, [&](const Comparison& one) {
      return one.one == std::min(upper, lower) && one.other == std::max(upper, lower);
    });
    Link& taken = reading.links.emplace_back(Link{upper, lower, {step, 0, 0}});
    // A pixel's size is often off by a few per cent.
    double miss = 2 + slice + 0.1 * step;
    for (const Link& link : pair.links.empty() ? pair.hints : pair.links)
      if (link.upper == upper && std::abs(link.offset[0] - step) < miss) {
        miss = std::abs(link.offset[0] - step);
        taken = link;
      }
    reading.confirmed += taken.strength > 0 ? 1 : 0;
    reading.misses += std::abs(taken.offset[0] - step);
    reading.is_contradicted = reading.is_contradicted || (taken.strength == 0 && pair.links.size() == 1);
  }
  return reading;
}

// The best comes first. Of equals, it is that of a stage whose numbers grow as it lifts the sample.
std::vector<StageReading> stage_readings(const std::vector<Member>& members, const std::vector<Comparison>& comparisons,
                                         double slice) {
  std::vector<StageReading> readings;
  const std::optional<double> pixel_um = members.front().settings().pixel_size_um;
  if (!pixel_um) return readings;
  for (const auto& stage : members.front().scan().stages_um)
    for (const double sign : {1, -1}) {
      std::vector<double> heights;
      for (const Member& member : members) {
        const auto& stages = member.scan().stages_um;
        if (const auto found = stages.find(stage.first); found != stages.end() && std::isfinite(found->second))
          heights.push_back(sign * found->second / *pixel_um);
      }
      if (heights.size() < members.size()) continue;
      if (StageReading reading = reading_of(stage.first, heights, comparisons, slice); !reading.links.empty())
        readings.push_back(std::move(reading));
    }
  std::ranges::stable_sort(readings, std::greater(), [](const StageReading& reading) {
    return std::tuple(!reading.is_contradicted, reading.confirmed, -reading.misses, reading.span);
  });
  return readings;
}

void check_overlaps(const std::vector<Member>& members, const StageReading& reading) {
  for (const Link& link : reading.links) {
    const VoxelGrid &upper = members[link.upper].grid(), &lower = members[link.lower].grid();
    const double height = upper.first[0] - lower.first[0] + static_cast<double>(upper.depth * upper.bin);
    if (link.strength == 0 && link.offset[0] > height - 0.5)
      throw Error(concat(names_of({&members[link.upper], &members[link.lower]}), " do not overlap: ", reading.name,
                         " puts them ", rounded_text(link.offset[0], 1), " rows apart, and they are ",
                         rounded_text(height, 0), " high; to join them anyway, ", give_offsets));
  }
}

}  // namespace

std::vector<Link> link_scans(const std::vector<Member>& members, const std::vector<Block>& sketches, int threads,
                             const Observer& observer) {
  const std::vector<Comparison> comparisons = compare_all(sketches, threads, observer);
  const std::vector<StageReading> readings = stage_readings(members, comparisons, sketches.front().step[0]);
  if (readings.empty()) return links_by_sketches(members, comparisons);
  const StageReading& best = readings.front();
  if (best.is_contradicted) {
    std::vector<Link> links = links_by_sketches(members, comparisons);
    observer.warn(concat("the scans match at other steps than ", best.name,
                         " says, so that is not used; check it and the size of a pixel"));
    return links;
  }
  check_overlaps(members, best);
  if (std::ranges::any_of(readings, [&](const StageReading& other) {
        return &other != &best && other.name == best.name && !other.is_contradicted &&
               other.confirmed == best.confirmed && other.misses < 2 * best.misses + 1;
      }))
    observer.warn(concat("the scans do not show in which direction ", best.name, " counts. Going on with ",
                         members[best.links.front().upper].name(), " first; if that is wrong, ", give_offsets));
  return best.links;
}

}  // namespace hst
