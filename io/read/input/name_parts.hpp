// The name of an image file, split into words and numbers.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hst/index.hpp"

namespace hst {

// "TIFF", "EDF" or "FITS" by the name's ending, or nothing.
std::string_view format_by_name(std::string_view name);

// Without the ending of an image format.
std::string_view image_stem(std::string_view name);

// Where the numbers of a name's stem are. One may have decimals, and a sign if no letter or digit comes before that.
std::vector<Range> numbers_in_name(std::string_view name);

// The runs of letters, in lower case. A capital after a small letter opens a word, as in FlatBefore.
std::vector<std::string> words_in_name(std::string_view name);

inline std::string_view part_of(std::string_view text, Range part) { return text.substr(part.begin, part.size()); }

}  // namespace hst
