// An output that several processes write. One opens it as usual; the others are its guests.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "io/write/formats/format.hpp"
#include "io/write/publish/open_output.hpp"

namespace hst {

// Gives each writer the missing slices of neighbouring whole blocks, as evenly as those allow. The first gets some if
// there are any.
std::vector<std::vector<Range>> deal_slices(const std::vector<Range>& blocks,
                                            const std::function<bool(Index slice)>& is_missing, Index writers);

// Writes its share into the work folder of another process.
class GuestOutput final : public Sink, private DeliverySink {
 public:
  GuestOutput(OutputRequest request, Invitation invitation);

  // Refuses a volume that differs from the invitation's, and a folder that is not the one it names.
  void begin(const VolumeInfo& volume) override;
  void write(Index slice, Range rows, std::span<const std::byte> samples) override;
  void commit(Range slices) override;
  DeliverySink* delivery_sink() override { return this; }

  // Waits until the slices committed since the last call are on the disk, and gives them.
  std::vector<Range> sync();

 private:
  Delivery delivery() const override { return store_->delivery(); }
  // The files of coarse planes hold those of several writers, so they are left to the host of the output.
  void write_coarse(Index /*level*/, Index /*slice*/, Range /*rows*/, std::span<const std::byte> /*samples*/) override {
  }
  void write_blocks(Index level, Index slice, Index first_block, Streams streams) override {
    if (level == 0) store_->write_blocks(level, slice, first_block, streams);
  }

  OutputRequest request_;
  Invitation invitation_;
  std::unique_ptr<Store> store_;
  std::mutex mutex_;
  std::vector<Range> committed_;
};

}  // namespace hst
