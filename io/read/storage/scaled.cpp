#include "io/read/storage/scaled.hpp"

#include <cstring>
#include <utility>

#include "hst/text.hpp"

namespace hst {
namespace {

template <class Stored>
class ScaledStack : public Stack {
 public:
  ScaledStack(StackInfo info, StackPtr stored, double factor, double offset)
      : Stack(std::move(info)), stored_(std::move(stored)), factor_(factor), offset_(offset) {}

  // Each row grows in its place, from its end.
  void read(const Selection& selection, const Target& target, Scratch& scratch) const override {
    stored_->read(selection, target, scratch);
    for_each_row(selection, target, [&](std::byte* row) {
      for (Index column = selection.columns.size() - 1; column >= 0; --column) {
        Stored sample{};
        std::memcpy(&sample, row + column * bytes_of<Stored>, sizeof sample);
        const auto value = static_cast<float>(sample * factor_ + offset_);
        std::memcpy(row + column * bytes_of<float>, &value, sizeof value);
      }
    });
  }

 private:
  StackPtr stored_;
  double factor_, offset_;
};

}  // namespace

StackPtr scaled(StackPtr stored, double factor, double offset) {
  StackInfo info = stored->info();
  const SampleType type = std::exchange(info.type, SampleType::float32);
  info.storage += concat(", as scaled ", name_of(type));
  if (type == SampleType::uint8) return std::make_shared<ScaledStack<std::uint8_t>>(info, stored, factor, offset);
  if (type == SampleType::uint16) return std::make_shared<ScaledStack<std::uint16_t>>(info, stored, factor, offset);
  return stored;
}

}  // namespace hst
