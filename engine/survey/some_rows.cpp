#include "engine/survey/some_rows.hpp"

#include <algorithm>
#include <memory>

namespace hst {

SomeRows::SomeRows(const Source& source, std::vector<Index> rows)
    : source_(source), rows_(std::move(rows)), info_(source.info()) {
  const ScanInfo& whole = source.info();
  info_.rows = info_.block_rows = std::ssize(rows_);
  const Index span = std::min(whole.block_rows, rows_.back() - rows_.front() + 1);
  info_.bytes_per_reader +=
      span * whole.columns * std::max(whole.block_projections * sample_bytes(whole.type), bytes_of<float>);
  info_.bad_pixels.clear();
  for (const Index pixel : whole.bad_pixels)
    if (const auto row = std::ranges::lower_bound(rows_, pixel / whole.columns);
        row != rows_.end() && *row == pixel / whole.columns)
      info_.bad_pixels.push_back((row - rows_.begin()) * whole.columns + pixel % whole.columns);
}

// Rows that are adjacent or in one block are read together.
template <class T, class Read>
void SomeRows::gather(Range rows, Index frames, std::span<T> out, const Read& read) const {
  if (rows_[rows.end - 1] - rows_[rows.begin] < rows.size())
    return read(Range{0, rows.size()}.shifted(rows_[rows.begin]), out);
  const Index block = source_.info().block_rows, row_size = std::ssize(out) / (frames * rows.size());
  for (Range some{0, rows.begin}; some.end < rows.end;) {
    some = {some.end, some.end + 1};
    while (some.end < rows.end && rows_[some.end] / block == rows_[some.begin] / block) ++some.end;
    const Range span{rows_[some.begin], rows_[some.end - 1] + 1};
    const auto size = static_cast<std::size_t>(frames * span.size() * row_size);
    const auto all = std::make_unique_for_overwrite<T[]>(size);
    read(span, std::span(all.get(), size));
    for (Index frame = 0; frame < frames; ++frame)
      for (Index i = some.begin; i < some.end; ++i)
        std::copy_n(&all[(frame * span.size() + rows_[i] - span.begin) * row_size], row_size,
                    &out[(frame * rows.size() + i - rows.begin) * row_size]);
  }
}

void SomeRows::read(std::span<const Index> projections, Range rows, std::span<std::byte> out) const {
  const Index bytes = std::ssize(projections) * rows.size() * info_.columns * sample_bytes(info_.type);
  gather(rows, std::ssize(projections), out.first(bytes),
         [&](Range span, std::span<std::byte> to) { source_.read(projections, span, to); });
}

void SomeRows::read_reference(Reference kind, Index frame, Range rows, std::span<float> out) const {
  gather(rows, 1, out, [&](Range span, std::span<float> to) { source_.read_reference(kind, frame, span, to); });
}

}  // namespace hst
