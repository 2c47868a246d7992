// The cleaned projections of a whole scan on the device, binned, for projection matching at ever finer levels.
#pragma once

#include "engine/plan/make_job.hpp"
#include "engine/run/scan_session.hpp"
#include "filters/motion/neighbour_chain.hpp"
#include "filters/motion/projection_match.hpp"

namespace hst {

// One size of the views.
struct PyramidLevel {
  Index block_rows = 1, block_columns = 1;  // In the finest level's pixels.
  Shift pixel;                              // In raw ones.
};

// Which levels there are. It asks no device.
struct PyramidPlan {
  // The finest level has at most `most_columns`, or fewer if the budget demands it.
  // If none fits, it throws a Shortage.
  PyramidPlan(const Job& volume, const Settings& settings, const Findings& findings, Index most_columns,
              const Kept& kept);

  Shape shape_at(const PyramidLevel& level) const;
  // For an axis at this raw column.
  MatchSpec spec_at(const PyramidLevel& level, double center) const;

  Settings settings;  // With the binning of the finest level.
  Job job;            // It gives that level's rows.
  std::vector<double> angles_deg;
  std::vector<PyramidLevel> levels;  // From the coarsest.
  bool only_grazes = false;          // So little of the sample passes the sides that it counts as whole.
  bool is_cut_short = false;         // By the budget.
  Footprint held;

 private:
  Footprint count(const Kept& kept);

  bool center_is_given_;
  std::optional<SampleLook> look_;
};

class ViewPyramid {
 public:
  ViewPyramid(ScanSession& session, const PyramidPlan& plan);

  // They last as long as the arena.
  View<const float> views_at(const PyramidLevel& level, Arena& arena) const;
  // Of the finest level, on the host.
  std::vector<float> block_means(Index rows, Index columns, Arena& arena) const;

 private:
  const PyramidPlan& plan_;
  ScanSession::Hold held_;
  Arena arena_;
  View<float> finest_;
};

}  // namespace hst
