// Integration on the CPU. The four sums of a segment are the lanes of one vector.
#include <algorithm>
#include <array>

#include "filters/cpu/operations.hpp"
#include "filters/cpu/vectors.hpp"
#include "filters/integrate/job.hpp"

namespace hst::cpu {
namespace {

using namespace integration;
using Four = Vectors<4>::Floats;

void load_tile(const IntegrationJob& job, const TableTile& tile, Index frame, Terms* pixels) {
  const Shape& shape = job.frames.shape;
  const PixelRule rule = job.rule;
  const Index rows = std::min<Index>(tile_rows, shape.rows - tile.top);
  const Index columns = std::min<Index>(tile_columns, shape.columns - tile.left);
  std::array<float, tile_columns> values{}, zeros{}, ones{};
  ones.fill(1);
  for (Index row = 0; row < rows; ++row) {
    visit_type(job.frames.type, [&]<class T>(T) {
      const T* from = &job.frames.as<T>()(frame, tile.top + row, tile.left);
      for (Index column = 0; column < columns; ++column) values[column] = static_cast<float>(from[column]);
    });
    const Index first = (tile.top + row) * shape.columns + tile.left;
    const float* dark = job.dark != nullptr ? job.dark + first : zeros.data();
    const float* norm = job.norm != nullptr ? job.norm + first : ones.data();
    Terms* to = pixels + row * tile_pitch;
    for (Index column = 0; column < columns; ++column)
      to[column] = rule.terms(values[column], dark[column], norm[column]);
  }
}

Terms sum_segment(const IntegrationJob& job, const Segment& segment, const Terms* pixels) {
  const std::uint16_t* places = job.places + segment.first_entry;
  const float* coefficients = job.coefficients + segment.first_entry;
  const auto add = [&](KahanSum<Four>& sum, int i) {
    const float c = coefficients[i];
    sum.add_product(c * (c * Four{0, 0, 0, 1} + Four{1, 1, 1, 0}),
                    same_bits<Four>(pixels[places[i]]));  // c, c, c, c^2.
  };
  // Each addition waits for the last one of its sum, so four sums take turns.
  KahanSum<Four> a, b, c, d;
  int i = 0;
  for (; i + 4 <= segment.length; i += 4) add(a, i), add(b, i + 1), add(c, i + 2), add(d, i + 3);
  for (; i < segment.length; ++i) add(a, i);
  return same_bits<Terms>((a.value() + b.value()) + (c.value() + d.value()));
}

}  // namespace

void integrate(Queue& queue, const IntegrationJob& job) {
  const Index frames = job.frames.shape.planes;
  constexpr Index tiles_a_task = 4, bins_a_task = 64;
  const Range tiles{0, job.tile_count}, bins{0, job.bins};
  queue.for_each(ceil_div(tiles.size(), tiles_a_task), [&](auto, Index task, int) {
    std::array<Terms, Index{tile_rows} * tile_pitch> pixels;
    const Range mine = tiles.piece(task, tiles_a_task);
    for (Index frame = 0; frame < frames; ++frame)
      for (const TableTile* tile = job.tiles + mine.begin; tile != job.tiles + mine.end; ++tile) {
        load_tile(job, *tile, frame, pixels.data());
        for (Index i = tile->first_segment; i < tile->end_segment; ++i)
          job.partials[frame * job.segment_count + job.segments[i].partial] =
              sum_segment(job, job.segments[i], pixels.data());
      }
  });
  queue.threads.for_each(ceil_div(bins.size(), bins_a_task), [&](Index task, int) {
    const Range mine = bins.piece(task, bins_a_task);
    for (Index frame = 0; frame < frames; ++frame)
      for (Index bin = mine.begin; bin < mine.end; ++bin) {
        Totals totals;
        for (Index i = job.first_partials[bin]; i < job.first_partials[bin + 1]; ++i)
          totals.add(job.partials[frame * job.segment_count + i]);
        job.store(frame, bin, totals);
      }
  });
}

}  // namespace hst::cpu
