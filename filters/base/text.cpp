#include "hst/text.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include "hst/view.hpp"

namespace hst {
namespace {

template <class Real>
std::string shortest(Real value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

}  // namespace

std::string to_text(double value) { return shortest(value); }
std::string to_text(float value) { return shortest(value); }

std::string rounded_text(double value, int decimals) {
  const double scale = std::pow(10.0, decimals);
  return to_text(std::round(value * scale) / scale + 0.0);  // Adding zero turns -0 into 0.
}

std::string size_text(Index bytes) {
  if (bytes < kib) return count_text(bytes, "byte");
  double value = static_cast<double>(bytes) / kib;
  for (const char* unit : {" KiB", " MiB", " GiB"}) {
    if (value < kib) return rounded_text(value, 1) + unit;
    value /= kib;
  }
  return rounded_text(value, 1) + " TiB";
}

std::string shape_text(const Shape& shape) { return concat(shape.planes, " x ", shape.rows, " x ", shape.columns); }

std::string count_text(Index count, std::string_view noun) { return concat(count, ' ', noun, count == 1 ? "" : "s"); }

}  // namespace hst
