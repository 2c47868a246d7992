// The flats and darks pushed so far, as a source of their two means.
#pragma once

#include <algorithm>
#include <array>

#include "engine/devices/caller_arrays.hpp"
#include "engine/references/odd_frames.hpp"
#include "hst/source.hpp"

namespace hst {

class LiveSeries final : public Source {
 public:
  explicit LiveSeries(ScanInfo detector) : info_(std::move(detector)), frame_(info_.rows * info_.columns) {
    info_.flats.clear();
  }

  // One frame, in host memory.
  void add(Reference kind, const AnyConstView& frame) {
    Sum& sum = sums_[static_cast<int>(kind)];
    if (!sum.open) sum = {std::vector<double>(frame_.size()), 0, true};
    to_floats(frame, frame_.data());
    std::transform(sum.values.begin(), sum.values.end(), frame_.begin(), sum.values.begin(), std::plus<>());
    ++sum.frames;
    if (sum.frames <= most_sketches) {
      Sketch& sketch = sum.sketches.emplace_back();
      for (const Index row : sketched_rows(info_.rows))
        add_to_sketch(sketch, std::span(frame_).subspan(row * info_.columns, info_.columns));
    }
    if (kind == Reference::flat) info_.flats = {{1}};
    if (kind == Reference::dark) info_.darks = 1;
  }
  // Whether frames were added since close().
  bool is_open() const { return sums_[0].open || sums_[1].open; }
  void close() { sums_[0].open = sums_[1].open = false; }

  // Of the frames that are unlike the others. Only sums are kept, so they cannot be left out.
  std::vector<std::string> doubts() const {
    const std::vector<Sketch>&flats = sums_[0].sketches, &darks = sums_[1].sketches;
    if (flats.empty()) return {};
    return find_odd_references({{std::ssize(flats)}}, flats, darks).findings(sums_[0].frames, sums_[1].frames);
  }

  const ScanInfo& info() const override { return info_; }
  void read(std::span<const Index>, Range, std::span<std::byte>) const override {
    throw Error("internal error: flats and darks hold no projections");
  }
  void read_reference(Reference kind, Index /*frame*/, Range rows, std::span<float> out) const override {
    const Sum& sum = sums_[static_cast<int>(kind)];
    const auto first = sum.values.begin() + rows.begin * info_.columns;
    std::transform(first, first + std::ssize(out), out.begin(),
                   [&](double total) { return static_cast<float>(total / static_cast<double>(sum.frames)); });
  }

 private:
  static constexpr Index most_sketches = 256;

  struct Sum {
    std::vector<double> values;
    Index frames = 0;
    bool open = false;
    std::vector<Sketch> sketches;
  };

  ScanInfo info_;
  std::vector<float> frame_;
  std::array<Sum, 2> sums_;
};

}  // namespace hst
