// A back end may compute a per-pixel operation its own way. Here each is held to the operation's own form.
#include <array>
#include "filters/stages/pack.hpp"
#include "filters/stages/phase_ops.hpp"
#include "filters/stages/stripes/vo_ops.hpp"
#include "filters/stages/stripes/wavelet_ops.hpp"
#include "filters/stages/upright.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/catch.hpp"

namespace hst::test {
namespace {

// `make(out, in, weights)` gives the operation. Both views have gaps between their rows, which must stay as they are.
template <class Make>
void check_form(const Shape& out_shape, const Shape& in_shape, const Make& make) {
  CAPTURE(shape_text(out_shape), shape_text(in_shape));
  const auto with_gaps = [](Shape shape) { return Shape{shape.planes, shape.rows, shape.columns + 3}; };
  const auto view_of = [&](auto* data, Shape shape) {
    return dense_view(data, with_gaps(shape)).columns({1, 1 + shape.columns});
  };
  const std::vector<float> before = white_noise(with_gaps(out_shape).size(), 1),
                           in = white_noise(with_gaps(in_shape).size(), 2);
  const std::vector<float> weights = white_noise(out_shape.rows * in_shape.rows, 3);

  std::vector<float> wanted = before;
  const auto own = make(view_of(wanted.data(), out_shape), view_of(in.data(), in_shape), weights.data());
  for (Index plane = 0; plane < out_shape.planes; ++plane)
    for (Index row = 0; row < out_shape.rows; ++row)
      for (int column = 0; column < out_shape.columns; ++column)
        own.out(plane, row, column) = own.line(plane, row)(column);

  for (const auto& variant : backend_variants()) {
    const Buffer out = variant->upload(before), input = variant->upload(in), factors = variant->upload(weights);
    variant->map(
        {make(view_of(out.as<float>(), out_shape), view_of(input.as<float>(), in_shape), factors.as<float>())});
    CHECK(relative_error(variant->download(out.as<float>(), std::ssize(before)), wanted) < 1e-6);
  }
}

TEST_CASE("every back end computes the per-pixel operations as they are written") {
  using Out = View<float>;
  using In = View<const float>;
  const unsigned seed = GENERATE(range(0U, 32U));
  std::mt19937 random(seed);
  const auto up_to = [&](Index most) { return random_between(random, 1, most); };
  const Shape shape{up_to(3), up_to(25), up_to(seed % 4 == 0 ? 9 : seed % 4 == 1 ? 1100 : 90)};
  const auto [planes, rows, columns] = shape;
  const bool a = (seed & 4) != 0, b = (seed & 8) != 0, c = (seed & 16) != 0;

  const FftLayout layout = a ? FftLayout::interleaved : FftLayout::planar;
  const Index length = columns + up_to(40) - 1, pairs = ceil_div(rows, 2);
  const Shape packed = a ? Shape{planes, pairs, 2 * length} : Shape{planes, 2 * pairs, length};
  check_form(packed, shape, [&](Out out, In in, const float*) {
    return Pack{out, in, layout, b ? Padding::edge : Padding::zero};
  });
  check_form(shape, packed, [&](Out out, In in, const float* weights) {
    return Unpack{out, in, layout, 0.3F, b ? weights : nullptr};
  });
  check_form({ceil_div(planes, 2), rows + 5, 2 * (length + 7)}, shape, [&](Out out, In in, const float*) {
    return PackImages{out, in, 2, 7};
  });

  const Shape shares{planes, up_to(rows), columns};
  check_form(shares, shape, [](Out out, In in, const float*) { return SumRows{out, in, 0.3F}; });
  check_form(shares, shape, [](Out out, In in, const float*) { return SumFluctuation{out, in}; });
  check_form(shares, shape, [](Out out, In in, const float* weights) { return MixRows{out, in, weights}; });

  const Direction roll = Direction::at(std::array{0.0, 0.4, -3.0, 40.0}[up_to(4) - 1]);
  const UprightMap map{{-2.3, roll.cos, -roll.sin}, {-1.6, roll.sin, roll.cos}, columns, rows + 1};
  check_form({planes, rows + 2, columns + 4}, shape,
             [&](Out out, In in, const float*) { return Upright{out, in, 2, 1, map, a, b}; });

  const Shape band =
      a ? Shape{planes, Db5::coefficients(rows), columns} : Shape{planes, rows, Db5::coefficients(columns)};
  check_form(band, shape, [&](Out out, In in, const float*) { return WaveletSplit{out, in, a, b}; });
  check_form(shape, band, [&](Out out, In in, const float*) { return WaveletJoin{out, in, a, b, c, -0.7F}; });
}

}  // namespace
}  // namespace hst::test
