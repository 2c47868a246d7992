// A scan that is still being written: how far it has come, and when it is whole.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "hst/observer.hpp"
#include "hst/report.hpp"
#include "io/hdf5/node.hpp"

namespace hst {

struct FollowOptions {
  bool is_on = false;
  double timeout_s = 30;
  std::optional<Index> projections;  // For a scan that does not say how many it will have.
};

// While it lives, this process opens HDF5 files that are being written in SWMR mode. HDF5 shows what is new in a file
// only if it is not open already, so close the scan before each look().
class ScanFollower {
 public:
  enum class State { growing, whole, stopped };

  ScanFollower(std::string name, Settings settings, const FollowOptions& options);

  // Whether look() may find more. It opens nothing.
  bool has_news() const;
  // Whether any file has changed since the last look().
  bool has_changed() const { return stamp() != stamp_; }
  void look();
  State state() const;

  Index projections() const { return projections_; }
  // 0 if that is not known.
  Index expected() const { return options_.projections.value_or(stated_); }
  // With which the projections so far can be reconstructed.
  Settings for_now(Settings settings) const;
  // Once it has stopped growing: those to open it with. It tells of a writer that has stopped, and refuses a scan that
  // is shorter than the options say.
  Settings for_good(Settings settings, const Observer& observer) const;

 private:
  using Clock = std::chrono::steady_clock;
  std::string stamp() const;
  double quiet_seconds() const;

  h5::WritersWelcome writers_;
  std::string name_;
  Settings settings_;
  FollowOptions options_;
  std::optional<Interval> spread_angles_;  // They fit any number of projections.

  std::vector<std::string> watched_;
  std::string stamp_;
  Clock::time_point looked_, changed_;
  double age_at_start_s_ = 0;
  bool has_grown_ = false, is_sound_ = false, had_writer_ = false, has_writer_ = false;
  Index projections_ = 0, stated_ = 0, first_stated_ = 0, first_lacking_ = 0;
  double span_deg_ = 0;
};

// Waits until the scan is whole or its writer has stopped, and gives what `run` gives for the settings to open it with.
// If that fails because the writer went on after all, it waits and runs again.
Report follow_and_run(const std::string& name, const Settings& settings, const FollowOptions& options,
                      const Observer& observer, const std::function<Report(const Settings&)>& run);

}  // namespace hst
