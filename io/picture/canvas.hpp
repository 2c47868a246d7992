// A picture in memory. x runs right and y down; whatever is drawn outside is cut off.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "hst/settings.hpp"
#include "hst/view.hpp"

namespace hst {

struct Color {
  std::uint8_t red = 0, green = 0, blue = 0;
  bool operator==(const Color&) const = default;
};

namespace colors {
inline constexpr Color paper{24, 26, 30}, ink{228, 230, 234}, faint{150, 155, 165}, grid{54, 58, 66};
inline constexpr Color curve{96, 176, 255}, mark{255, 176, 46};
}  // namespace colors

struct PixelBox {
  Index x = 0, y = 0, width = 0, height = 0;

  Index right() const { return x + width; }
  Index bottom() const { return y + height; }
};

class Canvas {
 public:
  enum class Align { left, middle, right };
  static constexpr Index letter_width = 12, line_height = 24;

  Canvas(Index width, Index height);

  Index width() const { return width_; }
  Index height() const { return height_; }
  Color at(Index x, Index y) const { return pixels_[y * width_ + x]; }

  void fill(const PixelBox& box, Color color);
  // Just outside the box.
  void frame(const PixelBox& box, Index thickness, Color color);
  void line(double x0, double y0, double x1, double y1, Color color);
  // One line, `line_height` high with its top at y. Of longer text than `max_width` takes, the middle is left out.
  void text(Index x, Index y, std::string_view words, Color color, Align align = Align::left, Index max_width = 0);
  // The first plane, stretched over the box, with `grey` from black to white. Values that are not finite are red.
  void image(const PixelBox& box, View<const float> values, Interval grey);

  // The file gets its name only when it is whole.
  void write_png(const std::string& path) const;

 private:
  void blend(Index x, Index y, Color color, double weight);

  Index width_, height_;
  std::vector<Color> pixels_;
};

}  // namespace hst
