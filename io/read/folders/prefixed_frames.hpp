// The frames that a scanner's file names by a prefix, among the other images of their folder.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hst/index.hpp"

namespace hst {

// Names such as rod_0001.tif. The likeliest folder and prefix come first.
struct FrameNaming {
  std::vector<std::string> folders;  // Each is empty, for the current one, or ends in a slash.
  std::vector<std::string> prefixes;
  std::string separator;
  Index digits = 0;  // 0 if not known.
};

struct PrefixedFrames {
  std::string pattern;                 // With # for the number.
  std::map<Index, std::string> files;  // By their numbers. Empty if none was found.
  bool is_renamed = false;             // They have none of the prefixes, but no other series is as long as the scan.
};

// Another separator or count of digits serves if no file has the stated ones.
PrefixedFrames find_prefixed_frames(const FrameNaming& naming, std::optional<Index> planned);

// What the path of a file beside this one starts with.
inline std::string folder_prefix_of(const std::string& file) { return file.substr(0, file.rfind('/') + 1); }

}  // namespace hst
