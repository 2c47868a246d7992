// What all pictures of volumes have around their slices.
#pragma once

#include <string>

#include "hst/report.hpp"
#include "io/picture/canvas.hpp"

namespace hst {

inline constexpr Index picture_margin = 16, least_picture_width = 640;
inline constexpr Index heading_height = picture_margin + 2 * Canvas::line_height;
inline constexpr Index grey_bar_height = Canvas::line_height + picture_margin;

// The title, and below it the details.
void draw_heading(Canvas& canvas, const std::string& title, const std::string& details);

// Along the bottom of the canvas.
void draw_grey_bar(Canvas& canvas, Interval grey, const std::string& units);

// At the right, beside the grey bar. `voxels_a_pixel` is of the pictures, along their rows.
void draw_scale_bar(Canvas& canvas, const VolumeInfo& volume, double voxels_a_pixel);

// The room for the plot of the report's shifts; 0 if it has none.
Index shifts_height(const Report& report);
// Across the canvas, above the grey bar.
void draw_shifts(Canvas& canvas, const Report& report);

// Such as "4 x 8 x 64 x 64".
std::string shape_text(const VolumeInfo& volume);

// Such as "center 295.8, tilt 20": the values that place the axis, without those that are 0 or swept.
std::string axis_text(const Report& report);

}  // namespace hst
