// The checks of what a program hands to the library.
#pragma once

#include <span>

#include "filters/device/scratch_buffer.hpp"
#include "hst/settings.hpp"

namespace hst {

// Refuses, by its name, an array that is null, empty or cannot be laid out as its strides say.
void check_array(std::string_view name, const AnyConstView& array);
void check_shape(std::string_view name, const Shape& given, const Shape& wanted);
void check_angles(std::span<const double> angles_deg, Index projections);
// Refuses an output whose span of memory meets that of an input.
void check_apart(const AnyConstView& input, const AnyConstView& output);
// Refuses the settings that are wrong, and those that name files.
void check_settings(const Settings& settings);

// Checks an array, and refuses memory that the device cannot reach.
Memory memory_of(const DeviceInfo& device, std::string_view name, const AnyConstView& array);
// That, and it waits until the stream is done with GPU memory.
Memory admit(const DeviceInfo& device, void* cuda_stream, std::string_view name, const AnyConstView& array);

// Fills `out` with the rows of the first plane, which is in host memory.
void to_floats(const AnyConstView& frame, float* out);

}  // namespace hst
