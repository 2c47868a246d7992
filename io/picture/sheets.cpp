#include "io/picture/sheets.hpp"

#include <algorithm>
#include <cmath>

#include "io/picture/captions.hpp"
#include "io/picture/plot.hpp"
#include "io/picture/thumbnail.hpp"
#include "io/write/record/record.hpp"

namespace hst {
namespace {

constexpr Index sheet_width = 2400, largest_tile = 512, least_tile_pitch = 216, plot_height = 320;

Thumbnail read_thumbnail(Output& output, const VolumeInfo& volume, Index slice, Index block) {
  Thumbnail thumbnail(volume.shape.rows, volume.shape.columns, block, block);
  const Index band = ceil_div(mib, volume.row_bytes());
  std::vector<std::byte> samples;
  for (Index first = 0; first < volume.shape.rows; first += band) {
    const Range rows = Range{first, first + band}.within({0, volume.shape.rows});
    samples.resize(rows.size() * volume.row_bytes());
    output.read(slice, rows, samples);
    for (Index row = rows.begin; row < rows.end; ++row)
      thumbnail.add(volume, row, 0, std::span(samples).subspan((row - first) * volume.row_bytes(), volume.row_bytes()));
  }
  return thumbnail;
}

Index position_of(const std::vector<double>& values, double wanted) {
  const auto is_nearer = [&](double one, double other) { return std::abs(one - wanted) < std::abs(other - wanted); };
  return std::min_element(values.begin(), values.end(), is_nearer) - values.begin();
}

struct SheetTile {
  Thumbnail image;
  std::string label;
  bool is_marked = false;
};

// Where this many tiles lie, and how they are scaled.
struct Tiling {
  Index across, block, zoom;

