#include "engine/plan/slice_axis.hpp"

#include <cmath>

#include "engine/plan/make_chain.hpp"

namespace hst {
namespace {

double value_at_row(const std::vector<double>& values, double row) {
  if (values.size() == 1) return values[0];
  const Index below = clamped(static_cast<Index>(std::floor(row)), Index{0}, std::ssize(values) - 2);
  return std::lerp(values[below], values[below + 1], row - static_cast<double>(below));
}

}  // namespace

std::optional<RowAxis> row_axis_at(const ScanInfo& scan, Index bin, double first, Index count, Index step) {
  if (!scan.row_axis) return std::nullopt;
  const auto& [name, units, values] = *scan.row_axis;
  if (std::ssize(values) != scan.rows)
    throw Error(concat(scan.name, ": its axis ", name, " has ", count_text(std::ssize(values), "value"), " for ",
                       count_text(scan.rows, "row")));
  RowAxis axis{name, units};
  for (Index i = 0; i < count; ++i) {
    double sum = 0;
    for (Index k = 0; k < bin; ++k) sum += value_at_row(values, (first + i * step) * bin + k);
    axis.values.push_back(sum / static_cast<double>(bin));
  }
  return axis;
}

std::optional<RowAxis> slice_axis_of(const Job& job, const Settings& settings) {
  const Detector& binned = job.chain.binned();
  if (!binned.axis.is_level() || binned.axis.roll_deg != 0 || binned.axis.pitch != 0) return std::nullopt;
  const double first = binned.axis.center_row + job.slices.first - (depth_of(binned.rows, settings) - 1) / 2.0;
  return row_axis_at(job.scan, settings.bin, first, job.slices.count, job.slices.step);
}

}  // namespace hst
