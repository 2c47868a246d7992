#include "io/picture/canvas.hpp"

#include <png.h>

#include <algorithm>
#include <cmath>

#include "hst/error.hpp"
#include "io/base/paths.hpp"
#include "io/picture/font.hpp"
#include "io/write/publish/side_file.hpp"

namespace hst {

Canvas::Canvas(Index width, Index height) : width_(width), height_(height), pixels_(width * height, colors::paper) {}

void Canvas::blend(Index x, Index y, Color color, double weight) {
  if (x < 0 || x >= width_ || y < 0 || y >= height_) return;
  Color& pixel = pixels_[y * width_ + x];
  const auto mix = [&](double under, double over) {
    return static_cast<std::uint8_t>(std::lround(under + (over - under) * weight));
  };
  pixel = {mix(pixel.red, color.red), mix(pixel.green, color.green), mix(pixel.blue, color.blue)};
}

void Canvas::fill(const PixelBox& box, Color color) {
  const Range rows = Range{box.y, box.bottom()}.within({0, height_});
  const Range columns = Range{box.x, box.right()}.within({0, width_});
  for (Index y = rows.begin; y < rows.end; ++y)
    for (Index x = columns.begin; x < columns.end; ++x) pixels_[y * width_ + x] = color;
}

void Canvas::frame(const PixelBox& box, Index thickness, Color color) {
  for (const Index y : {box.y - thickness, box.bottom()})
    fill({box.x - thickness, y, box.width + 2 * thickness, thickness}, color);
  for (const Index x : {box.x - thickness, box.right()}) fill({x, box.y, thickness, box.height}, color);
}

void Canvas::line(double x0, double y0, double x1, double y1, Color color) {
  const double dx = x1 - x0, dy = y1 - y0, length_squared = std::max(dx * dx + dy * dy, 1e-12);
  if (!std::isfinite(length_squared)) return;
  const auto span = [](double one, double other, Index size) {
    const auto limited = [&](double at) { return static_cast<Index>(clamped(at, 0.0, static_cast<double>(size))); };
    return Range{limited(std::min(one, other) - 1), limited(std::max(one, other) + 3)};
  };
  const Range rows = span(y0, y1, height_), columns = span(x0, x1, width_);
  for (Index y = rows.begin; y < rows.end; ++y)
    for (Index x = columns.begin; x < columns.end; ++x) {
      const double along = clamped(((x - x0) * dx + (y - y0) * dy) / length_squared, 0.0, 1.0);
      const double cover = 1.4 - std::hypot(x - x0 - along * dx, y - y0 - along * dy);
      if (cover > 0) blend(x, y, color, std::min(cover, 1.0));
    }
}

void Canvas::text(Index x, Index y, std::string_view words, Color color, Align align, Index max_width) {
  constexpr Index dot = 2, top_margin = 4;
  std::string letters(words);
  // UTF-8 has one first byte for each letter.
  std::erase_if(letters, [](char byte) { return (byte & 0xc0) == 0x80; });
  if (const Index room = std::max<Index>(max_width / letter_width, 3); max_width > 0 && std::ssize(letters) > room)
    letters.replace((room - 3) / 2, std::ssize(letters) - (room - 3), "...");
  x -= std::ssize(letters) * letter_width * static_cast<Index>(align) / 2;
  for (const char letter : letters) {
    for (int row = 0; row < glyph_height; ++row)
      for (int column = 0; column < glyph_width; ++column)
        if (glyph_has_dot(letter, row, column)) fill({x + column * dot, y + top_margin + row * dot, dot, dot}, color);
    x += letter_width;
  }
}

void Canvas::image(const PixelBox& box, View<const float> values, Interval grey) {
  constexpr Color not_finite{220, 40, 40};
  for (Index y = 0; y < box.height; ++y)
    for (Index x = 0; x < box.width; ++x) {
      const float value = values(0, y * values.shape.rows / box.height, x * values.shape.columns / box.width);
      const double share = (value - grey.low) / (grey.high - grey.low);
      const auto level =
          static_cast<std::uint8_t>(std::isfinite(share) ? std::lround(255 * clamped(share, 0.0, 1.0)) : 0);
      fill({box.x + x, box.y + y, 1, 1}, std::isfinite(value) ? Color{level, level, level} : not_finite);
    }
}

void Canvas::write_png(const std::string& path) const {
  static_assert(sizeof(Color) == 3);
  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  png.width = narrow<png_uint_32>(width_);
  png.height = narrow<png_uint_32>(height_);
  png.format = PNG_FORMAT_RGB;
  png.flags = PNG_IMAGE_FLAG_FAST;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&png, bytes.data(), &size, 0, pixels_.data(), 0, nullptr) == 0)
    throw Error(concat("cannot write ", path, ": ", static_cast<const char*>(png.message)));
  paths::replace_file(path, marked_png(bytes.substr(0, size)));
}

}  // namespace hst
