// Whether the files that a run reads stay as they were.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/base/paths.hpp"

namespace hst {

class InputWatch {
 public:
  explicit InputWatch(const std::vector<std::string>& inputs);

  // One that has been written or replaced since. One that has only gone does not count: reading it either worked or
  // failed.
  std::optional<std::string> changed() const;
  // Throws if there is one.
  void check(const std::string& output) const;

 private:
  std::vector<std::pair<std::string, paths::Status>> files_;
};

}  // namespace hst
