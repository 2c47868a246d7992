// A line plot with labelled axes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/picture/canvas.hpp"

namespace hst {

struct Plot {
  std::string title, x_label, y_label;
  std::vector<double> x, y;  // A point that is not finite leaves a gap.
  std::optional<double> marked_x;
  std::vector<double> second_y;  // Another curve, in another colour.
  std::string first_name, second_name;
};

// All of it, with its labels, lies in the box.
void draw_plot(Canvas& canvas, const PixelBox& box, const Plot& plot);

// A picture of the plot alone.
void write_plot(const Plot& plot, const std::string& path);

}  // namespace hst
