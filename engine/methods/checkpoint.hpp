// An unfinished solve in a file, so that a run that is killed loses little.
#pragma once

#include <string>

#include "filters/base/stopwatch.hpp"
#include "filters/solve/solver.hpp"

namespace hst {

// The file has a line of text with the version and the state, and then the arrays as they are in memory.
class Checkpoint {
 public:
  static constexpr Index buffer_bytes = 256 * kib;

  // Without a folder it does nothing. The folder must hold no solve of another job, and keep `spare_bytes` free.
  Checkpoint(const std::string& folder, Range rows, Solver& solver, Index spare_bytes);

  // False if there is none of these rows, or it is not whole. The solver is then as it was.
  bool restore();
  // So seldom that it takes about a twentieth of the time. A disk that cannot take it only costs the checkpoint.
  void save_if_due();
  void remove() const;

 private:
  std::string heading() const;
  bool write(const std::string& path) const;
  // Calls `pass(device memory, bytes)` for each piece, until one gives false.
  template <class Pass>
  bool for_each_piece(const Pass& pass) const;

  std::string path_;
  Solver& solver_;
  Index bytes_ = 0, spare_bytes_;
  Stopwatch watch_;
  double waited_ = 0, seconds_to_save_;
};

}  // namespace hst
