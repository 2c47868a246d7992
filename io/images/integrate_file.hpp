#pragma once

#include "engine/settings/image_options.hpp"
#include "io/images/image_call.hpp"
#include "io/images/pattern_files.hpp"

namespace hst {

// The options of hst-integrate. An empty name means no file.
struct IntegrationCall : ImageCall {
  std::string poni, mask, dark, flat, monitor, preview;
  IntegrationOptions options;
  std::optional<SinogramScan> sinograms;
};

// Integrates each frame of the input into the output, and says what that holds.
PatternsInfo integrate_file(const IntegrationCall& call, const Observer& observer = {});

}  // namespace hst
