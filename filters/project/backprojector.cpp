#include "filters/project/backprojector.hpp"

#include <algorithm>

#include "hst/error.hpp"
#include "hst/sample_type.hpp"
#include "hst/statistics.hpp"

namespace hst {
namespace {

bool is_upright(const Backprojection& job) {
  if (job.projections.shape.rows != std::ssize(job.planes) || job.grid.step_x != 1 || job.grid.step_y != 1)
    return false;
  double row = 0;
  return std::all_of(job.planes.begin(), job.planes.end(), [&](const Plane& plane) {
    const Axis& axis = plane.axis;
    return axis.center == job.planes[0].axis.center && axis.tilt_deg == 0 && axis.roll_deg == 0 &&
           axis.center_row + plane.z == row++;
  });
}

}  // namespace

std::vector<Direction> directions_of(std::span<const double> angles_deg) {
  std::vector<Direction> directions(angles_deg.size());
  std::transform(angles_deg.begin(), angles_deg.end(), directions.begin(), Direction::at);
  return directions;
}

std::vector<PlaneMap> maps_of(std::span<const Plane> planes) {
  std::vector<PlaneMap> maps(planes.size());
  std::transform(planes.begin(), planes.end(), maps.begin(), PlaneMap::of);
  return maps;
}

Index BackprojectorSpec::texture_layers() const {
  constexpr Index most_layers = 2048;
  return std::clamp<Index>(std::min(burst, projections.planes) / symmetry.members, 1, most_layers);
}

// Narrow groups round otherwise, and conjugate gradients would make much of that: slices would depend on the budget.
Index BackprojectorSpec::tensor_group(Index slices) const {
  return staging::tensor_group(joseph ? std::max<Index>(slices, 64) : slices);
}

Index BackprojectorSpec::tensor_sinogram_bytes() const {
  return projections.planes * staging::tensor_bins(projections.columns) * tensor_group(planes) * bytes_of<Half>;
}

Footprint BackprojectorSpec::footprint(bool on_gpu) const {
  const auto [angles, rows, columns] = projections;
  if (!on_gpu) {
    const Index margins = 2 * (by_poses ? staging::cpu_pose_margin : staging::cpu_margin), bins = columns + margins;
    return {bins * bytes_of<float> *
            (upright ? angles * staging::cpu_group(planes)
                     : std::min(by_poses ? angles : 2 * angles, staging::cpu_burst) * (rows + margins))};
  }
  constexpr Index scale_bytes = bytes_of<Statistics> + bytes_of<float>;
  const Index tables = angles * (by_poses ? bytes_of<PosedView> : bytes_of<Direction>)+planes * bytes_of<PlaneMap>;
  if (projector == Projector::tensor) return {tables + planes * scale_bytes + tensor_sinogram_bytes()};
  if (projector != Projector::texture) return {tables};
  const Index height = std::min(rows, max_texture_side), width = std::min(columns, max_texture_side);
  const Index texel_bytes = texture_layers() * (symmetry.members == 1 ? 4 : 8);
  // The driver lays a texture out in blocks.
  return {tables + angles * scale_bytes + height * width * texel_bytes,
          (round_up(height, 128) * round_up(width, 16) - height * width) * texel_bytes};
}

void Backprojector::run(const Backprojection& job) {
  const Shape given = job.projections.shape, most = spec_.projections;
  const auto require = [](bool holds, const char* what) {
    if (!holds) throw UsageError(concat("backprojection: ", what));
  };
  require(given.size() > 0 && job.volume.shape.size() > 0, "the projections or the volume are empty");
  require(given.planes == (spec_.by_poses ? std::ssize(job.views) : std::ssize(job.angles_deg)),
          "each projection needs one angle");
  require(job.volume.shape == Shape{std::ssize(job.planes), job.grid.rows, job.grid.columns},
          "the volume does not have the shape of its planes and grid");
  require(given.planes <= most.planes && given.rows <= most.rows && given.columns <= most.columns &&
              std::ssize(job.planes) <= spec_.planes,
          "the job is larger than the projector was made for");
  require(!spec_.upright || is_upright(job), "this projector needs one row for each plane, and no tilt or roll");
  require(spec_.symmetry.members == 1 || (job.grid.is_symmetric() && given.planes % spec_.symmetry.members == 0),
          "a symmetry needs whole groups of projections and a square grid around the axis");
  backproject(job);
}

}  // namespace hst
