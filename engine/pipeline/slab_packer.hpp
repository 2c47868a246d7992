// Turns a finished slab into what its output takes, on the device.
#pragma once

#include "engine/job/plan.hpp"

namespace hst {

class SlabPacker {
 public:
  SlabPacker(Arena& arena, const Delivery& delivery, const Shape& largest, SampleType type);

  // Where the slab is to be made, in its type.
  std::byte* samples_for(std::byte* slot) const { return unpacked_ != nullptr ? unpacked_ : slot; }
  // Fills the slot as SlabLayout says.
  void pack(Range slices, std::byte* slot) const;

 private:
  Backend* backend_;
  Delivery delivery_;
  Shape shape_;
  SampleType type_;
  std::byte* unpacked_ = nullptr;
  Allocation<std::byte> scratch_;
};

}  // namespace hst
