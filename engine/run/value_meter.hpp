// The range and the noise of a volume's values, from slices spread through it.
#pragma once

#include "engine/job/job.hpp"
#include "hst/settings.hpp"
#include "hst/statistics.hpp"

namespace hst {

class ValueMeter final : public Inspector {
 public:
  // The noise alone needs fewer slices.
  ValueMeter(const Steps& slices, bool is_for_range);

  // Those that it wants to see.
  const Steps& slices() const { return slices_; }
  bool is_for_range() const { return is_for_range_; }

  Look bind(const Shape& largest, Arena& arena) override;

  // For an integer volume to span.
  Interval range() const;

  struct Rounding {
    double tolerance = 0;
    std::optional<double> noise;  // Its standard deviation, unless it is too faint to go by.
  };
  // What adds at most 1 % to the noise.
  Rounding below_noise() const;

 private:
  void measure_noise(Backend& backend, View<const float> slice);

  bool is_for_range_;
  Index skip_;
  Steps slices_;
  Statistics total_;
  std::vector<float> patch_noises_;
};

}  // namespace hst
