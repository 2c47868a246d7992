#include "engine/pipeline/device_decoder.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace hst {

// One copy takes the coded bytes, a flag for the device's answer, and the list of blocks. The last two are aligned.
bool DeviceDecoder::has_room_for(Index coded_bytes) const {
  return round_up(used_ + coded_bytes, 8) + 8 + (std::ssize(waiting_) + 1) * bytes_of<CodedBlock> <= bytes_;
}

void DeviceDecoder::add(std::span<const std::byte> coded, CodedBlock block) {
  if (!has_room_for(std::ssize(coded))) decode_waiting();
  is_broken_ = is_broken_ || !has_room_for(std::ssize(coded));
  if (is_broken_) return;
  block.start = narrow<std::int32_t>(used_);
  block.coded_bytes = narrow<std::int32_t>(std::ssize(coded));
  std::ranges::copy(coded, staging_ + used_);
  used_ += std::ssize(coded);
  waiting_.push_back(block);
}

void DeviceDecoder::decode_waiting() {
  if (waiting_.empty()) return;
  const ProfiledRange range(queue_, "decode");
  const Index flag = round_up(std::exchange(used_, 0), 8), list = flag + 8, count = std::ssize(waiting_);
  std::memset(staging_ + flag, 0, 8);
  std::memcpy(staging_ + list, waiting_.data(), count * bytes_of<CodedBlock>);
  queue_.copy({room_, staging_, list + count * bytes_of<CodedBlock>});
  queue_.decode_blocks({room_, reinterpret_cast<const CodedBlock*>(room_ + list), count,
                        std::ranges::max(waiting_, {}, &CodedBlock::bytes).bytes,
                        reinterpret_cast<std::int32_t*>(room_ + flag)});
  queue_.copy({staging_ + flag, room_ + flag, 8});
  queue_.wait();
  is_broken_ = is_broken_ || staging_[flag] != std::byte{0};
  waiting_.clear();
}

bool DeviceDecoder::finish() {
  decode_waiting();
  return !std::exchange(is_broken_, false);
}

}  // namespace hst
