// Bytes that wait between two passes: in host memory, or in an unnamed file in the folder for temporary files.
#pragma once

#include <cstdio>
#include <memory>
#include <span>
#include <string>

#include "hst/index.hpp"

namespace hst {

// Many threads may read and write different places at once.
class SpillSpace {
 public:
  // `content` is for messages.
  SpillSpace(Index bytes, bool in_memory, std::string content);

  void write(Index offset, std::span<const std::byte> from);
  void read(Index offset, std::span<std::byte> to) const;

 private:
  [[noreturn]] void fail() const;

  struct Close {
    void operator()(std::FILE* file) const noexcept { std::fclose(file); }
  };
  Index bytes_;
  std::string content_, folder_;
  std::unique_ptr<std::byte[]> memory_;
  std::unique_ptr<std::FILE, Close> file_;
};

}  // namespace hst
