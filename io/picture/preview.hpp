// Pictures of a reconstruction.
#pragma once

#include <string>
#include <vector>

#include "hst/observer.hpp"
#include "hst/report.hpp"
#include "io/picture/canvas.hpp"
#include "io/picture/thumbnail.hpp"
#include "io/write/publish/open_output.hpp"

namespace hst {

// Passes a volume on to the output, and keeps its three middle planes on the way: reading a plane across the rows
// back would touch every page of the files.
class PreviewSink : public Sink, private DeliverySink {
 public:
  explicit PreviewSink(Output& output) : output_(output) {}

  void begin(const VolumeInfo& volume) override;
  bool has(Range slices) const override { return output_.has(slices); }
  void write(Index slice, Range rows, std::span<const std::byte> samples) override;
  void commit(Range slices) override { output_.commit(slices); }
  void finish() override { output_.finish(); }
  std::string checkpoint_folder() const override { return output_.checkpoint_folder(); }
  DeliverySink* delivery_sink() override { return this; }

  // After finish(): the three planes, or the sheet of a sweep or a series.
  Canvas draw(const std::string& title, const Report& report, const Observer& observer = {});

 private:
  Delivery delivery() const override { return output_.delivery(); }
  void write_coarse(Index level, Index slice, Range rows, std::span<const std::byte> samples) override {
    output_.write_coarse(level, slice, rows, samples);
  }
  void write_blocks(Index level, Index slice, Index first_block, Streams streams) override;

  bool draws_sheet() const { return !volume_.sweep.empty() || volume_.series; }
  void keep(Index slice, Index row, std::span<const std::byte> samples);
  bool needs(Index slice, Index row) const;
  void read_back(Index slice, Range rows);
  void read_the_rest(const Observer& observer);
  Canvas draw_planes(const std::string& title, const Report& report) const;

  Output& output_;
  VolumeInfo volume_;
  Shape middle_;
  Index block_ = 1;  // Voxels along each side of a pixel.
  Index slice_step_ = 1;
  Thumbnail at_slice_, at_row_, at_column_;
  std::vector<char> was_seen_;  // For each slice; threads set different ones.
};

}  // namespace hst
