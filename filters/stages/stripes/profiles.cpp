#include "filters/stages/stripes/profiles.hpp"

#include "filters/device/sort.hpp"
#include "filters/stages/stripes/guard_ops.hpp"
#include "filters/stages/stripes/vo_ops.hpp"

namespace hst {

void average_groups(Backend& backend, View<const float> sinograms, View<float> groups, bool is_attenuation) {
  backend.map({SumRows{groups, sinograms, 1}});
  backend.map({GroupAttenuation{groups, sinograms.shape.rows, is_attenuation}});
}

void median_along_rows(Backend& backend, View<const float> from, View<float> to, int window, Edges edges) {
  // The rows of one plane share a kernel's lanes, so profiles go in as the rows of one.
  if (from.shape.rows == 1) std::tie(from, to) = std::pair(from.transposed(), to.transposed());
  backend.median({from, to, {.rows = 1, .columns = window, .edges = edges}});
}

void sort_profiles(Backend& backend, View<float> values, View<float> sorted, View<float> ranks, View<float> scratch) {
  const Shape upright{values.shape.planes, values.shape.columns, 1};
  const auto as_column = [&](View<float> profile) {
    return View<float>{profile.data, upright, profile.plane_stride, 1};
  };
  backend.sort_columns({as_column(values),
                        as_column(sorted),
                        {reinterpret_cast<std::int32_t*>(ranks.data), upright, ranks.plane_stride, 1},
                        as_column(scratch)});
}

}  // namespace hst
