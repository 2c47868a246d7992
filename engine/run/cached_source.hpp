// Keeps decoded rows in host memory, for scans whose blocks are expensive and far taller than a slab.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "hst/source.hpp"

namespace hst {

class CachedSource final : public Source {
 public:
  // A miss decodes `rows_kept` rows from the first one asked for. `source` must outlive it.
  CachedSource(const Source& source, Index rows_kept);
  // For reads that all lie within these rows.
  CachedSource(const Source& source, Range rows) : CachedSource(source, rows.size()) { latest_first_row_ = rows.begin; }

  // As the source's, but with rows that are cheap.
  const ScanInfo& info() const override { return info_; }
  void read(std::span<const Index> projections, Range rows, std::span<std::byte> out) const override;
  void read_reference(Reference kind, Index frame, Range rows, std::span<float> out) const override {
    source_.read_reference(kind, frame, rows, out);
  }

 private:
  struct Block {
    std::mutex mutex;
    Range rows;
    std::unique_ptr<std::byte[]> samples;
  };

  const Source& source_;
  ScanInfo info_;
  Index rows_kept_, latest_first_row_;
  mutable std::vector<Block> blocks_;
};

}  // namespace hst
