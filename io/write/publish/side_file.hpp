// Reports and previews replace those of an earlier run, but no file of the user's own.
#pragma once

#include <string>

#include "hst/observer.hpp"

namespace hst {

// A PNG file, with the mark by which a later run knows it.
std::string marked_png(std::string png);

// Call it before writing a side file. What has that name gets another, unless it is empty or hst's.
void set_foreign_file_aside(const std::string& name, const Observer& observer);

}  // namespace hst
