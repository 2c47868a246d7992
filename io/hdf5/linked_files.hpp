// Where the files lie that an HDF5 file names.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace hst::h5 {

// The files that were passed on the way to something, and what was doubtful about finding them.
struct Trail {
  std::vector<std::string> files, warnings;
  std::string moved_file;  // One of them that HDF5's own search would not arrive at.
};

// Each has a variable with folders to look in: HDF5_EXT_PREFIX, HDF5_VDS_PREFIX and HDF5_EXTFILE_PREFIX.
enum class Linked { by_link, as_source, as_raw_file };

// Finds the file that `referrer` calls `name`.
std::optional<std::string> seek_linked_file(const std::string& name, const std::string& referrer, Linked kind,
                                            Trail& trail);
// If there is none, it throws an Error that names both.
std::string find_linked_file(const std::string& name, const std::string& referrer, Linked kind, Trail& trail);

}  // namespace hst::h5
