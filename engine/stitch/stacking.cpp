#include "engine/stitch/stacking.hpp"

#include <algorithm>

#include "engine/plan/beam_path.hpp"
#include "engine/settings/values.hpp"

namespace hst {
namespace {

// The offset in the directions of slices that have been turned.
Place turned_offset(const StitchOffset& offset, double rotate_deg) {
  const Direction turn = Direction::at(rotate_deg);
  return {offset.slice, offset.row * turn.cos - offset.column * turn.sin,
          offset.column * turn.cos + offset.row * turn.sin};
}

// Adds the shifts whose undoing moves the sample this far. In a cone that is exact only at the axis, but it is never
// more than half a voxel.
void move_sample(const Place& by, const ScanInfo& scan, Settings& settings) {
  if (by == Place{}) return;
  std::vector<Shift>& shifts = (settings.shifts ? *settings.shifts : settings.shifts.emplace()).values;
  shifts.resize(scan.projections);
  const std::vector<double> angles = angles_of(scan.angles_deg, 0, settings);
  const Direction tilt = Direction::at(settings.tilt_deg), roll = Direction::at(settings.roll_deg);
  const double x = by[2], y = -by[1];
  for (Index k = 0; k < scan.projections; ++k) {
    const Direction view = Direction::at(angles[k]);
    const double across = x * view.cos + y * view.sin,
                 along = (y * view.cos - x * view.sin) * tilt.sin + by[0] * tilt.cos;
    shifts[k].column -= across * roll.cos - along * roll.sin;
    shifts[k].row -= across * roll.sin + along * roll.cos;
  }
}

// A scan's full volume in the common one.
struct Placed {
  const Member* member;
  double gain;
  std::array<Index, 3> first{};
  Place rest{};  // In raw pixels.

