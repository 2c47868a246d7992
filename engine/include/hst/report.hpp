#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hst/sink.hpp"

namespace hst {

// What a finished reconstruction did.
struct Report {
  std::string device;       // "cpu", "cuda:0" or "cuda:0,1"
  std::string device_name;  // The model of the first.
  Index ranks = 1;          // Processes that shared the work; the devices are those of the first.
  Projector projector = Projector::exact;
  double center = 0, tilt_deg = 0, roll_deg = 0;  // As given or found. The centre is a raw column.
  VolumeInfo volume;
  std::vector<std::string> warnings;
  // By stage, ending with "total". Stages overlap, so they can add up to more.
  std::vector<std::pair<std::string, double>> seconds;

  // After a sweep: a score for each value, and the value with the best one.
  std::vector<double> scores;
  std::optional<double> best;

  // After a solve: |Ax - b| / |b| of the start and of each iteration, over the slices that this run made.
  std::vector<double> residuals;
  std::optional<double> strength;  // Of total variation.

  std::optional<double> source_distance_m;  // Of a cone.
  double pitch = 0;                         // Of a helix, in raw rows a turn.
  bool reversed = false;                    // Whether the angles were negated.

  std::vector<Shift> shifts;  // Those that were undone, for each projection of the scan as it is stored; or none.
};

}  // namespace hst
