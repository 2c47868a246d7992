#include "io/read/input/frame_table.hpp"

#include <cmath>

#include "engine/settings/parse.hpp"
#include "hst/error.hpp"
#include "hst/source.hpp"
#include "io/read/input/table_text.hpp"

namespace hst {

FrameTable::FrameTable(const std::string& file, std::string_view separators) : file_(file) {
  const std::string text = read_table_text(file);
  Index line = 0;
  for (std::string_view rest = text; !rest.empty();) {
    std::vector<std::string> cells = fields_of(take_line(rest), separators);
    ++line;
    if (cells.empty()) continue;
    if (const double frame = number_in(cells[0]).value_or(-1);
        frame >= 0 && frame <= max_projections && frame == std::round(frame)) {
      rows_[static_cast<Index>(frame)] = std::move(cells);
    } else if (rows_.size() <= 1) {  // One line of numbers may be part of the headings.
      rows_.clear();
      headings_ = std::move(cells);
    } else {
      throw Error(concat("line ", line, " of ", file, " does not start with a frame's number"));
    }
  }
  if (rows_.empty()) throw Error(file + " lists no frames");
}

std::optional<std::size_t> FrameTable::column_headed(std::string_view name) const {
  for (std::size_t position = 0; position < headings_.size(); ++position)
    if (lower_case(headings_[position]) == lower_case(name)) return position;
  return std::nullopt;
}

std::map<Index, double> FrameTable::column(std::size_t position) const {
  std::map<Index, double> values;
  for (const auto& [frame, cells] : rows_) {
    const std::optional<double> value = position < cells.size() ? number_in_field(cells[position]) : std::nullopt;
    if (!value) throw Error(concat(file_, " has no number in column ", position + 1, " for frame ", frame));
    values[frame] = *value;
  }
  return values;
}

}  // namespace hst
