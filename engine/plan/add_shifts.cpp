#include "engine/plan/add_shifts.hpp"

#include <algorithm>

#include "filters/stages/shifting.hpp"

namespace hst {

std::vector<Shift> shifts_of(const ScanInfo& scan, const Settings& settings) {
  if (!settings.shifts || settings.shifts->values.empty()) return {};
  std::vector<Shift> shifts(scan.projections);
  for (Index k = 0; k < scan.projections; ++k) shifts[k] = settings.shifts->values.at(scan.number_of(k));
  return shifts;
}

void check_shifts(const ScanInfo& stored, const Settings& settings) {
  if (!settings.shifts) return;
  const auto& [values, file] = *settings.shifts;
  if (!file.empty())
    throw UsageError(concat("--shifts names the file ", file, ", but data in memory take the numbers themselves"));
  if (!values.empty() && std::ssize(values) != stored.projections)
    throw UsageError(concat("--shifts has ", count_text(std::ssize(values), "shift"), ", but ", stored.name, " has ",
                            count_text(stored.projections, "projection"),
                            "; give one for each, also for those left out"));
  for (Index k = 0; k < std::ssize(values); ++k)
    if (std::abs(values[k].column) >= stored.columns || std::abs(values[k].row) >= std::max<Index>(stored.rows, 2))
      throw UsageError(concat("--shifts moves projection ", k, " by ", values[k].column, " columns and ", values[k].row,
                              " rows, which is off the detector; they are in raw pixels, with the column first"));
}

void add_shifts(Chain& chain, const ScanInfo& scan, const Settings& settings) {
  const std::vector<Shift> shifts = shifts_of(scan, settings);
  for (const auto direction : {&Shift::row, &Shift::column}) {
    std::vector<double> along(shifts.size());
    std::ranges::transform(shifts, along.begin(), direction);
    if (std::ranges::count(along, 0) == std::ssize(along)) continue;
    chain.add_for_search(std::make_shared<Shifting>(along, direction, Domain::raw_pixels, scan.rows));
    for (double& shift : along) shift /= static_cast<double>(settings.bin);
    chain.add(std::make_shared<Shifting>(std::move(along), direction, Domain::line_integrals, chain.output().rows));
  }
}

}  // namespace hst
