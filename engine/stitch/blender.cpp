#include "engine/stitch/blender.hpp"

#include <algorithm>
#include <filesystem>

#include "filters/base/ranges.hpp"
#include "filters/stages/quantize.hpp"

namespace hst {
namespace {

// As Quantize does on a device, in a form that the host's baseline instructions vectorise. It counts what is clipped.
template <class Stored>
Index store_as(std::span<const float> values, const IntegerScale& scale, Stored* out) {
  constexpr bool is_half = std::is_same_v<Stored, Half>;
  constexpr float high = is_half ? 65504.0F : sizeof(Stored) == 1 ? 255.99F : 65535.99F, low = is_half ? -high : 0;
  const auto offset = static_cast<float>(scale.offset), factor = static_cast<float>(1 / scale.factor);
  int clipped = 0;
  for (const float value : values) {
    const float scaled = is_half ? value : (value - offset) * factor + 0.5F, kept = clamped(scaled, low, high);
    clipped += kept != scaled ? 1 : 0;
    *out++ = static_cast<Stored>(kept);
  }
  return clipped;
}

}  // namespace

Blender::Blender(const Stacking& stacking, const VolumeInfo& volume, Sink& output)
    : stacking_(stacking),
      volume_(volume),
      encoding_(Encoding::of(volume)),
      output_(output),
      planes_(stacking.shape.planes) {
  for (Index plane = 0; plane < std::ssize(planes_); ++plane)
    planes_[plane].is_wanted = !output.has({plane, plane + 1});
  const auto for_each_plane = [&](Index tile, const auto& visit) {
    const Range planes = stacking.tiles[tile].planes;
    std::for_each(planes_.begin() + planes.begin, planes_.begin() + planes.end, visit);
  };
  for (Index tile = 0; tile < std::ssize(stacking.tiles); ++tile)
    for_each_plane(tile, [&](Plane& plane) { plane.tiles.push_back(tile); });
  // A slot that one tile empties serves from the next one on.
  std::vector<Index> free;
  for (Index tile = 0; tile < std::ssize(stacking.tiles); ++tile) {
    std::vector<Index> emptied;
    for_each_plane(tile, [&](Plane& plane) {
      if (!plane.is_wanted || plane.tiles.size() < 2) return;
      if (plane.tiles.back() == tile) emptied.push_back(plane.slot);
      if (plane.tiles.front() != tile) return;
      if (free.empty()) free.push_back(slots_++);
      plane.slot = free.back();
      free.pop_back();
    });
    free.insert(free.end(), emptied.begin(), emptied.end());
  }
}

void Blender::prepare(bool waits_in_memory) {
  waiting_.emplace(waiting_bytes(), waits_in_memory, "overlapping slices");
  for (Index plane = 0; plane < std::ssize(planes_); ++plane) {
    if (!planes_[plane].is_wanted || !planes_[plane].tiles.empty()) continue;
    put(plane, {0, stacking_.shape.rows}, nullptr);
    output_.commit({plane, plane + 1});
  }
}

SliceSet Blender::wanted_of(Index tile) const {
  const Range planes = stacking_.tiles[tile].planes;
  return SliceSet::where({0, planes.size()}, [&](Index own) { return planes_[planes.begin + own].is_wanted; });
}

void Blender::write(Index slice, Range rows, std::span<const std::byte> samples) {
  const Tile& tile = stacking_.tiles[tile_];
  const Index plane = tile.planes.begin + slice;
  const Range placed = rows.shifted(tile.rows.begin);
  if (rows.begin == 0) put(plane, {0, placed.begin}, nullptr);
  if (planes_[plane].tiles.size() == 1 && tile.gain == 1 && tile.columns.size() == stacking_.shape.columns &&
      !stacking_.mask_radius && volume_.type == SampleType::float32 && encoding_.rounding_step == 0)
    output_.write(plane, placed, samples);
  else
    put(plane, placed, reinterpret_cast<const float*>(samples.data()));
  if (placed.end == tile.rows.end) put(plane, {placed.end, stacking_.shape.rows}, nullptr);
}

// Without values, the rows are ones that the tile lacks.
void Blender::put(Index plane, Range rows, const float* values) {
  if (rows.empty()) return;
  const Shape& shape = stacking_.shape;
  const std::vector<Index>& tiles = planes_[plane].tiles;
  const Index piece_rows = std::min(ceil_div(128 * kib, shape.columns), rows.size());  // It stays in the cache.
  const auto buffer = std::make_unique_for_overwrite<float[]>(piece_rows * shape.columns);
  for (Index number = 0; number < ceil_div(rows.size(), piece_rows); ++number) {
    const Range piece = rows.piece(number, piece_rows);
    const std::span<float> sum(buffer.get(), piece.size() * shape.columns);
    const Index at = (planes_[plane].slot * shape.rows + piece.begin) * shape.columns * bytes_of<float>;
    if (tiles.empty() || tiles.front() == tile_)
      std::ranges::fill(sum, 0.0F);
    else
      waiting_->read(at, std::as_writable_bytes(sum));
    if (values != nullptr)
      fill(plane, piece, values + (piece.begin - rows.begin) * stacking_.tiles[tile_].columns.size(), sum);
    if (tiles.empty() || tiles.back() == tile_)
      emit(plane, piece, sum);
    else
      waiting_->write(at, std::as_bytes(sum));
  }
}

void Blender::fill(Index plane, Range rows, const float* values, std::span<float> out) const {
  const Tile& tile = stacking_.tiles[tile_];
  const std::vector<Index>& tiles = planes_[plane].tiles;
  const float gain = tile.gain;
  for (Index row = rows.begin; row < rows.end; ++row, values += tile.columns.size()) {
    float* line = &out[(row - rows.begin) * stacking_.shape.columns + tile.columns.begin];
    if (tiles.size() == 1) {
      std::transform(values, values + tile.columns.size(), line, [gain](float value) { return gain * value; });
      continue;
    }
    for (Index i = 0; i < tile.columns.size(); ++i) {
      float own = 0, all = 0;
      for (const Index other : tiles) {
        const float weight = stacking_.weight(stacking_.tiles[other], plane, row, tile.columns.begin + i);
        all += weight;
        if (other == tile_) own = weight;
      }
      line[i] += gain * own / all * values[i];
    }
  }
}

void Blender::emit(Index plane, Range rows, std::span<float> values) {
  const Index columns = stacking_.shape.columns;
  for (Index row = rows.begin; stacking_.mask_radius && row < rows.end; ++row) {
    const Range kept = stacking_.unmasked(row);
    float* line = &values[(row - rows.begin) * columns];
    std::fill(line, line + kept.begin, 0.0F);
    std::fill(line + kept.end, line + columns, 0.0F);
  }
  const auto round_and_write = [&]<class Stored>(std::span<Stored> stored) {
    if (encoding_.rounding_step > 0) {
      const auto rounded = Round<Stored>{{stored.data()}, encoding_.rounding_step}.line(0, 0);
      for (int i = 0; i < std::ssize(stored); ++i) stored[i] = rounded(i);
    }
    output_.write(plane, rows, std::as_bytes(stored));
  };
  visit_volume_type(volume_.type, [&]<class Stored>(Stored) {
    if constexpr (std::is_same_v<Stored, float>) {
      round_and_write(values);
    } else {
      const auto stored = std::make_unique_for_overwrite<Stored[]>(values.size());
      clipped_ += store_as(values, encoding_.scale, stored.get());
      round_and_write(std::span(stored.get(), values.size()));
    }
  });
}

void Blender::commit(Range slices) {
  for_each_run(
      slices.shifted(stacking_.tiles[tile_].planes.begin),
      [&](Index plane) { return planes_[plane].tiles.back() == tile_; }, [&](Range run) { output_.commit(run); });
}

std::string Blender::checkpoint_folder() const {
  const std::string folder = output_.checkpoint_folder();
  if (folder.empty() || volume_.settings->method == MethodKind::fbp) return {};
  std::error_code ignored;  // A solve goes on without checkpoints.
  std::filesystem::create_directory(folder, ignored);
  return concat(folder, "/scan", tile_);
}

}  // namespace hst
