#include "io/picture/captions.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <vector>

#include "engine/settings/table.hpp"
#include "hst/text.hpp"
#include "io/base/json_text.hpp"
#include "io/picture/plot.hpp"
#include "io/write/record/record.hpp"

namespace hst {

void draw_heading(Canvas& canvas, const std::string& title, const std::string& details) {
  const Index width = canvas.width() - 2 * picture_margin, top = picture_margin / 2;
  canvas.text(picture_margin, top, title, colors::ink, Canvas::Align::left, width);
  canvas.text(picture_margin, top + Canvas::line_height, details, colors::faint, Canvas::Align::left, width);
}

void draw_scale_bar(Canvas& canvas, const VolumeInfo& volume, double voxels_a_pixel) {
  constexpr double longest = 110;
  const double per_pixel = voxels_a_pixel * volume.voxel_size_um.value_or(1),
               decade = std::pow(10, std::floor(std::log10(longest * per_pixel)));
  double length = decade;
  for (const double factor : {2, 5})
    if (factor * decade <= longest * per_pixel) length = factor * decade;
  const std::string label = !volume.voxel_size_um ? fmt::format("{:g} px", length)
                            : length >= 1000      ? fmt::format("{:g} mm", length / 1000)
                                                  : fmt::format("{:g} um", length);
  const Index width = std::llround(length / per_pixel), right = canvas.width() - picture_margin;
  const Index y = canvas.height() - grey_bar_height + picture_margin / 2;
  canvas.fill({right - width, y + 9, width, 4}, colors::ink);
  canvas.text(right - width - Canvas::letter_width / 2, y, label, colors::ink, Canvas::Align::right);
}

void draw_grey_bar(Canvas& canvas, Interval grey, const std::string& units) {
  const std::string low = fmt::format("{:.3g}", grey.low), high = fmt::format("{:.3g} {}", grey.high, units);
  const Index y = canvas.height() - grey_bar_height + picture_margin / 2;
  std::vector<float> ramp(128);
  std::iota(ramp.begin(), ramp.end(), 0.0F);
  const PixelBox bar{picture_margin + (std::ssize(low) + 1) * Canvas::letter_width, y + 4, std::ssize(ramp), 14};
  canvas.text(picture_margin, y, low, colors::faint);
  canvas.image(bar, dense_view(ramp.data(), {1, 1, bar.width}), {0, 127});
  canvas.frame(bar, 1, colors::grid);
  canvas.text(bar.right() + Canvas::letter_width, y, high, colors::faint);
}

Index shifts_height(const Report& report) { return report.shifts.empty() ? 0 : 300; }

void draw_shifts(Canvas& canvas, const Report& report) {
  if (report.shifts.empty()) return;
  Plot plot{.x_label = "projection", .y_label = "shift in pixels", .first_name = "columns", .second_name = "rows"};
  for (const Shift& shift : report.shifts) {
    plot.x.push_back(static_cast<double>(plot.x.size()));
    plot.y.push_back(shift.column);
    plot.second_y.push_back(shift.row);
  }
  const Index height = shifts_height(report) - picture_margin;
  draw_plot(canvas,
            {picture_margin, canvas.height() - grey_bar_height - height, canvas.width() - 2 * picture_margin, height},
            plot);
}

std::string shape_text(const VolumeInfo& volume) {
  std::string text;
  for (const Index size : dimensions_of(volume)) text += concat(text.empty() ? "" : " x ", size);
  return text;
}

std::string axis_text(const Report& report) {
  std::string text;
  const auto add = [&](AxisParameter parameter, double value) {
    if (name_of(parameter) == swept_name(report.volume) || (value == 0 && parameter != AxisParameter::center)) return;
    text += concat(text.empty() ? "" : ", ", name_of(parameter), ' ', value);
  };
  add(AxisParameter::center, report.center);
  add(AxisParameter::tilt, report.tilt_deg);
  add(AxisParameter::roll, report.roll_deg);
  add(AxisParameter::source_distance, report.source_distance_m.value_or(0));
  if (report.pitch != 0 && swept_name(report.volume) != "pitch")
    text += concat(text.empty() ? "" : ", ", "pitch ", report.pitch);
  return text;
}

}  // namespace hst
