#include "engine/stitch/check_stack.hpp"

#include <algorithm>

#include "engine/settings/table.hpp"
#include "engine/stitch/member.hpp"

namespace hst {
namespace {

std::optional<double> common_pixel_size(std::span<const StackedScan> scans, const Observer& observer) {
  const auto stating = std::ranges::find_if(
      scans, [](const StackedScan& scan) { return scan.source->info().pixel_size_um.has_value(); });
  if (stating == scans.end()) return std::nullopt;
  const ScanInfo& first = stating->source->info();
  const double size = *first.pixel_size_um;
  for (const StackedScan& scan : scans) {
    const ScanInfo& info = scan.source->info();
    if (!info.pixel_size_um)
      observer.warn(concat(info.name, " gives no pixel size; taking the ", size, " um of ", first.name));
    // The rim of a slice may be off by a quarter of a pixel.
    else if (std::abs(*info.pixel_size_um / size - 1) * static_cast<double>(info.columns) > 0.5)
      throw Error(concat("cannot stitch scans that differ in pixel size: ", first.name, " has ", size, " um and ",
                         info.name, ' ', *info.pixel_size_um, " um; if one is wrong, give it with --pixel-size"));
  }
  return size;
}

}  // namespace

Settings checked_for_stack(std::span<const StackedScan> scans, Settings settings, const Observer& observer) {
  settings.stitch = true;
  validate(settings);
  if (std::ranges::count(scans, nullptr, &StackedScan::source) > 0) throw UsageError("a stacked scan has no source");
  if (scans.size() < 2)
    throw UsageError(concat("--stitch needs two scans or more",
                            scans.empty() ? "" : concat(", but only ", scans[0].source->info().name, " is named")));
  const auto& offsets = settings.stitch_offsets;
  if (!offsets.empty() && offsets.size() != scans.size())
    throw UsageError(
        concat("--stitch-offsets has ", count_text(std::ssize(offsets), "offset"), " for ", scans.size(),
               " scans; give one for each, in the order of their names, with 0 for the first in the volume"));
  const ScanInfo& first = scans.front().source->info();
  for (const StackedScan& scan : scans)
    if (const ScanInfo& info = scan.source->info(); info.columns != first.columns)
      throw Error(concat("cannot stitch scans that differ in width: ", first.name, " has ", first.columns,
                         " columns and ", info.name, ' ', info.columns));
  if (!settings.pixel_size_um) settings.pixel_size_um = common_pixel_size(scans, observer);
  for (Index k = 0; k < std::ssize(scans); ++k) {
    const ScanInfo& info = scans[k].source->info();
    if (!offsets.empty() && std::hypot(offsets[k].row, offsets[k].column) >= static_cast<double>(info.columns))
      throw UsageError(concat("--stitch-offsets moves ", info.name, " sideways by more than its width"));
    Jobs::of_stored(info, settings_for_member(settings, k));
  }
  return settings;
}

}  // namespace hst
