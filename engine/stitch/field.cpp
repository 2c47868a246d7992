#include "engine/stitch/field.hpp"

#include "engine/plan/beam_path.hpp"
#include "filters/base/quantile.hpp"
#include "filters/base/ranges.hpp"

namespace hst {
namespace {

Range rows_in_beam(const Source& scan, const Settings& settings) {
  const ScanInfo& info = scan.info();
  const Range all{0, info.rows};
  if (settings.input != InputKind::counts) return all;
  std::vector<float> beam(info.rows);
  const Index piece_rows = ceil_div(mib, info.columns);
  std::vector<float> pixels(std::min(piece_rows, info.rows) * info.columns);
  for (const Reference kind : {Reference::flat, Reference::dark}) {
    const Index frames = kind == Reference::flat ? info.flat_frames() : info.darks;
    for (Index piece = 0; frames > 0 && piece < ceil_div(info.rows, piece_rows); ++piece) {
      const Range rows = all.piece(piece, piece_rows);
      scan.read_reference(kind, frames / 2, rows, std::span(pixels).first(rows.size() * info.columns));
      for (Index row = 0; row < rows.size(); ++row) {
        std::vector<float> line(pixels.begin() + row * info.columns, pixels.begin() + (row + 1) * info.columns);
        std::erase_if(line, [](float value) { return !std::isfinite(value); });
        if (!line.empty()) beam[rows.begin + row] += (kind == Reference::flat ? 1 : -1) * median_of(std::move(line));
      }
    }
  }
  const float least = quantile_of(beam, 0.9) / 20;
  return least > 0 ? trimmed(all, [&](Index row) { return beam[row] > least; }) : all;
}

}  // namespace

Field::Field(const Source& scan, const Settings& settings) {
  const Axis axis = axis_of(scan.info(), settings);
  if (axis.pitch != 0) return;  // A helix's volume has only slices that it sees whole.
  const Range rows = rows_in_beam(scan, settings);
  const Direction tilt = Direction::at(axis.tilt_deg);
  const double above = axis.center_row - (rows.begin - 0.5), below = rows.end - 0.5 - axis.center_row;
  const double lean = std::abs(tilt.sin) + std::abs(Direction::at(axis.roll_deg).sin);
  upper_ = above / tilt.cos - axis.center_row;
  lower_ = below / tilt.cos + axis.center_row;
  upper_loss_ = (std::abs(above) * axis.vergence + lean) / tilt.cos;
  lower_loss_ = (std::abs(below) * axis.vergence + lean) / tilt.cos;
}

double Field::radius_at(double height, double most) const {
  if (margin(height, 0) <= 0) return 0;
  if (upper_loss_ > 0) most = std::min(most, (upper_ + height) / upper_loss_);
  if (lower_loss_ > 0) most = std::min(most, (lower_ - height) / lower_loss_);
  return most;
}

}  // namespace hst
