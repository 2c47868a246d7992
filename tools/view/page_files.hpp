// The files in page/, which the build puts into the program.
#pragma once

#include <span>
#include <string_view>

namespace hst::view {

struct PageFile {
  std::string_view name, content;
};

std::span<const PageFile> page_files();

}  // namespace hst::view
