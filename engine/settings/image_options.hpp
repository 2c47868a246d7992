// The tables of the image kernels' options, for the commands, C and Python alike.
#pragma once

#include "engine/settings/option.hpp"
#include "hst/azimuthal.hpp"
#include "hst/integrator.hpp"
#include "hst/median.hpp"

namespace hst {

struct MedianOptions {
  MedianFilter given;
  bool bright_only = false;

  static std::span<const Option<MedianOptions>> table();
  void set(std::string_view name, std::string_view text);

  // Refuses options that do not go together.
  MedianFilter filter() const;
};

struct IntegrationOptions {
  AzimuthalSettings azimuthal;
  std::optional<double> dummy;
  double delta_dummy = 0;

  static std::span<const Option<IntegrationOptions>> table();
  void set(std::string_view name, std::string_view text);
  // Only those that apply to a caller's table.
  void set_for_table(std::string_view name, std::string_view text);

  // Refuses options that do not go together.
  void check() const;
  // These images, with the dummy. It checks first.
  Corrections applied_to(Corrections images) const;
};

}  // namespace hst
