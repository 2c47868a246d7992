// The text form of the settings that have more than one number.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hst/settings.hpp"

namespace hst {

inline constexpr std::string_view axis_parameter_names = "center|tilt|roll|center-row|source-distance";
// The others that a sweep can vary: those that are a number, and leave the size of a slice as it is.
inline constexpr std::string_view sweep_option_names =
    "zingers|stripe-width|stripe-snr|stripe-sigma|dynamic-flats|paganin|ctf|unsharp|energy|distance|pixel-size|"
    "hardening|sample-diameter|pitch|rotate|mask|cutoff|iterations|strength";
inline constexpr Index max_sweep_values = 10000;

double parse_tilt(std::string_view text);
double parse_roll(std::string_view text);
double parse_position(std::string_view text);
double parse_pitch(std::string_view text);
// Above 0, and of a size whose products and quotients stay within float32.
double parse_quantity(std::string_view text);
Interval parse_value_range(std::string_view text);
double parse_strength(std::string_view text);
double parse_cutoff(std::string_view text);
SliceChoice parse_slices(std::string_view text);
Region parse_region(std::string_view text);
Sweep parse_sweep(std::string_view text);
std::vector<AxisParameter> parse_axis_parameters(std::string_view text);
Unsharp parse_unsharp(std::string_view text);
SampleType parse_dtype(std::string_view text);
double parse_rotation(std::string_view text);
double parse_mask(std::string_view text);
std::vector<SliceChoice> parse_exclusions(std::string_view text);
TimeWindows parse_time_windows(std::string_view text);
Shifts parse_shifts(std::string_view text);
Distortion parse_distortion(std::string_view text);
Hardening parse_hardening(std::string_view text);
std::optional<OutputCompression> parse_compression(std::string_view text);
StripeWidths parse_stripe_widths(std::string_view text);
std::vector<StitchOffset> parse_stitch_offsets(std::string_view text);

std::string to_text(const SliceChoice& slices);
std::string to_text(const Region& region);
std::string to_text(const Sweep& sweep);
std::string to_text(const Unsharp& unsharp);
std::string to_text(const Interval& interval);
std::string to_text(const std::vector<AxisParameter>& parameters);
std::string to_text(const std::vector<SliceChoice>& exclusions);
std::string to_text(const TimeWindows& windows);
std::string to_text(const Shifts& shifts);
std::string to_text(const Distortion& distortion);
std::string to_text(const Hardening& hardening);
std::string to_text(const OutputCompression& compression);
std::string to_text(const StripeWidths& widths);
std::string to_text(const std::vector<StitchOffset>& offsets);
inline std::string to_text(SampleType type) { return std::string(name_of(type)); }

std::vector<double> sweep_values(const Sweep& sweep);

}  // namespace hst
