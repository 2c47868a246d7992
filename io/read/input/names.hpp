// The names of inputs.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hst {

enum class Format { hdf5, image, folder, pattern, stream, other };

// FILE, FILE::/path, or a pattern of image files.
struct InputName {
  std::string file, path;
  Format format = Format::other;  // Told by the content, not by the name.
};

// Refuses a file that does not exist or cannot be read.
InputName examine_input(const std::string& name);

// Also takes a pattern, and refuses a file that cannot hold frames.
InputName examine_frames_input(const std::string& name);

// With numbers in order of their values: a2 comes before a10.
void sort_naturally(std::vector<std::string>& names);

// The names of the files in a folder, or of its folders, in natural order. Hidden ones are left out.
std::vector<std::string> file_names_in(const std::string& folder);
std::vector<std::string> folder_names_in(const std::string& folder);

// The paths of the files in a folder that are named as TIFF, EDF or FITS, in natural order.
std::vector<std::string> images_in(const std::string& folder);

std::string path_in(const std::string& folder, const std::string& name);

// Whether frames of this name are those of a pattern, since it has wildcards and names no file or dataset.
bool names_a_pattern(const std::string& name);

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

// Such as "a, b, c and 4 more".
std::string list_text(const std::vector<std::string>& names);

}  // namespace hst
