#include "engine/stitch/find_offsets.hpp"

#include <algorithm>

#include "engine/stitch/links.hpp"
#include "engine/stitch/looks.hpp"
#include "filters/axis/block_fit.hpp"
#include "filters/base/ranges.hpp"

namespace hst {
namespace {

// Correlations of two overlaps, as they are and not of their changes.
constexpr double alike = 0.5, alike_in_grey = 0.8;

BlockFit fit_sketches(const Link& link, const Block& upper, const Block& lower) {
  if (link.strength > 0) return fit_blocks(upper, lower, link.offset, 1, false);
  const BlockFit fit = fit_blocks(upper, lower, fit_blocks(upper, lower, link.offset, 3, true).offset, 1, true);
  return fit.correlation > alike ? fit : BlockFit{link.offset};
}

// On raw voxels, where the two share the most detail.
Place refined_offset(const Member& upper, const Member& lower, const BlockFit& rough, bool keeps_height) {
  constexpr Place size{24, 128, 128};
  const Place& at = rough.richest;
  Place offset = rough.offset;
  const Block one = close_up(upper, at, size);
  const Block other = close_up(lower, {at[0] - offset[0], at[1] - offset[1], at[2] - offset[2]}, size);
  for (const double sigma : {3.0, 1.0})
    if (const BlockFit fit = fit_blocks(one, other, offset, sigma, keeps_height); fit.correlation > alike)
      offset = fit.offset;
  return offset;
}

BlockFit measure_link(const Link& link, const std::vector<Member>& members, const std::vector<Block>& sketches,
                      const Observer& observer) {
  const Member &upper = members[link.upper], &lower = members[link.lower];
  const Block& sketch = sketches[link.upper];
  BlockFit fit = fit_sketches(link, sketch, sketches[link.lower]);
  if (fit.correlation < alike_in_grey) fit.gain = 1;
  if (const bool is_coarse = sketch.step[0] > 1 || sketch.step[1] > 2; is_coarse && fit.correlation > alike)
    fit.offset = refined_offset(upper, lower, fit, link.strength == 0);

  const std::string names = names_of({&upper, &lower});
  if (link.strength == 0 && fit.correlation > alike)
    observer.note(concat("the overlap of ", names, " does not tell their step, so it is that of the stage"));
  else if (link.strength == 0)
    observer.warn(concat(names, " show nothing alike where the stage positions make them overlap; look at the seam"));
  else if (fit.has_strayed)
    observer.warn(
        concat("the offset of ", names, " is doubtful, since refining it did not converge; look at the seam"));
  if (std::abs(std::log(fit.gain)) > 0.2)
    observer.warn(concat("the grey levels of ", names, " differ by a factor of ", rounded_text(fit.gain, 2),
                         "; they are matched, but check the flats and the energy"));
  return fit;
}

// What is within `slack` of `plain` is not worth resampling or scaling for.
double tidied(double value, double plain, double slack, double scale) {
  return (std::abs(value - plain) <= slack ? plain : std::round(value * scale) / scale) + 0.0;
}

}  // namespace

std::vector<StitchOffset> find_offsets(const std::vector<Member>& members, int threads, const Observer& observer) {
  const std::vector<Block> sketches = sketches_of(members);
  std::vector<StitchOffset> offsets(members.size());
  std::vector<Index> groups = positions_in({0, std::ssize(members)});
  for (const Link& link : link_scans(members, sketches, threads, observer)) {
    const BlockFit fit = measure_link(link, members, sketches, observer);
    // The lower scan takes along all that are joined to it.
    const StitchOffset upper = offsets[link.upper], lower = offsets[link.lower];
    const Index moved = groups[link.lower];
    for (std::size_t k = 0; k < offsets.size(); ++k) {
      if (groups[k] != moved) continue;
      groups[k] = groups[link.upper];
      offsets[k].slice += upper.slice + fit.offset[0] - lower.slice;
      offsets[k].row += upper.row + fit.offset[1] - lower.row;
      offsets[k].column += upper.column + fit.offset[2] - lower.column;
      offsets[k].gain *= upper.gain * fit.gain / lower.gain;
    }
  }

  const StitchOffset top = std::ranges::min(offsets, {}, &StitchOffset::slice);
  // The scan of the middle gain keeps its values, so that one odd scan changes no other. Of two, it is the upper.
  std::vector<StitchOffset> by_gain = offsets;
  std::ranges::sort(by_gain, {}, &StitchOffset::gain);
  const double usual_gain =
      std::ranges::min(by_gain[(by_gain.size() - 1) / 2], by_gain[by_gain.size() / 2], {}, &StitchOffset::slice).gain;
  const auto position = [](double pixels) { return tidied(pixels, std::round(pixels), 0.04, 100); };
  for (StitchOffset& offset : offsets)
    offset = {position(offset.slice - top.slice), position(offset.row - top.row), position(offset.column - top.column),
              tidied(offset.gain / usual_gain, 1, 2e-3, 1e4)};
  return offsets;
}

}  // namespace hst
