#pragma once

#include <cstdlib>
#include <string_view>
#include <vector>

#include "hst/error.hpp"
#include "io/read/storage/image_file.hpp"
#include "tests/fuzz/file_of.hpp"

namespace hst::test {

// A file is refused when it is opened, or else all that it claims to hold can be read from it.
inline void read_image(std::string_view content) {
  StackPtr stack;
  try {
    stack = open_image(file_of(content));
  } catch (const Error&) {
    return;
  }
  const Shape& shape = stack->info().shape;
  if (shape.size() == 0 || shape.size() > std::ssize(content)) std::abort();
  const Index row_bytes = shape.columns * sample_bytes(stack->info().type);
  std::vector<std::byte> samples(shape.planes * shape.rows * row_bytes);
  Scratch scratch;
  stack->read({{{0, shape.planes, 0}}, {{0, shape.rows, 0}}, {0, shape.columns}},
              {samples.data(), shape.rows * row_bytes, row_bytes}, scratch);
}

}  // namespace hst::test
