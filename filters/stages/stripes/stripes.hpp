// Removal of the stripes in sinograms that become rings in slices.
#pragma once

#include <memory>
#include <optional>

#include "filters/stages/stage.hpp"
#include "hst/choices.hpp"

namespace hst {

// What is empty is the method's usual value.
struct StripeTuning {
  std::optional<Index> width, wide_width;
  std::optional<double> snr, sigma;
};

struct StripeSpec {
  Stripes method = Stripes::vo;
  Shape largest;                // Of the sinograms in one call; all calls have these angles and columns.
  bool is_attenuation = false;  // Faulty gains then add to the values, where they multiply transmissions.
  Index tile_bytes = 256 * mib;
  StripeTuning tuning = {};

  // The sinograms that are worked on together.
  Shape tile() const;
  // As given, or else `usual`, within a `share`-th of the columns: a window as wide as the sample would flatten it.
  int narrow_window(Index usual, Index share) const { return window(tuning.width, usual, share); }
  int wide_window(Index usual, Index share) const { return window(tuning.wide_width, usual, share); }
  int window(std::optional<Index> given, Index usual, Index share) const;
};

class StripeRemover {
 public:
  explicit StripeRemover(const StripeSpec& spec) : spec_(spec) {}
  virtual ~StripeRemover() = default;

  // In place. Planes are whole sinograms.
  void apply(View<float> sinograms);

 protected:
  const StripeSpec& spec() const { return spec_; }

 private:
  virtual void apply_to_tile(View<float> sinograms) = 0;

  StripeSpec spec_;
};

// For all methods but `auto`, which looks across sinograms.
std::unique_ptr<StripeRemover> make_stripe_remover(Arena& arena, const StripeSpec& spec);

// Vo, Atwood and Drakopoulos, Opt. Express 26, 28396 (2018): dead columns, then large stripes, then all others.
std::unique_ptr<StripeRemover> make_vo_remover(Arena& arena, const StripeSpec& spec);

// Muench et al., Opt. Express 17, 8567 (2009): damps what hardly changes with the angle, in each wavelet level.
std::unique_ptr<StripeRemover> make_wavelet_remover(Arena& arena, const StripeSpec& spec);

// Vo's last step alone: a median across the columns, each of them sorted.
std::unique_ptr<StripeRemover> make_sort_remover(Arena& arena, const StripeSpec& spec);

// The double flat field: what is sharp in the mean over all angles is taken out of each.
std::unique_ptr<StripeRemover> make_mean_remover(Arena& arena, const StripeSpec& spec);

class StripeRemoval final : public Stage {
 public:
  static constexpr Index gpu_tile_bytes = gib;  // The fastest measured.

  StripeRemoval(Stripes method, const Axis& axis, bool is_attenuation, const StripeTuning& tuning = {})
      : method_(method), axis_(axis), is_attenuation_(is_attenuation), tuning_(tuning) {}

  StageTraits traits() const override {
    return {.name = "stripes", .domain = Domain::intensities, .in_place = true, .needs_all_projections = true};
  }
  Range rows_needed(Range out) const override;
  Step bind(const StageSizes& largest, Arena& arena) const override;

 private:
  Stripes method_;
  Axis axis_;
  bool is_attenuation_;
  StripeTuning tuning_;
};

}  // namespace hst
