// Removal of the stripes in sinograms that become rings in slices.
#pragma once

#include <memory>

#include "filters/device/backend.hpp"
#include "hst/choices.hpp"

namespace hst {

struct StripeSpec {
  Stripes method = Stripes::vo;
  Shape largest;                // Of the sinograms in one call; all calls have these angles and columns.
  bool is_attenuation = false;  // Faulty gains then add to the values, where they multiply transmissions.
  Index tile_bytes = 256 * mib;

  // The sinograms that are worked on together.
  Shape tile() const;
  Index device_bytes() const;
};

class StripeRemover {
 public:
  explicit StripeRemover(const StripeSpec& spec) : spec_(spec) {}
  virtual ~StripeRemover() = default;

  // In place. Planes are whole sinograms.
  void apply(View<float> sinograms);

 private:
  virtual void apply_to_tile(View<float> sinograms) = 0;

  StripeSpec spec_;
};

std::unique_ptr<StripeRemover> make_stripe_remover(Backend& backend, const StripeSpec& spec);

// Vo, Atwood and Drakopoulos, Opt. Express 26, 28396 (2018): dead columns, then large stripes, then all others.
std::unique_ptr<StripeRemover> make_vo_remover(Backend& backend, const StripeSpec& spec);
Index vo_bytes(const Shape& tile);

// Muench et al., Opt. Express 17, 8567 (2009): damps what hardly changes with the angle, in four wavelet levels.
std::unique_ptr<StripeRemover> make_wavelet_remover(Backend& backend, const StripeSpec& spec);
Index wavelet_bytes(const Shape& tile);

}  // namespace hst
