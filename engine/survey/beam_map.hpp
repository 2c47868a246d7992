// What the beam over the whole detector tells: which rows are dead, and which are worth a look.
#pragma once

#include <optional>

#include "engine/survey/mended_scan.hpp"
#include "hst/choices.hpp"

namespace hst {

// As Probe::beam_map() gives it.
using BeamMap = std::vector<std::vector<float>>;

// Sets to 0 the rows that are frozen in the projections, as Probe::frozen_rows() tells them, and that no sample
// explains.
void clear_stuck_rows(BeamMap& map, const std::vector<std::optional<float>>& frozen, InputKind input);

// Stretches of up to 40 rows that see nothing between rows that do, as in a gap between modules, or of up to two at an
// edge. Their neighbours in the row are too far away to fill them.
std::vector<RowPatch> find_dead_rows(const BeamMap& map, const ScanInfo& scan);

// Those with a fair share of the beam. There is at least one.
std::vector<Index> lit_rows(const BeamMap& map);

}  // namespace hst
