#include "io/picture/preview.hpp"

#include <algorithm>

#include "io/picture/captions.hpp"
#include "io/picture/sheets.hpp"

namespace hst {
namespace {

constexpr Index largest_side = 768, least_depth = 48;

struct Panel {
  const Thumbnail* plane;
  std::string label;
  PixelBox box;
};

std::string plane_label(const VolumeInfo& volume, Index plane) {
  std::string label = concat(volume.scan ? "projection " : "slice ", volume.slice_numbers[plane]);
  if (const auto& axis = volume.slice_axis)
    label += concat(", ", axis->name, ' ', rounded_text(axis->values[plane], 4), ' ', axis->units);
  return label;
}

}  // namespace

void PreviewSink::begin(const VolumeInfo& volume) {
  output_.begin(volume);
  volume_ = volume;
  if (draws_sheet()) return;
  const Shape& shape = volume.shape;
  middle_ = {shape.planes / 2, shape.rows / 2, shape.columns / 2};
  block_ = ceil_div(std::max(shape.rows, shape.columns), largest_side);
  slice_step_ = ceil_div(shape.planes, largest_side);
  const Index depth = ceil_div(shape.planes, slice_step_);
  at_slice_ = Thumbnail(shape.rows, shape.columns, block_, block_);
  at_row_ = Thumbnail(depth, shape.columns, 1, block_);
  at_column_ = Thumbnail(depth, ceil_div(shape.rows, block_), 1, 1);
  was_seen_.assign(shape.planes, 0);
}

bool PreviewSink::needs(Index slice, Index row) const {
  return slice == middle_.planes || (slice % slice_step_ == 0 && (row == middle_.rows || row % block_ == 0));
}

void PreviewSink::keep(Index slice, Index row, std::span<const std::byte> samples) {
  if (slice == middle_.planes) at_slice_.add(volume_, row, 0, samples);
  if (slice % slice_step_ != 0) return;
  if (row == middle_.rows) at_row_.add(volume_, slice / slice_step_, 0, samples);
  const Index size = sample_bytes(volume_.type);
  if (row % block_ == 0)
    at_column_.add(volume_, slice / slice_step_, row / block_, samples.subspan(middle_.columns * size, size));
}

void PreviewSink::write(Index slice, Range rows, std::span<const std::byte> samples) {
  output_.write(slice, rows, samples);
  if (draws_sheet()) return;
  was_seen_[slice] = 1;
  for (Index row = rows.begin; row < rows.end; ++row)
    if (needs(slice, row))
      keep(slice, row, samples.subspan((row - rows.begin) * volume_.row_bytes(), volume_.row_bytes()));
}

void PreviewSink::write_blocks(Index level, Index slice, Index first_block, Streams streams) {
  output_.write_blocks(level, slice, first_block, streams);
  if (level > 0 || draws_sheet() || !needs(slice, 0)) return;
  was_seen_[slice] = 1;
  const BlockGrid grid = blocks_in(volume_, delivery().blocks.value());
  read_back(slice, grid.rows_ended_by({first_block, first_block + std::ssize(streams)}));
}

void PreviewSink::read_back(Index slice, Range rows) {
  const Index row_bytes = volume_.row_bytes();
  const Index band = blocks_in(volume_, delivery().blocks.value_or(BlockForm::tiles)).block_rows;
  std::vector<std::byte> samples;
  for (Index number = 0; number < ceil_div(rows.size(), band); ++number) {
    const Range some = rows.piece(number, band);
    samples.resize(some.size() * row_bytes);
    output_.read(slice, some, samples);
    for (Index row = some.begin; row < some.end; ++row)
      keep(slice, row, std::span(samples).subspan((row - some.begin) * row_bytes, row_bytes));
  }
}

// The slices that an earlier run made.
void PreviewSink::read_the_rest(const Observer& observer) {
  for (Index slice = 0; slice < volume_.shape.planes; ++slice) {
    if (std::exchange(was_seen_[slice], 1) != 0 || !needs(slice, 0)) continue;
    observer.throw_if_stopped();
    read_back(slice, {0, volume_.shape.rows});
  }
}

Canvas PreviewSink::draw(const std::string& title, const Report& report, const Observer& observer) {
  if (!volume_.sweep.empty()) return draw_sweep_sheet(output_, title, report, observer);
  if (volume_.series) return draw_series_sheet(output_, title, report, observer);
  read_the_rest(observer);
  return draw_planes(title, report);
}

Canvas PreviewSink::draw_planes(const std::string& title, const Report& report) const {
  const Shape &shape = volume_.shape, &pixels = at_slice_.view().shape;
  const Index zoom = std::max<Index>(least_picture_width / std::max(pixels.rows, pixels.columns), 1);
  const Index width = pixels.columns * zoom, height = pixels.rows * zoom;
  const Index true_depth = ceil_div(((shape.planes - 1) * volume_.slice_numbers.step + 1) * zoom, block_);
  const Index depth = clamped(true_depth, least_depth, largest_side);
  const std::string note = depth == true_depth ? "" : depth > true_depth ? " (stretched)" : " (squeezed)";
  const Region region = (volume_.settings ? volume_.settings->region : std::nullopt).value_or(Region{});

  std::vector<Panel> panels{{&at_slice_,
                             plane_label(volume_, middle_.planes),
                             {picture_margin, heading_height + Canvas::line_height, width, height}}};
  // The sides of a thin volume go below its slice, and those of a thick one beside it.
  const auto add = [&](const Thumbnail& plane, const std::string& label, Index length) {
    const PixelBox last = panels.back().box;
    const Index label_width = std::ssize(panels.back().label) * Canvas::letter_width;
    panels.push_back(
        {&plane, label + note,
         depth <= largest_side / 4
             ? PixelBox{last.x, last.bottom() + Canvas::line_height + picture_margin / 2, length, depth}
             : PixelBox{last.x + std::max(last.width, label_width) + picture_margin, last.y, length, depth}});
  };
  if (shape.planes > 1) {
    add(at_row_, concat("row ", region.rows.begin + middle_.rows), width);
    add(at_column_, concat("column ", region.columns.begin + middle_.columns), height);
  }

  Index right = least_picture_width + picture_margin, bottom = 0;
  std::vector<float> values;
  for (const Panel& panel : panels) {
    right = std::max({right, panel.box.right(), panel.box.x + std::ssize(panel.label) * Canvas::letter_width});
    bottom = std::max(bottom, panel.box.bottom());
    values.insert(values.end(), panel.plane->pixels().begin(), panel.plane->pixels().end());
  }
  const Interval grey = grey_range(std::move(values));
  Canvas canvas(right + picture_margin, bottom + shifts_height(report) + grey_bar_height);
  const std::string voxel = volume_.voxel_size_um ? concat(" of ", rounded_text(*volume_.voxel_size_um, 4), " um") : "";
  draw_heading(canvas, title, concat(shape_text(volume_), voxel, ", ", axis_text(report)));
  for (const Panel& panel : panels) {
    canvas.text(panel.box.x, panel.box.y - Canvas::line_height, panel.label, colors::ink);
    canvas.image(panel.box, panel.plane->view(), grey);
    canvas.frame(panel.box, 1, colors::grid);
  }
  draw_shifts(canvas, report);
  draw_grey_bar(canvas, grey, volume_.units);
  draw_scale_bar(canvas, volume_, static_cast<double>(block_) / static_cast<double>(zoom));
  return canvas;
}

}  // namespace hst
