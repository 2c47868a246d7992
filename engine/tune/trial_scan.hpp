// A coarse sinogram and slice through the sample, for the search of the beam hardening.
#pragma once

#include "engine/plan/make_job.hpp"
#include "engine/run/scan_session.hpp"
#include "engine/tune/unevenness.hpp"

namespace hst {

class TrialScan {
 public:
  // The settings have the axis. It reads the sinogram.
  TrialScan(ScanSession& session, const Settings& settings, const Findings& findings);

  // Of the line integrals. The polynomials below are of those divided by it.
  double peak() const { return peak_; }
  // At the edges of the view, as a share of the peak.
  double rim() const { return rim_; }

  const Unevenness& of_totals() const { return totals_; }
  // It takes three passes.
  Unevenness of_material() const;

 private:
  // Calls `take(plane, row, values)`, from one thread for each plane.
  using Take = std::function<void(Index plane, Index row, std::span<const float> values)>;
  void run(const Job& job, const Take& take) const;
  Job sinogram_job(std::vector<Index> projections, Range rows) const;
  Index telling_row() const;
  void look_at_sinogram();

  ScanSession& session_;
  Findings findings_;
  Settings settings_;
  std::vector<double> angles_deg_;
  Recipe rays_;  // Its chain gives each ray as it was measured.
  Index row_;
  double peak_ = 0, rim_ = 0;
  Unevenness totals_;
};

}  // namespace hst
