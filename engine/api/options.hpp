// What the C and Python interfaces share: the image kernels' options from text, and arrays that must be float32.
#pragma once

#include "hst/hst.hpp"

namespace hst {

// The names and forms are those of hst-median and hst-integrate. An error names the option.
void set_option(MedianFilter& filter, std::string_view name, std::string_view text);
void set_option(AzimuthalSettings& settings, Corrections& corrections, std::string_view name, std::string_view text);

View<float> floats_of(std::string_view name, const AnyView& array);

}  // namespace hst
