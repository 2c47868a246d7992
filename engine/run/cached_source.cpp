#include "engine/run/cached_source.hpp"

#include <algorithm>

#include "filters/base/ranges.hpp"

namespace hst {

CachedSource::CachedSource(const Source& source, Index rows_kept)
    : source_(source),
      info_(source.info()),
      rows_kept_(std::min(rows_kept, info_.rows)),
      latest_first_row_(info_.rows - rows_kept_),
      blocks_(ceil_div(info_.projections, info_.block_projections)) {
  info_.block_rows = 1;
}

void CachedSource::read(std::span<const Index> projections, Range rows, std::span<std::byte> out) const {
  if (rows.size() > rows_kept_) return source_.read(projections, rows, out);
  const Index row_bytes = info_.columns * sample_bytes(info_.type);
  std::byte* to = out.data();
  for (const Index projection : projections) {
    const Index number = projection / info_.block_projections;
    const Range members = Range{0, info_.projections}.piece(number, info_.block_projections);
    Block& block = blocks_[number];
    const std::lock_guard lock(block.mutex);
    if (!block.rows.contains(rows)) {
      const Index bytes = members.size() * rows_kept_ * row_bytes;
      if (!block.samples) block.samples = std::make_unique_for_overwrite<std::byte[]>(bytes);
      const std::vector<Index> numbers = positions_in(members);
      const Range kept = Range{0, rows_kept_}.shifted(std::clamp(latest_first_row_, rows.end - rows_kept_, rows.begin));
      block.rows = {};  // In case the read fails.
      source_.read(numbers, kept, {block.samples.get(), static_cast<std::size_t>(bytes)});
      block.rows = kept;
    }
    const Index first_row = (projection - members.begin) * rows_kept_ + rows.begin - block.rows.begin;
    to = std::copy_n(block.samples.get() + first_row * row_bytes, rows.size() * row_bytes, to);
  }
}

}  // namespace hst
