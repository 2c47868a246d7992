// One round of projection matching: reconstruct, project again, and see how far each view lies from its likeness.
#pragma once

#include "filters/project/pair.hpp"
#include "filters/stages/ramp.hpp"
#include "filters/stages/shifting.hpp"
#include "hst/statistics.hpp"

namespace hst {

struct MatchSpec {
  Detector detector;  // Without roll or pitch.
  std::vector<double> angles_deg;
  Index depth = 0;  // Of the volume, unless the beam is level.
  bool joins_half_turns = false;
  bool is_whole = false;     // The sample stays between the view's sides,
  bool is_positive = false;  // and so the slices show it above 0.
  bool moves_rows = true;    // Else nothing shows a vertical shift.
  Shift reach;               // The largest shifts expected. So much of the edges is not trusted.
};

struct MatchRound {
  std::vector<Shift> steps;  // To add to the shifts.
  double misfit = 0;
};

class ProjectionMatch {
 public:
  ProjectionMatch(Arena& arena, const MatchSpec& spec);

  // `views` is [projection][row][column], on the device. It waits for the result.
  MatchRound run(View<const float> views, std::span<const Shift> shifts, const std::stop_token& stop = {}) const;

 private:
  View<float> moved_back(View<const float> views, std::span<const Shift> shifts) const;
  View<float> filtered(View<const float> views, int added_left, const Allocation<float>& room) const;
  MatchRound steps_from(View<const float> model, View<const float> filtered_model, View<const float> data) const;

  Backend* backend_;
  MatchSpec spec_;
  Detector wide_;  // With as many columns on both sides of the axis, unless it sees all the sample at once.
  int added_left_;
  ProjectorPair pair_;
  RampFilter ramp_;
  Allocation<float> arrays_[3], volume_, sums_;
  Allocation<const float> weights_, window_;
  Allocation<const std::int32_t> in_order_;
  Allocation<ShiftTaps> taps_;
  Allocation<Statistics> totals_;
};

}  // namespace hst
