#include "io/picture/sweep_sheet.hpp"

#include <algorithm>
#include <cmath>

#include "io/picture/captions.hpp"
#include "io/picture/plot.hpp"
#include "io/picture/thumbnail.hpp"
#include "io/write/record/record.hpp"

namespace hst {
namespace {

constexpr Index most_tiles = 49, sheet_width = 2400, largest_tile = 512, least_tile_pitch = 216, plot_height = 320;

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

}  // namespace

Canvas draw_sweep_sheet(Output& output, const std::string& title, const Report& report, const Observer& observer) {
  const VolumeInfo& volume = report.volume;
  const std::string name = swept_name(volume);
  const Index best = report.best ? position_of(volume.sweep, *report.best) : 0;
  const Index step = ceil_div(volume.shape.planes, most_tiles);
  const Steps shown{best % step, ceil_div(volume.shape.planes - best % step, step), step};

  const auto across = static_cast<Index>(std::ceil(std::sqrt(shown.count)));
  const Index side = std::max(volume.shape.rows, volume.shape.columns),
              room = std::min(largest_tile, sheet_width / across);
  const Index block = ceil_div(side, room), zoom = std::max<Index>(room / side, 1);
  std::vector<Thumbnail> tiles;
  for (Index i = 0; i < shown.count; ++i) {
    observer.throw_if_stopped();
    tiles.push_back(read_thumbnail(output, volume, shown[i], block));
  }
  const Interval grey = grey_range(tiles[best / step].pixels());

  const Index width = tiles[0].view().shape.columns * zoom, height = tiles[0].view().shape.rows * zoom;
  const Index x_pitch = std::max(width, least_tile_pitch) + picture_margin;
  const Index y_pitch = height + Canvas::line_height + picture_margin;
  const Index plot_top = heading_height + ceil_div(shown.count, across) * y_pitch;
  Canvas canvas(std::max(across * x_pitch, least_picture_width) + picture_margin,
                plot_top + plot_height + grey_bar_height);

  std::string details = concat(step > 1 ? concat(shown.count, " of ") : "", volume.shape.planes, " values of ", name);
  if (report.best) details += concat(", best ", *report.best);
  if (const std::string fixed = axis_text(report); !fixed.empty()) details += "; " + fixed;
  draw_heading(canvas, title, details);
  for (Index i = 0; i < shown.count; ++i) {
    const bool is_best = report.best && shown[i] == best;
    const Index x = picture_margin + i % across * x_pitch, y = heading_height + i / across * y_pitch;
    const PixelBox box{x, y + Canvas::line_height + 4, width, height};
    canvas.text(x, y, concat(name, ' ', volume.sweep[shown[i]], is_best ? " best" : ""),
                is_best ? colors::mark : colors::ink, Canvas::Align::left, x_pitch);
    canvas.image(box, tiles[i].view(), grey);
    canvas.frame(box, is_best ? 4 : 1, is_best ? colors::mark : colors::grid);
  }
  draw_plot(canvas, {picture_margin, plot_top, canvas.width() - 2 * picture_margin, plot_height},
            {.x_label = name, .y_label = "score", .x = volume.sweep, .y = report.scores, .marked_x = report.best});
  draw_grey_bar(canvas, grey, volume.units);
  return canvas;
}

}  // namespace hst
