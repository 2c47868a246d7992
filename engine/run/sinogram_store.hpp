// Holds cleaned sinograms between two passes.
#pragma once

#include "engine/plan/passes.hpp"
#include "engine/run/spill_space.hpp"
#include "hst/sink.hpp"

namespace hst {

// It is the sink of the first pass and the source of the second.
class SinogramStore final : public Sink, public Source {
 public:
  // For passes that have one.
  explicit SinogramStore(const Passes& passes);

  void begin(const VolumeInfo& /*volume*/) override {}
  void write(Index slice, Range rows, std::span<const std::byte> samples) override;

  const ScanInfo& info() const override { return info_; }
  void read(std::span<const Index> projections, Range rows, std::span<std::byte> out) const override;
  void read_reference(Reference kind, Index frame, Range rows, std::span<float> out) const override;

 private:
  Index offset_of(Index projection, Index row) const;

  ScanInfo info_;
  Range projections_;
  Steps rows_;
  Index row_bytes_;
  SpillSpace space_;
};

}  // namespace hst
