#include "engine/run/sinogram_store.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <system_error>

namespace hst {

SinogramStore::SinogramStore(const Passes& passes)
    : info_(passes.last.job.scan),
      projections_{passes.last.job.projections.front(), passes.last.job.projections.back() + 1},
      rows_(passes.store->pass.job.slices),
      row_bytes_(info_.columns * bytes_of<float>) {
  const Index bytes = passes.store->bytes();
  if (passes.store->in_memory) {
    memory_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
    return;
  }
  const char* folder = std::getenv("TMPDIR");
  folder_ = folder != nullptr && *folder != '\0' ? folder : "/var/tmp";  // /tmp is often memory itself.
  std::string path = folder_ + "/hst-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) fail();
  file_.reset(fdopen(descriptor, "r+"));
  if (unlink(path.c_str()) != 0 || !file_) fail();
  if ((errno = posix_fallocate(descriptor, 0, bytes)) != 0) fail();
}

void SinogramStore::fail() const {
  const std::string reason = std::generic_category().message(errno);
  throw Error(concat("cannot keep ", size_text(offset_of(projections_.size(), rows_.first)),
                     " of destriped sinograms in ", folder_, ": ", reason,
                     "; raise --memory, or set TMPDIR to a folder with room"));
}

// By projection, since the second pass reads each row several times.
Index SinogramStore::offset_of(Index projection, Index row) const {
  return (projection * rows_.count + row - rows_.first) * row_bytes_;
}

void SinogramStore::write(Index slice, Range rows, std::span<const std::byte> samples) {
  for (Index projection = rows.begin; projection < rows.end; ++projection) {
    const std::byte* from = samples.data() + (projection - rows.begin) * row_bytes_;
    const Index offset = offset_of(projection, rows_[slice]);
    if (memory_)
      std::memcpy(&memory_[offset], from, row_bytes_);
    else if (pwrite(fileno(file_.get()), from, row_bytes_, offset) != row_bytes_)
      fail();
  }
}

void SinogramStore::read(std::span<const Index> projections, Range rows, std::span<std::byte> out) const {
  const Index bytes = rows.size() * row_bytes_;
  for (Index i = 0; i < std::ssize(projections); ++i) {
    const Index offset = offset_of(projections[i] - projections_.begin, rows.begin);
    if (memory_)
      std::memcpy(&out[i * bytes], &memory_[offset], bytes);
    else if (pread(fileno(file_.get()), &out[i * bytes], bytes, offset) != bytes)
      fail();
  }
}

void SinogramStore::read_reference(Reference /*kind*/, Index /*frame*/, Range /*rows*/,
                                   std::span<float> /*out*/) const {
  throw Error("internal error: corrected sinograms have no flats or darks");
}

}  // namespace hst
