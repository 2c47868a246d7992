// A small bitmap font, so that labels need no font on the machine.
#pragma once

namespace hst {

inline constexpr int glyph_width = 5, glyph_height = 9;  // The last two rows hang below the line.

// Letters outside printable ASCII look like '?'.
bool glyph_has_dot(char letter, int row, int column);

}  // namespace hst
