// Checks what a reconstruction assumes of the frames, before the work: one look at a few rows of each.
#pragma once

#include "engine/survey/look_at_sample.hpp"
#include "engine/survey/mended_scan.hpp"
#include "engine/survey/profiles.hpp"
#include "hst/settings.hpp"

namespace hst {

class FrameSurvey {
 public:
  // `reader` gives the frames of the scan. It and the observer must outlive the survey.
  FrameSurvey(const ScanInfo& scan, const Source& reader, const Settings& settings, Machine machine,
              const Observer& observer);
  FrameSurvey(const FrameSurvey&) = delete;
  FrameSurvey& operator=(const FrameSurvey&) = delete;

  const MendedScan& scan() const { return scan_; }
  // What `auto` has come to.
  Normalize normalize() const { return normalize_; }

  // Of a few rows, mostly the middle ones. Empty if nothing needed them.
  const Profiles& profiles() const { return profiles_; }

  bool passes_near_edge(double center) const;
  SampleLook look() const;

 private:
  void mend() { scan_ = MendedScan(original_, reader_, mends_); }
  bool judge_references(bool repairs);
  void judge_rows(bool repairs);
  void judge_projections(bool repairs);
  void follow_monitor(const Profiles& profiles);
  void follow_air();
  void warn_of_unsteady_beam(const Profiles& profiles) const;
  std::vector<double> sequence() const;
  std::vector<Index> telling_rows() const;
  std::vector<Index> spread_rows(Index count) const;

  const ScanInfo& original_;
  const Source& reader_;
  const Observer& observer_;
  Machine machine_;
  Probe probe_;
  Normalize normalize_;
  bool is_helix_;
  Mends mends_;
  MendedScan scan_;
  std::vector<Index> lit_rows_;  // Empty if the flats show no beam.
  Profiles profiles_;
};

}  // namespace hst
