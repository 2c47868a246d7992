// A few rows of a scan, as a detector of their own.
#pragma once

#include "hst/source.hpp"

namespace hst {

class SomeRows final : public Source {
 public:
  // The rows ascend. `source` must outlive it.
  SomeRows(const Source& source, std::vector<Index> rows);

  const ScanInfo& info() const override { return info_; }
  void read(std::span<const Index> projections, Range rows, std::span<std::byte> out) const override;
  void read_reference(Reference kind, Index frame, Range rows, std::span<float> out) const override;

 private:
  template <class T, class Read>
  void gather(Range rows, Index frames, std::span<T> out, const Read& read) const;

  const Source& source_;
  std::vector<Index> rows_;
  ScanInfo info_;
};

}  // namespace hst
