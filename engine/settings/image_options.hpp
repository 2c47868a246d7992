// The image kernels' options from text, for the commands, C and Python alike. A UsageError names the option.
#pragma once

#include <optional>
#include <string_view>

#include "hst/azimuthal.hpp"
#include "hst/integrator.hpp"
#include "hst/median.hpp"

namespace hst {

class MedianOptions {
 public:
  void set(std::string_view name, std::string_view text);
  // Refuses options that do not go together.
  MedianFilter filter() const;

 private:
  MedianFilter filter_;
  bool bright_only_ = false;
};

struct IntegrationOptions {
  AzimuthalSettings azimuthal;
  std::optional<double> dummy;
  double delta_dummy = 0;

  void set(std::string_view name, std::string_view text);
  // Only those that apply to a caller's table.
  void set_for_table(std::string_view name, std::string_view text);
  // Refuses options that do not go together.
  void check() const;
  // These images, with the dummy. It checks first.
  Corrections applied_to(Corrections images) const;
};

}  // namespace hst
