#include "hst/azimuthal.hpp"

#include <cmath>

#include "engine/devices/host.hpp"
#include "engine/settings/parse.hpp"
#include "hst/error.hpp"

namespace hst {
namespace {

void check_table_fits(Index rows, Index columns, Index bins) {
  // Each edge of a bin is a ring, which cuts at most this many pixels in two. Building and then copying the table
  // holds an entry twice, and its segment if it has one to itself.
  constexpr Index bytes_an_entry = 16;
  const Index bytes = (rows * columns + bins * 2 * (rows + columns)) * bytes_an_entry, free = free_host_bytes();
  if (bytes > free)
    throw UsageError(concat("a table of ", bins, " bins for frames of ", rows, " x ", columns, " can take ",
                            size_text(bytes), ", and ", size_text(free), " are free; lower --bins"));
}

std::vector<float> norm_of(const DiffractionGeometry& geometry, const AzimuthalSettings& settings,
                           std::span<const float> flat, ThreadPool& threads) {
  if (!settings.solid_angle && !settings.polarization) return {flat.begin(), flat.end()};
  std::vector<float> norm(geometry.rows() * geometry.columns());
  threads.for_each(geometry.rows(), [&](Index row, int) {
    for (Index column = 0, i = row * geometry.columns(); column < geometry.columns(); ++column, ++i)
      norm[i] = (flat.empty() ? 1 : flat[i]) * (settings.solid_angle ? geometry.solid_angle(row, column) : 1) *
                (settings.polarization ? geometry.polarization(row, column, *settings.polarization) : 1);
  });
  return norm;
}

}  // namespace

AzimuthalPlan plan_azimuthal(const Calibration& calibration, Index rows, Index columns,
                             const AzimuthalSettings& settings, std::span<const float> flat, int threads) {
  const DiffractionGeometry geometry(calibration, rows, columns, settings.unit);
  if (settings.bins < 1 || settings.bins > max_bins)
    throw UsageError(concat("--bins must be from 1 to ", max_bins, ", not ", settings.bins));
  if (const double factor = settings.polarization.value_or(0); !(std::abs(factor) <= 1))
    throw UsageError(concat("--polarization must be from -1 to 1, not ", factor));
  if (!flat.empty() && std::ssize(flat) != rows * columns)
    throw UsageError(concat("the flat has ", count_text(std::ssize(flat), "pixel"), ", not ", rows, " x ", columns));
  check_table_fits(rows, columns, settings.bins);

  const auto [least, greatest] = geometry.radial_extent();
  const Interval range = settings.radial_range.value_or(Interval{least, greatest});
  const RadialBins bins{settings.bins, range.low, range.high};
  ThreadPool pool(threads > 0 ? threads : usable_cores());
  AzimuthalPlan plan{split_pixels(geometry, bins, settings.sector, pool), {}, norm_of(geometry, settings, flat, pool)};
  if (plan.table.segments.empty())
    throw UsageError(concat("no pixel lies within both --radial-range and --azimuth-range; the detector covers ",
                            rounded_text(least, 4), " to ", rounded_text(greatest, 4), " in ",
                            split(radial_unit_names, '|')[static_cast<int>(settings.unit)]));
  for (Index bin = 0; bin < bins.count; ++bin) plan.radial.push_back(bins.centre(bin));
  return plan;
}

}  // namespace hst
