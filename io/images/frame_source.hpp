// A stack of images as the projections of a scan, so that it can take the engine's pipeline.
#pragma once

#include "hst/source.hpp"
#include "io/read/scan/frames.hpp"

namespace hst {

class FrameSource final : public Source {
 public:
  explicit FrameSource(const Frames& frames) : frames_(frames) {
    const FramesInfo& stack = frames.info();
    info_ = {stack.name, stack.shape.planes, stack.shape.rows, stack.shape.columns, stack.type};
    info_.block_projections = stack.block_frames;
    info_.block_rows = stack.block_rows;
    info_.bytes_per_reader = stack.bytes_per_reader;
  }

  const ScanInfo& info() const override { return info_; }
  void read(std::span<const Index> projections, Range rows, std::span<std::byte> out) const override {
    frames_.read(projections, rows, out);
  }
  void read_reference(Reference /*kind*/, Index /*frame*/, Range /*rows*/, std::span<float> /*out*/) const override {
    throw Error("internal error: a stack of images has no flats or darks");
  }

 private:
  const Frames& frames_;
  ScanInfo info_;
};

}  // namespace hst
