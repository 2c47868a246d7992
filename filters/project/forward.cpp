#include "filters/project/forward.hpp"

#include <algorithm>

#include "filters/project/joseph_ops.hpp"
#include "hst/statistics.hpp"

namespace hst {

std::unique_ptr<ForwardProjector> Backend::make_forward_projector(const ForwardSpec& /*spec*/) {
  throw Error(concat("the back end of ", device().name(), " has no forward projector"));
}

Footprint ForwardSpec::footprint() const {
  const Index views = std::ssize(angles_deg);
  if (projector == Projector::exact)
    return {.buffers = (side + staged_border) * (side + staged_border) * staging::cpu_group(planes) * bytes_of<float>,
            .host = views * bytes_of<LineWalk>};
  if (projector == Projector::tensor)
    return {2 * staging::lined_pixels(side) * staging::lined_slices(planes) * bytes_of<Half> +
            staging::padded_views(views) * bytes_of<LineWalk> + planes * (bytes_of<Statistics> + bytes_of<float>)};
  // The driver lays a texture out in blocks.
  const Index height = std::max(side, planes), texel_bytes = burst * (symmetry.members == 1 ? 4 : 8);
  return {height * side * texel_bytes + planes * (bytes_of<Statistics> + bytes_of<float>),
          (round_up(height, 128) * round_up(side, 16) - height * side) * texel_bytes};
}

}  // namespace hst
