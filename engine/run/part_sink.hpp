// Some planes of a sink, as a volume of their own.
#pragma once

#include "engine/job/delivery.hpp"
#include "hst/text.hpp"

namespace hst {

// Whoever owns the whole begins and finishes it.
class PartSink final : public Sink, private DeliverySink {
 public:
  PartSink(Sink& whole, Range planes) : whole_(whole), planes_(planes) {}

  void begin(const VolumeInfo& /*volume*/) override {}
  void write(Index slice, Range rows, std::span<const std::byte> samples) override {
    whole_.write(planes_.begin + slice, rows, samples);
  }
  void commit(Range slices) override { whole_.commit(slices.shifted(planes_.begin)); }
  std::optional<AnyView> on_gpu() const override {
    const std::optional<AnyView> all = whole_.on_gpu();
    return all ? std::optional(all->planes(planes_)) : std::nullopt;
  }
  std::string checkpoint_folder() const override {
    const std::string folder = whole_.checkpoint_folder();
    return folder.empty() ? folder : concat(folder, '/', planes_.begin);
  }
  DeliverySink* delivery_sink() override { return whole_.delivery_sink() != nullptr ? this : nullptr; }

 private:
  Delivery delivery() const override { return whole_.delivery_sink()->delivery(); }
  void write_coarse(Index level, Index slice, Range rows, std::span<const std::byte> samples) override {
    whole_.delivery_sink()->write_coarse(level, planes_.begin + slice, rows, samples);
  }
  void write_blocks(Index level, Index slice, Index first_block, Streams streams) override {
    whole_.delivery_sink()->write_blocks(level, planes_.begin + slice, first_block, streams);
  }

  Sink& whole_;
  Range planes_;
};

}  // namespace hst
