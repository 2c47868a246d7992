// The parts of previews and plots.
#include <cmath>
#include <numeric>

#include "io/base/paths.hpp"
#include "io/picture/plot.hpp"
#include "io/picture/preview.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/folders.hpp"

namespace hst::test {
namespace {

TEST_CASE("the grey range leaves out outliers and is never empty", "[picture]") {
  std::vector<float> values(10001);
  std::iota(values.begin(), values.end(), 0.0F);
  values[0] = -1e30F, values[5000] = NAN, values.back() = 1e30F;
  CHECK_THAT(grey_range(values).low, WithinAbs(0, 100));
  CHECK_THAT(grey_range(values).high, WithinAbs(10000, 100));
  for (const float only : {0.0F, 1e-30F, -3.0F, NAN})
    CHECK(grey_range({only, only}).low < grey_range({only, only}).high);
}

TEST_CASE("a thumbnail holds the means of blocks, in the volume's units", "[picture]") {
  const VolumeInfo volume{.type = SampleType::uint8, .scale = IntegerScale{0.5, -1}};
  const std::uint8_t rows[3][3] = {{0, 4, 10}, {8, 12, 30}, {2, 6, 200}};
  Thumbnail thumbnail(3, 3, 2, 2);
  for (Index row = 0; row < 3; ++row) thumbnail.add(volume, row, 0, std::as_bytes(std::span(rows[row])));
  CHECK(thumbnail.pixels() == std::vector<float>{2, 9, 1, 99});
}

TEST_CASE("a plot puts its peak and its mark at their value, and takes any numbers", "[picture]") {
  Canvas canvas(600, 300);
  draw_plot(canvas, {0, 0, 600, 300}, {.x = {1, 2, 3, 9}, .y = {0, 1, 5, 0}, .marked_x = 3});
  const auto topmost = [&](Color color) {
    for (Index at = 0; at < canvas.width() * canvas.height(); ++at)
      if (canvas.at(at % canvas.width(), at / canvas.width()) == color) return at % canvas.width();
    return Index{-100};
  };
  CHECK(topmost(colors::mark) > 100);
  CHECK(topmost(colors::mark) < 250);
  CHECK(std::abs(topmost(colors::curve) - topmost(colors::mark)) <= 3);

  const ScratchFolder folder;
  for (const std::vector<double>& y : {std::vector<double>{}, {7, 7, 7}, {NAN, INFINITY, 1e300}, {0, 1e-300, 0}}) {
    write_plot({.title = "断层 {} %s", .x = {1, 2, 3}, .y = y}, folder / "plot.png");
    CHECK(paths::read_file(folder / "plot.png").starts_with("\x89PNG"));
  }
}

}  // namespace
}  // namespace hst::test
