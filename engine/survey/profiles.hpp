// Every projection of a scan, as a short line of numbers.
#pragma once

#include "engine/survey/probe.hpp"

namespace hst {

// As [projection][cell]: the mean of a few columns, and the median of that over the rows looked at.
using Profiles = std::vector<std::vector<float>>;

Profiles measure_profiles(const Probe& probe, const Source& scan, std::vector<Index> rows, Index most_cells);

// The mean distance of the values from their mean.
double contrast_of(std::span<const float> values);

// That of each of these rows, as a quantile over a few projections.
std::vector<double> contrast_by_row(const Probe& probe, const Source& scan, std::vector<Index> rows,
                                    double share = 0.5);

// Those of the projections with a row that has this much more contrast than it keeps without the sample, and than its
// noise.
std::vector<Index> showing_sample_elsewhere(const Probe& probe, const Source& scan, const std::vector<Index>& rows,
                                            std::vector<Index> projections, double contrast);

// Whether, at some angle and height, the sample covers the edge of the view nearer to `center` and hardly the other.
bool passes_near_edge(const Probe& probe, const Source& scan, std::vector<Index> rows, double center);

}  // namespace hst