  Tiling(const Shape& shape, Index tiles) : across(static_cast<Index>(std::ceil(std::sqrt(tiles)))) {
    const Index side = std::max(shape.rows, shape.columns), room = std::min(largest_tile, sheet_width / across);
    block = ceil_div(side, room);
    zoom = std::max<Index>(room / side, 1);
  }
};

// Of the marked tile, or else of all.
Interval grey_of(const std::vector<SheetTile>& tiles) {
  std::vector<float> values;
  for (const SheetTile& tile : tiles) {
    if (tile.is_marked) return grey_range(tile.image.pixels());
    values.insert(values.end(), tile.image.pixels().begin(), tile.image.pixels().end());
  }
  return grey_range(std::move(values));
}

// A plot without values is left out.
Canvas draw_sheet(const std::vector<SheetTile>& tiles, const Tiling& tiling, const Plot& plot, const Report& report) {
  const Shape pixels = tiles[0].image.view().shape;
  const Index width = pixels.columns * tiling.zoom, height = pixels.rows * tiling.zoom;
  Index x_pitch = std::max(width, least_tile_pitch);
  for (const SheetTile& tile : tiles) x_pitch = std::max(x_pitch, std::ssize(tile.label) * Canvas::letter_width);
  x_pitch += picture_margin;
  const Index y_pitch = height + Canvas::line_height + picture_margin;
  const Index plot_top = heading_height + ceil_div(std::ssize(tiles), tiling.across) * y_pitch;
  Canvas canvas(std::max(tiling.across * x_pitch, least_picture_width) + picture_margin,
                plot_top + (plot.y.empty() ? 0 : plot_height) + shifts_height(report) + grey_bar_height);

  const Interval grey = grey_of(tiles);
  for (Index i = 0; i < std::ssize(tiles); ++i) {
    const auto& [image, label, is_marked] = tiles[i];
    const Index x = picture_margin + i % tiling.across * x_pitch, y = heading_height + i / tiling.across * y_pitch;
    const PixelBox box{x, y + Canvas::line_height + 4, width, height};
    canvas.text(x, y, label, is_marked ? colors::mark : colors::ink);
    canvas.image(box, image.view(), grey);
    canvas.frame(box, is_marked ? 4 : 1, is_marked ? colors::mark : colors::grid);
  }
  if (!plot.y.empty())
    draw_plot(canvas, {picture_margin, plot_top, canvas.width() - 2 * picture_margin, plot_height}, plot);
  draw_shifts(canvas, report);
  draw_grey_bar(canvas, grey, report.volume.units);
  draw_scale_bar(canvas, report.volume, static_cast<double>(tiling.block) / static_cast<double>(tiling.zoom));
  return canvas;
}

// Place `number` of `count` that are spread over `all`, with both ends.
Index spread_place(Index number, Index count, Index all) { return number * (all - 1) / std::max<Index>(count - 1, 1); }

double rms_difference(const std::vector<float>& one, const std::vector<float>& other) {
  double sum = 0;
  for (std::size_t i = 0; i < one.size(); ++i) sum += std::pow(double{one[i]} - other[i], 2);
  return std::sqrt(sum / static_cast<double>(one.size()));
}

}  // namespace

Canvas draw_sweep_sheet(Output& output, const std::string& title, const Report& report, const Observer& observer) {
  constexpr Index most_tiles = 49;
  const VolumeInfo& volume = report.volume;
  const std::string name = swept_name(volume);
  const Index best = report.best ? position_of(volume.sweep, *report.best) : 0;
  const Index step = ceil_div(volume.shape.planes, most_tiles);
  const Steps shown{best % step, ceil_div(volume.shape.planes - best % step, step), step};

  const Tiling tiling(volume.shape, shown.count);
  std::vector<SheetTile> tiles;
  for (Index i = 0; i < shown.count; ++i) {
    observer.throw_if_stopped();
    const bool is_best = report.best && shown[i] == best;
    tiles.push_back({read_thumbnail(output, volume, shown[i], tiling.block),
                     concat(name, ' ', volume.sweep[shown[i]], is_best ? " best" : ""), is_best});
  }
  Canvas canvas = draw_sheet(
      tiles, tiling,
      {.x_label = name, .y_label = "score", .x = volume.sweep, .y = report.scores, .marked_x = report.best}, report);
  std::string details = concat(step > 1 ? concat(shown.count, " of ") : "", volume.shape.planes, " values of ", name);
  if (report.best) details += concat(", best ", *report.best);
  if (const std::string fixed = axis_text(report); !fixed.empty()) details += "; " + fixed;
  draw_heading(canvas, title, details);
  return canvas;
}

Canvas draw_series_sheet(Output& output, const std::string& title, const Report& report, const Observer& observer) {
  constexpr Index most_tiles = 9, most_points = 200, bytes_to_read = 64 * mib;
  const VolumeInfo& volume = report.volume;
  const auto& [angles, times] = volume.series.value();
  const Index depth = volume.slices_a_volume(), all = volume.volumes();
  const Index points = std::min(all, clamped(bytes_to_read / volume.slice_bytes(), most_tiles, most_points));
  const Index shown = std::min(points, most_tiles);

  const Tiling tiling(volume.shape, shown);
  std::vector<SheetTile> tiles;
  Plot plot{.x_label = times.empty() ? "angle (degrees)" : "time (s)", .y_label = "change since the first (rms)"};
  for (Index point = 0; point < points; ++point) {
    observer.throw_if_stopped();
    const Index number = spread_place(point, points, all);
    const Thumbnail image = read_thumbnail(output, volume, number * depth + depth / 2, tiling.block);
    if (point == spread_place(std::ssize(tiles), shown, points))
      tiles.push_back({image, concat("volume ", number, ", ", rounded_text(angles[number], 1), " degrees",
                                     times.empty() ? "" : concat(", ", rounded_text(times[number], 3), " s"))});
    if (points == 1) continue;
    plot.x.push_back((times.empty() ? angles : times)[number]);
    plot.y.push_back(rms_difference(image.pixels(), tiles[0].image.pixels()));
  }
  Canvas canvas = draw_sheet(tiles, tiling, plot, report);
  draw_heading(canvas, title,
               concat("slice ", volume.slice_numbers[depth / 2], " of ", shape_text(volume), ", ", axis_text(report)));
  return canvas;
}

}  // namespace hst
