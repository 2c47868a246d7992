// How a whole volume takes the place of what hst wrote before, and of nothing else.
#pragma once

#include <string>
#include <vector>

#include "io/write/formats/format.hpp"

namespace hst {

struct Move {
  std::string from, to;
};

// All paths are resolved.
class Replacement {
 public:
  // What gives way goes into the folder `retired`.
  Replacement(std::string volume, std::string output, std::string retired, const OutputFormat& format);

  // In order. Refuses if a name that the volume needs is taken by something that hst did not write.
  std::vector<Move> moves() const;
  // Lets the same people read the new files as could read the old.
  void pass_on_permissions() const;

 private:
  std::vector<Move> moves_of_file() const;
  std::vector<Move> moves_of_folder() const;
  std::vector<Move> moves_of_numbered_files() const;
  void retire(const std::string& path, std::vector<Move>& moves) const;

  std::string volume_, output_, retired_;
  OutputFormat::Form form_;
  std::string new_parts_, parts_;
  std::vector<std::string> old_files_;
};

// The folder that holds the parts of the output at `path`.
std::string parts_folder_of(const std::string& path);

}  // namespace hst
