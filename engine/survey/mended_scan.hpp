// A scan without its bad frames and dead rows. Jobs and searches see only this.
#pragma once

#include "hst/settings.hpp"
#include "hst/source.hpp"

namespace hst {

// Pixels of a row that are made from the rows above and below. At the detector's edge those are the same.
struct RowPatch {
  Index row = 0;
  Range columns;
  Index above = 0, below = 0;
};

struct Mends {
  std::vector<Index> lost_projections, lost_flats, lost_darks;  // Ascending.
  std::vector<RowPatch> patches;                                // By row.
  bool lists_bad_pixels = true;                                 // Else those that the scan lists are forgotten.
};

// Those that --projections and --exclude leave out, ascending. A choice that the scan cannot meet is a UsageError.
std::vector<Index> projections_left_out(const ScanInfo& scan, const Settings& settings);
// The scan without them, as far as a plan needs it.
ScanInfo chosen_part(ScanInfo scan, const Settings& settings);

class MendedScan final : public Source {
 public:
  // `reader`, which must outlive it, gives the frames of the scan. It has no monitor, until one is trusted.
  MendedScan(const ScanInfo& scan, const Source& reader, Mends mends = {});

  // With a reading for each frame that is left.
  void trust(ScanInfo::Monitor monitor) { info_.monitor = std::move(monitor); }
  // The readings of the frames that are left.
  const ScanInfo::Monitor& stated_monitor() const { return stated_monitor_; }
  // Of each projection, in the scan.
  const std::vector<Index>& numbers() const { return projections_; }

  const ScanInfo& info() const override { return info_; }
  void read(std::span<const Index> projections, Range rows, std::span<std::byte> out) const override;
  void read_reference(Reference kind, Index frame, Range rows, std::span<float> out) const override;
  std::optional<AnyConstView> on_gpu() const override;
  bool read_coded(std::span<const Index> projections, Range rows, const AnyView& out,
                  BlockDecoder& decoder) const override;

 private:
  std::vector<Index> numbers_of(std::span<const Index> projections) const;
  template <class Sample, class ReadRow>
  void patch(View<Sample> frames, Range rows, const ReadRow& read_row) const;

  const Source* reader_;
  ScanInfo info_;
  ScanInfo::Monitor stated_monitor_;
  std::vector<Index> projections_, flats_, darks_;  // Those left.
  std::vector<RowPatch> patches_;
};

}  // namespace hst
