// The names of inputs.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hst {

enum class Format { hdf5, tiff, folder, stream, other };

// FILE or FILE::/path.
struct InputName {
  std::string file, path;
  Format format = Format::other;  // Told by the content, not by the name.
};

// Refuses a file that does not exist or cannot be read.
InputName examine_input(const std::string& name);

// Also refuses one that cannot hold frames.
InputName examine_frames_input(const std::string& name);

// With numbers in order of their values: a2 comes before a10.
void sort_naturally(std::vector<std::string>& names);

// The names of the TIFF files in a folder, or of its folders, in natural order. Hidden ones are left out.
std::vector<std::string> tiff_names_in(const std::string& folder);
std::vector<std::string> folder_names_in(const std::string& folder);

std::string path_in(const std::string& folder, const std::string& name);

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

// Such as "a, b, c and 4 more".
std::string list_text(const std::vector<std::string>& names);

}  // namespace hst
