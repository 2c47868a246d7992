// A scan that is reconstructed again and again, and so moves onto the GPU if that has room to spare.
#pragma once

#include <atomic>
#include <stop_token>

#include "filters/device/backend.hpp"
#include "hst/source.hpp"

namespace hst {

class ResidentScan final : public Source {
 public:
  // Takes the memory at once, if the projections fit in half of `gpu_bytes`. The source and the device must outlive it.
  ResidentScan(const Source& source, Backend& device, Index gpu_bytes);

  Index bytes() const { return memory_.bytes(); }
  // Any thread may read meanwhile, and gets the source's frames until this is done.
  void load(int threads, const std::stop_token& stop);

  const ScanInfo& info() const override { return source_.info(); }
  void read(std::span<const Index> projections, Range rows, std::span<std::byte> out) const override {
    source_.read(projections, rows, out);
  }
  void read_reference(Reference kind, Index frame, Range rows, std::span<float> out) const override {
    source_.read_reference(kind, frame, rows, out);
  }
  bool read_coded(std::span<const Index> projections, Range rows, const AnyView& out,
                  BlockDecoder& decoder) const override {
    return source_.read_coded(projections, rows, out, decoder);
  }
  std::optional<AnyConstView> on_gpu() const override;

 private:
  const Source& source_;
  Backend& device_;
  Buffer memory_;
  std::atomic<bool> is_loaded_ = false;
};

}  // namespace hst
