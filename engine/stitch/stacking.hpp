// Where the voxels of each stacked scan go in the common volume.
#pragma once

#include "engine/stitch/member.hpp"

namespace hst {

// What one scan gives to the slices and the region that are wanted.
struct Tile {
  const Member* member = nullptr;
  Settings settings;            // They make just that, moved by what the offset has beyond whole voxels.
  Range planes, rows, columns;  // Of the result.
  Place first{};                // Where the result's first voxel lies in the scan.
  float gain = 1;
};

struct Stacking {
  // The settings have an offset for each member.
  Stacking(const std::vector<Member>& members, const Settings& settings, const Observer& observer);

  // The share of a tile in a plane that several have. It falls smoothly to the ends of what its scan sees.
  float weight(const Tile& tile, Index plane, Index row, Index column) const;
  // The columns of a row that the mask leaves.
  Range unmasked(Index row) const;

  Steps slices;
  Shape shape;
  Index bin;
  Grid grid;
  std::optional<double> mask_radius;
  std::vector<Tile> tiles;  // From the first slice on. A scan that gives nothing has none.
};

}  // namespace hst
