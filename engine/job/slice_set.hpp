// The slices that a run, a rank or a device is to make.
#pragma once

#include <functional>
#include <vector>

#include "hst/index.hpp"

namespace hst {

class SliceSet {
 public:
  SliceSet() = default;
  explicit SliceSet(Range slices) { add(slices); }
  explicit SliceSet(const std::vector<Range>& runs) {
    for (const Range run : runs) add(run);
  }
  static SliceSet where(Range slices, const std::function<bool(Index slice)>& is_wanted) {
    SliceSet set;
    for (Index slice = slices.begin; slice < slices.end; ++slice)
      if (is_wanted(slice)) set.add({slice, slice + 1});
    return set;
  }

  // They must not begin before those added so far.
  void add(Range slices) {
    if (slices.empty()) return;
    if (runs_.empty() || runs_.back().end < slices.begin) runs_.push_back(slices);
    if (runs_.back().end < slices.end) runs_.back().end = slices.end;
  }

  // Ascending, with gaps between them.
  const std::vector<Range>& runs() const { return runs_; }
  Index count() const {
    Index slices = 0;
    for (const Range run : runs_) slices += run.size();
    return slices;
  }
  SliceSet within(Range bounds) const {
    SliceSet set;
    for (const Range run : runs_) set.add(run.within(bounds));
    return set;
  }

 private:
  std::vector<Range> runs_;
};

}  // namespace hst
