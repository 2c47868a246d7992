// The caller's arrays as a Source and a Sink.
#pragma once

#include <mutex>

#include "engine/api/engine_state.hpp"
#include "hst/hst.hpp"

namespace hst {

// Checks all but where the arrays lie.
ScanInfo describe(const Scan& scan);

// Copies for many threads at once.
class SharedCopier {
 public:
  explicit SharedCopier(Backend& backend) : queue_(backend.another_queue()) {}
  // `memory` is that of the side which may be on the GPU.
  void copy(const AnyView& to, const AnyConstView& from, Memory memory) const;

 private:
  std::unique_ptr<Backend> queue_;
  mutable std::mutex mutex_;
};

class ArraySource final : public Source {
 public:
  ArraySource(EngineState& state, const Scan& scan);

  const ScanInfo& info() const override { return info_; }
  void read(std::span<const Index> projections, Range rows, std::span<std::byte> out) const override;
  void read_reference(Reference kind, Index frame, Range rows, std::span<float> out) const override;
  std::optional<AnyConstView> on_gpu() const override;

 private:
  ScanInfo info_;
  Scan scan_;  // With flats and darks on the host, where they are averaged.
  Memory memory_;
  SharedCopier copier_;
  std::vector<Buffer> references_;
};

class ArraySink final : public Sink {
 public:
  using VolumeFor = std::function<AnyView(const VolumeInfo&)>;
  ArraySink(EngineState& state, const Scan& scan, const VolumeFor& volume_for);

  void begin(const VolumeInfo& volume) override;
  void write(Index slice, Range rows, std::span<const std::byte> samples) override;
  std::optional<AnyView> on_gpu() const override;

 private:
  EngineState& state_;
  const Scan& scan_;
  const VolumeFor& volume_for_;
  AnyView volume_;
  Memory memory_ = Memory::host;
  SharedCopier copier_;
};

// For the interfaces whose arrays carry their type at run time.
inline View<float> floats_of(std::string_view name, const AnyView& array) {
  if (array.type != SampleType::float32)
    throw UsageError(concat(name, ": the type must be float32, not ", name_of(array.type)));
  return array.as<float>();
}

}  // namespace hst
