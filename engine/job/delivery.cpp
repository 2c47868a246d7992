#include "engine/job/delivery.hpp"

#include <algorithm>

#include "engine/settings/parse.hpp"
#include "filters/stages/quantize.hpp"

namespace hst {

Delivery Delivery::expected_for(const VolumeInfo& volume) {
  const Settings& settings = volume.settings.value();
  const std::string name = lower_case(settings.output);
  const bool is_zarr = name.ends_with(".zarr") || name.ends_with(".zarr/");
  const bool is_tiff = !is_zarr && (name.ends_with('/') || name.ends_with(".tif") || name.ends_with(".tiff"));
  Delivery delivery;
  if (is_zarr)
    delivery = pyramid({volume.slices_a_volume(), volume.shape.rows, volume.shape.columns}, is_solid(volume));
  if (settings.compress) delivery.blocks = is_tiff ? BlockForm::strips : BlockForm::tiles;
  return delivery;
}

Delivery Delivery::pyramid(const Shape& volume, bool is_solid) {
  constexpr Index coarsest_side = 128;
  Delivery delivery{.solid_depth = is_solid ? volume.planes : 0};
  Index side = std::max({delivery.solid_depth, volume.rows, volume.columns});
  for (; side > (delivery.levels == 1 ? 1 : coarsest_side); side = ceil_div(side, 2)) ++delivery.levels;
  return delivery;
}

Encoding Encoding::of(const VolumeInfo& volume) {
  Encoding encoding{volume.scale.value_or(IntegerScale{})};
  const double tolerance = volume.tolerance.value_or(0) / encoding.scale.factor;
  if (is_integer(volume.type) ? tolerance >= 1 : tolerance > 0)
    encoding.rounding_step = static_cast<float>(hst::rounding_step(std::min(tolerance, 1e30)));
  return encoding;
}

SlabLayout::SlabLayout(const Delivery& delivery, Range slices, Index rows, Index columns, Index sample_bytes) {
  const Index depth = delivery.solid_depth, top = depth > 0 ? slices.begin / depth * depth : 0;
  for (Index number = 0; number < delivery.levels; ++number) {
    const Index span = delivery.span(number), first = ceil_div(slices.begin - top, span);
    const Index end = slices.end - top == depth ? ceil_div(depth, span) : (slices.end - top) / span;
    if (end <= first) break;
    Level level{
        {top + first * span, end - first, span}, delivery.shape_at(number, {1, rows, columns}), raw_bytes_, blocks_};
    level.shape.planes = end - first;
    planes_ += level.shape.planes;
    raw_bytes_ += level.shape.size() * sample_bytes;
    if (delivery.blocks) {
      const BlockGrid& grid = level.grid.emplace(*delivery.blocks, level.shape.rows, level.shape.columns, sample_bytes);
      blocks_ += level.shape.planes * grid.count();
      stream_bytes_ += level.shape.planes * grid.count() * grid.most_stream_bytes();
    }
    levels_.push_back(level);
  }
}

SlabLayout SlabLayout::largest(Delivery delivery, const Shape& slab, Index sample_bytes) {
  if (delivery.solid_depth > 0) delivery.solid_depth = slab.planes;
  return {delivery, {0, slab.planes}, slab.rows, slab.columns, sample_bytes};
}

Index SlabLayout::most_stream_bytes() const {
  Index most = 0;
  for (const Level& level : levels_) most = std::max(most, level.grid ? level.grid->most_stream_bytes() : 0);
  return most;
}

Index SlabLayout::scratch_bytes_a_block() const {
  Index most = 0;
  for (const Level& level : levels_) most = std::max(most, level.grid ? level.grid->scratch_bytes_a_block() : 0);
  return most;
}

}  // namespace hst
