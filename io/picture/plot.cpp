#include "io/picture/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace hst {
namespace {

using Align = Canvas::Align;

struct PlotAxis {
  double low = 0, high = 1;
  std::vector<double> ticks;

  // Spans the finite values with a margin, and has at most `most_ticks` ticks at round numbers.
  PlotAxis(const std::vector<double>& values, double margin, Index most_ticks) {
    bool is_first = true;
    for (const double value : values) {
      if (!std::isfinite(value)) continue;
      low = is_first ? value : std::min(low, value);
      high = is_first ? value : std::max(high, value);
      is_first = false;
    }
    const double size = std::max(std::abs(low), std::abs(high));
    const double extra = high - low > 1e-6 * size ? margin * (high - low) : size > 0 ? size / 10 : 1;
    low -= extra;
    high += extra;

    const double least_step = (high - low) / static_cast<double>(std::max<Index>(most_ticks, 2));
    const double decade = std::pow(10.0, std::floor(std::log10(least_step)));
    double step = 10 * decade;
    for (const double multiple : {5, 2, 1})
      if (multiple * decade >= least_step) step = multiple * decade;
    for (Index i = 0; i <= most_ticks; ++i)
      if (const double tick = (std::ceil(low / step) + i) * step; tick <= high) ticks.push_back(tick + 0.0);
  }

  double share(double value) const { return (value - low) / (high - low); }
};

std::string tick_text(double value) { return fmt::format("{:.8g}", value); }

}  // namespace

void draw_plot(Canvas& canvas, const PixelBox& box, const Plot& plot) {
  constexpr Index line = Canvas::line_height, letter = Canvas::letter_width;
  const Index top = box.y + (plot.title.empty() ? 0 : line) + line + 8, height = box.bottom() - 2 * line - 8 - top;
  std::vector<double> all_y = plot.y;
  all_y.insert(all_y.end(), plot.second_y.begin(), plot.second_y.end());
  const PlotAxis y_axis(all_y, 0.05, height / (2 * line));
  Index label_width = 2 * letter;
  for (const double tick : y_axis.ticks) label_width = std::max(label_width, std::ssize(tick_text(tick)) * letter);
  const PixelBox area{box.x + label_width + 8, top, box.width - label_width - 8 - 3 * letter, height};
  const PlotAxis x_axis(plot.x, 0.02, area.width / (8 * letter));
  const auto x_of = [&](double value) { return area.x + x_axis.share(value) * (area.width - 1); };
  const auto y_of = [&](double value) { return area.bottom() - 1 - y_axis.share(value) * (area.height - 1); };

  canvas.text(box.x, box.y, plot.title, colors::ink, Align::left, box.width);
  canvas.text(box.x, top - line - 8, plot.y_label, colors::faint, Align::left, box.width);
  canvas.text(area.x + area.width / 2, box.bottom() - line, plot.x_label, colors::faint, Align::middle, area.width);
  for (const double tick : y_axis.ticks) {
    const Index y = std::lround(y_of(tick));
    canvas.fill({area.x, y, area.width, 1}, colors::grid);
    canvas.text(area.x - 8, y - line / 2, tick_text(tick), colors::faint, Align::right);
  }
  for (const double tick : x_axis.ticks) {
    const Index x = std::lround(x_of(tick));
    canvas.fill({x, area.y, 1, area.height}, colors::grid);
    canvas.text(x, area.bottom() + 4, tick_text(tick), colors::faint, Align::middle);
  }
  canvas.frame(area, 1, colors::faint);
  if (plot.marked_x) canvas.fill({std::lround(x_of(*plot.marked_x)) - 1, area.y, 3, area.height}, colors::mark);

  const auto draw_curve = [&](const std::vector<double>& values, Color color) {
    const Index points = std::min(std::ssize(plot.x), std::ssize(values));
    for (Index i = 0; i < points; ++i) {
      const double x = x_of(plot.x[i]), y = y_of(values[i]);
      if (!std::isfinite(x + y)) continue;
      if (i > 0) canvas.line(x_of(plot.x[i - 1]), y_of(values[i - 1]), x, y, color);
      const Index radius = points * 12 <= area.width ? 3 : 0;
      canvas.fill({std::lround(x) - radius, std::lround(y) - radius, 2 * radius + 1, 2 * radius + 1}, color);
    }
  };
  draw_curve(plot.y, colors::curve);
  draw_curve(plot.second_y, colors::mark);
  canvas.text(area.right(), top - line - 8, plot.second_name, colors::mark, Align::right);
  canvas.text(area.right() - (std::ssize(plot.second_name) + 2) * letter, top - line - 8, plot.first_name,
              colors::curve, Align::right);
}

void write_plot(const Plot& plot, const std::string& path) {
  constexpr Index margin = 16;
  Canvas canvas(1200, 640);
  draw_plot(canvas, {margin, margin, canvas.width() - 2 * margin, canvas.height() - 2 * margin}, plot);
  canvas.write_png(path);
}

}  // namespace hst