  Index end() const { return first[0] + member->grid().depth; }
};

std::vector<Placed> place_all(const std::vector<Member>& members, const Settings& settings, Index side) {
  const auto bin = static_cast<double>(settings.bin);
  Place origin{INFINITY, -(side - 1) * bin / 2, -(side - 1) * bin / 2};
  for (std::size_t k = 0; k < members.size(); ++k)
    origin[0] = std::min(origin[0], settings.stitch_offsets[k].slice + members[k].grid().first[0]);
  std::vector<Placed> placed;
  for (std::size_t k = 0; k < members.size(); ++k) {
    Placed& one = placed.emplace_back(Placed{&members[k], settings.stitch_offsets[k].gain});
    const Place offset = turned_offset(settings.stitch_offsets[k], settings.rotate_deg);
    for (int direction = 0; direction < 3; ++direction) {
      const double pixels = offset[direction] + members[k].grid().first[direction] - origin[direction];
      one.first[direction] = std::llround(pixels / bin);
      one.rest[direction] = std::round((pixels - one.first[direction] * bin) * 1e6) / 1e6;
    }
  }
  std::ranges::stable_sort(placed, {}, [](const Placed& one) { return one.first[0]; });
  return placed;
}

// A cone sees less and less of a slice towards the ends of its volume.
void tell_of_unseen_rim(const Placed& upper, const Placed& lower, const Observer& observer) {
  const auto whole = static_cast<double>(upper.member->grid().side * upper.member->grid().bin) / 2;
  const auto radius = [&](const Placed& one, Index slice) {
    const VoxelGrid& own = one.member->grid();
    return one.member->field().radius_at(own.first[0] + static_cast<double>((slice - one.first[0]) * own.bin), whole);
  };
  double least = whole;
  for (Index slice = lower.first[0]; slice < std::min(upper.end(), lower.end()); ++slice)
    least = std::min(least, std::max(radius(upper, slice), radius(lower, slice)));
  if (least < 0.9 * whole)
    observer.note(concat(names_of({upper.member, lower.member}), " overlap too little to see all between them from ",
                         "every side, so expect a seam beyond ", rounded_text(least, 0), " pixels from the axis"));
}

Index depth_of_all(const std::vector<Placed>& placed, const Observer& observer) {
  const Placed* lowest = &placed.front();
  for (const Placed& one : placed) {
    if (one.first[0] > lowest->end())
      observer.warn(concat("--stitch-offsets leaves ", count_text(one.first[0] - lowest->end(), "slice"), " between ",
                           names_of({lowest->member, one.member}), " at 0"));
    if (&one != lowest) tell_of_unseen_rim(*lowest, one, observer);
    if (one.end() > lowest->end()) lowest = &one;
  }
  if (lowest->end() > 4 * max_detector_side)
    throw UsageError(concat("--stitch-offsets gives a volume of ", lowest->end(), " slices; they count raw pixels"));
  return lowest->end();
}

}  // namespace

Stacking::Stacking(const std::vector<Member>& members, const Settings& settings, const Observer& observer)
    : bin(settings.bin) {
  Recipe whole{.settings = settings, .chain = Jobs::of_stored(members[0].info(), members[0].settings()).main.job.chain};
  for (const Member& member : members) whole.side = std::max(whole.side, member.grid().side);
  const std::vector<Placed> placed = place_all(members, settings, whole.side);
  const Index depth = depth_of_all(placed, observer);
  const SliceChoice choice = settings.slices.value_or(SliceChoice{});
  if (choice.end.value_or(depth) > depth || choice.begin >= depth)
    throw UsageError(concat("--slices ", to_text(choice), " passes the end: the stitched volume has ",
                            count_text(depth, "slice"), ", numbered from 0"));
  slices = {choice.begin, ceil_div(choice.end.value_or(depth) - choice.begin, choice.step), choice.step};
  const Region region = region_of(whole);
  shape = {slices.count, region.rows.size(), region.columns.size()};
  grid = grid_of(whole);
  if (settings.mask) mask_radius = *settings.mask * static_cast<double>(whole.side) / 2;

  const auto planes_before = [&](Index slice) {
    return std::min(ceil_div(std::max<Index>(slice - slices.first, 0), slices.step), slices.count);
  };
  for (const Placed& one : placed) {
    const VoxelGrid& own = one.member->grid();
    // The result's first voxel, among the scan's own.
    const std::array start{slices.first - one.first[0], region.rows.begin - one.first[1],
                           region.columns.begin - one.first[2]};
    Tile tile{one.member,
              one.member->settings(),
              {planes_before(one.first[0]), planes_before(one.end())},
              Range{0, own.side}.shifted(-start[1]).within({0, shape.rows}),
              Range{0, own.side}.shifted(-start[2]).within({0, shape.columns})};
    if (tile.planes.empty() || tile.rows.empty() || tile.columns.empty()) continue;
    for (int direction = 0; direction < 3; ++direction)
      tile.first[direction] = own.first[direction] + static_cast<double>(start[direction] * bin) - one.rest[direction];
    tile.gain = static_cast<float>(one.gain);
    const Steps wanted = slices.part(tile.planes);
    tile.settings.slices = {wanted.first - one.first[0], wanted.last() + 1 - one.first[0], wanted.step};
    tile.settings.region = {tile.rows.shifted(start[1]), tile.columns.shifted(start[2])};
    move_sample(one.rest, one.member->info(), tile.settings);
    tiles.push_back(std::move(tile));
  }
}

float Stacking::weight(const Tile& tile, Index plane, Index row, Index column) const {
  if (!tile.rows.contains(row) || !tile.columns.contains(column)) return 0;
  const VoxelGrid& own = tile.member->grid();
  const auto voxel = static_cast<double>(bin);
  const double height = tile.first[0] + plane * slices.step * voxel, from_first = (height - own.first[0]) / voxel;
  const double y = tile.first[1] + row * voxel, x = tile.first[2] + column * voxel;
  const double margin = std::min({tile.member->field().margin(height, std::sqrt(x * x + y * y)) / voxel,
                                  from_first + 0.5, own.depth - 0.5 - from_first});
  // What no scan sees whole goes to the one that comes nearest.
  const double root = margin > 0 ? margin + 0.01 : 0.01 / (1 - margin);
  return static_cast<float>(root * root);
}

Range Stacking::unmasked(Index row) const {
  if (!mask_radius) return {0, shape.columns};
  const double room = *mask_radius * *mask_radius - grid.y(row) * grid.y(row);
  if (room < 0) return {};
  return Range{static_cast<Index>(std::ceil(-std::sqrt(room) - grid.left)),
               static_cast<Index>(std::floor(std::sqrt(room) - grid.left)) + 1}
      .within({0, shape.columns});
}

}  // namespace hst
