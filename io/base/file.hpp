#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "hst/error.hpp"
#include "hst/index.hpp"

namespace hst {

// A call to the operating system failed.
class SystemError : public Error {
 public:
  SystemError(std::string_view what, int code);
  int code() const { return code_; }  // As errno.

 private:
  int code_;
};

// Throws a SystemError that reads "<what>: <the system's words for errno>".
[[noreturn]] void fail_with_errno(std::string_view what);

// An open file that many threads may read or write at once. Errors name the file and the system's reason.
class File {
 public:
  // `create` empties a file that exists; `update_or_create` keeps what it holds.
  enum class Mode { read, update, create, update_or_create };

  File(std::string path, Mode mode);
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  const std::string& path() const { return path_; }
  int descriptor() const { return descriptor_; }
  Index size() const;

  // Fills all of `bytes`; a file that ends before is reported as truncated.
  void read_at(Index offset, std::span<std::byte> bytes) const;
  // A hint, so that the disk is read in large pieces.
  void expect_reads(Range bytes) const;
  void write_at(Index offset, std::span<const std::byte> bytes) const;
  void resize(Index bytes) const;
  void sync() const;
  // Network file systems report a failed write only here.
  void close();

 private:
  std::string path_;
  int descriptor_ = -1;
};

}  // namespace hst
