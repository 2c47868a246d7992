// One reading thread's way for coded blocks onto a GPU, which decodes them into their places.
#pragma once

#include <vector>

#include "filters/codec/coded_block.hpp"
#include "filters/device/backend.hpp"

namespace hst {

class DeviceDecoder final : public BlockDecoder {
 public:
  // Enough for any block, however badly it has shrunk.
  static constexpr Index least_bytes = 2 * largest_device_block;

  // `staging` and, on the device, `room` have `bytes` each.
  DeviceDecoder(Backend& queue, std::byte* staging, std::byte* room, Index bytes)
      : queue_(queue), staging_(staging), room_(room), bytes_(bytes) {}

  void add(std::span<const std::byte> coded, CodedBlock block) override;
  // Waits for the blocks added since the last call, and says whether all were decoded.
  bool finish();

 private:
  bool has_room_for(Index coded_bytes) const;
  void decode_waiting();

  Backend& queue_;
  std::byte *staging_, *room_;
  Index bytes_, used_ = 0;
  std::vector<CodedBlock> waiting_;
  bool is_broken_ = false;
};

}  // namespace hst
