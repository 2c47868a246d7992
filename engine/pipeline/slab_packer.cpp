#include "engine/pipeline/slab_packer.hpp"

#include "filters/stages/halve.hpp"
#include "filters/stages/quantize.hpp"

namespace hst {

SlabPacker::SlabPacker(Arena& arena, const Delivery& delivery, const Shape& largest, SampleType type)
    : backend_(arena.backend()), delivery_(delivery), shape_(largest), type_(type) {
  if (!delivery.blocks) return;
  const SlabLayout layout = SlabLayout::largest(delivery, largest, sample_bytes(type));
  unpacked_ = arena.take<std::byte>(layout.raw_bytes()).data;
  const Index wanted = std::min(arena.machine().tile_bytes(256 * mib), 2 * layout.raw_bytes());
  scratch_ = arena.take<std::byte>(std::max(wanted, layout.scratch_bytes_a_block()));
}

void SlabPacker::pack(Range slices, std::byte* slot) const {
  const SlabLayout layout(delivery_, slices, shape_.rows, shape_.columns, sample_bytes(type_));
  const std::vector<SlabLayout::Level>& levels = layout.levels();
  std::byte* samples = samples_for(slot);
  for (std::size_t number = 1; number < levels.size(); ++number)
    visit_volume_type(type_, [&]<class T>(T) {
      const SlabLayout::Level &finer = levels[number - 1], &level = levels[number];
      const View<T> fine = dense_view(reinterpret_cast<T*>(samples + finer.offset), finer.shape);
      const Index skipped = (level.slices.first - finer.slices.first) / finer.slices.step;
      backend_->map({Halve<T>{dense_view(reinterpret_cast<T*>(samples + level.offset), level.shape),
                              fine.planes({skipped, finer.shape.planes}), level.slices.step / finer.slices.step}});
    });
  if (!delivery_.blocks) return;
  auto* starts = reinterpret_cast<Index*>(slot);
  backend_->zero(starts, bytes_of<Index>);
  for (const SlabLayout::Level& level : levels)
    backend_->deflate({level.grid.value(), samples + level.offset, level.shape.planes, slot + layout.table_bytes(),
                       starts + level.first_block, scratch_.data, scratch_.count});
}

}  // namespace hst
