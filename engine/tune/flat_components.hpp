// The ways in which a scan's flats differ from their mean.
#pragma once

#include "engine/survey/probe.hpp"
#include "engine/tune/cell_grid.hpp"
#include "engine/tune/small_matrix.hpp"
#include "filters/stages/chain_runner.hpp"

namespace hst {

struct FlatComponents {
  std::vector<float> images;  // As in FlatModel. The flats' own weights have a spread of 1.
  SmallMatrix series;         // The weights of each of the references' beams.
  double variation = 0;       // Of a flat about the mean, as a share of the beam.
  double explained = 0;       // The share of its square that the components hold.
};

// `references` has every row, on the host. The result does not depend on the machine.
FlatComponents find_flat_components(const Source& source, const RawBatch& references, const CellGrid& grid, Index count,
                                    const Probe& probe, const Machine& machine);

}  // namespace hst
