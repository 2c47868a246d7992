#pragma once

namespace hst {

// How far a projection's content lies from where a still stage would put it, towards higher columns and rows.
struct Shift {
  double column = 0, row = 0;

  bool operator==(const Shift&) const = default;
};

}  // namespace hst
