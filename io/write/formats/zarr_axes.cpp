#include "io/write/formats/zarr_axes.hpp"

#include <cmath>

namespace hst {
namespace {

// The format knows only even, rising steps. Other values are in the record alone, and the axis then counts from 0.
ZarrAxis axis_through(const std::vector<double>& values, ZarrAxis axis) {
  const Index count = std::ssize(values);
  const double step = count > 1 ? (values.back() - values.front()) / static_cast<double>(count - 1) : 1;
  bool is_even = count > 0 && step > 0;
  for (Index i = 0; i < count; ++i) is_even = is_even && std::abs(values[i] - values[0] - i * step) <= step / 10;
  if (!is_even) return {axis.name, axis.type};
  axis.first = values.front();
  axis.step = step;
  return axis;
}

}  // namespace

std::vector<ZarrAxis> zarr_axes(const VolumeInfo& volume) {
  const double voxel = volume.voxel_size_um.value_or(1);
  const auto in_space = [&](const char* name, Index first, Index step) {
    return ZarrAxis{name, "space", volume.voxel_size_um ? "micrometer" : "", voxel * first, voxel * step};
  };
  std::vector<ZarrAxis> axes;
  if (volume.series) axes.push_back(axis_through(volume.series->times_s, {"t", "time", "second"}));
  if (volume.scan)
    axes.push_back(axis_through(volume.scan->angles_deg, {"angle", "angle", "degree"}));
  else if (const auto& radial = volume.slice_axis)
    axes.push_back(axis_through(radial->values, {"radial", "radial", radial->units}));
  else
    axes.push_back(in_space("z", volume.slice_numbers.first, volume.slice_numbers.step));
  const Region region = volume.settings ? volume.settings->region.value_or(Region{}) : Region{};
  axes.push_back(in_space("y", region.rows.begin, 1));
  axes.push_back(in_space("x", region.columns.begin, 1));
  return axes;
}

}  // namespace hst
