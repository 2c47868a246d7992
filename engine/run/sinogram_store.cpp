#include "engine/run/sinogram_store.hpp"

namespace hst {

SinogramStore::SinogramStore(const Passes& passes)
    : info_(passes.last.job.scan),
      projections_{passes.last.job.projections.front(), passes.last.job.projections.back() + 1},
      rows_(passes.store->pass.job.slices),
      row_bytes_(info_.columns * bytes_of<float>),
      space_(passes.store->bytes(), passes.store->in_memory, "destriped sinograms") {}

// By projection, since the second pass reads each row several times.
Index SinogramStore::offset_of(Index projection, Index row) const {
  return (projection * rows_.count + row - rows_.first) * row_bytes_;
}

void SinogramStore::write(Index slice, Range rows, std::span<const std::byte> samples) {
  for (Index projection = rows.begin; projection < rows.end; ++projection)
    space_.write(offset_of(projection, rows_[slice]),
                 samples.subspan((projection - rows.begin) * row_bytes_, row_bytes_));
}

void SinogramStore::read(std::span<const Index> projections, Range rows, std::span<std::byte> out) const {
  const Index bytes = rows.size() * row_bytes_;
  for (Index i = 0; i < std::ssize(projections); ++i)
    space_.read(offset_of(projections[i] - projections_.begin, rows.begin), out.subspan(i * bytes, bytes));
}

void SinogramStore::read_reference(Reference /*kind*/, Index /*frame*/, Range /*rows*/,
                                   std::span<float> /*out*/) const {
  throw Error("internal error: corrected sinograms have no flats or darks");
}

}  // namespace hst
