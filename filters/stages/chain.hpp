// The stages that projections pass, in order. Whole scans, the searches and live reconstruction run the same one.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "filters/stages/stage.hpp"
#include "hst/choices.hpp"

namespace hst {

// For each stage the rows that it reads, and then those that the last one gives.
using ChainRows = std::vector<Range>;

// It starts with the flat correction, and takes the logarithm where the first stage needs line integrals.
class Chain {
 public:
  Chain(const Detector& raw, InputKind input, bool repairs = false)
      : input_(input), repairs_(repairs), detectors_{raw} {}

  // The domains must not go back.
  void add(std::shared_ptr<const Stage> stage);
  void reach_line_integrals();
  // A stage of raw pixels that only the search runs, in place of a later one.
  void add_for_search(std::shared_ptr<const Stage> stage) { search_stages_.push_back(std::move(stage)); }

  InputKind input() const { return input_; }
  // Whether the correction fills bad pixels and floors counts.
  bool repairs() const { return repairs_; }
  const std::vector<std::shared_ptr<const Stage>>& stages() const { return stages_; }
  // In the order of ChainRows.
  const std::vector<Detector>& detectors() const { return detectors_; }
  const Detector& output() const { return detectors_.back(); }

  ChainRows rows_behind(Range out) const;
  // The place in ChainRows from which a row is as high as a slice.
  Index first_binned() const;
  const Detector& binned() const { return detectors_[first_binned()]; }

  // The correction then takes it on the way, which saves a pass over the batch.
  bool starts_with_logarithm() const;
  bool needs_all_projections() const { return whole_sinogram_stages() > 0; }

  // The stages up to the last that needs all projections, and the rest, which reads what those gave.
  std::pair<Chain, Chain> split() const;
  // The stages that serve the search for the axis, then this binning and the logarithm.
  Chain for_search(Index bin) const;

  // Such as "correction, zingers, logarithm".
  std::string text() const;

 private:
  void append(std::shared_ptr<const Stage> stage);
  Domain domain() const { return stages_.empty() ? Domain::raw_pixels : stages_.back()->traits().domain; }
  bool holds_line_integrals() const { return input_ == InputKind::attenuation || domain() == Domain::line_integrals; }
  Index whole_sinogram_stages() const;

  InputKind input_;
  bool repairs_;
  std::vector<std::shared_ptr<const Stage>> stages_, search_stages_;
  std::vector<Detector> detectors_;
};

}  // namespace hst
