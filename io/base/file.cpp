#include "io/base/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace hst {

SystemError::SystemError(std::string_view what, int code)
    : Error(concat(what, ": ", std::generic_category().message(code))), code_(code) {}

void fail_with_errno(std::string_view what) { throw SystemError(what, errno); }

File::File(std::string path, Mode mode) : path_(std::move(path)) {
  constexpr int flags[] = {O_RDONLY, O_RDWR, O_RDWR | O_CREAT | O_TRUNC, O_RDWR | O_CREAT};
  descriptor_ = ::open(path_.c_str(), flags[static_cast<int>(mode)] | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail_with_errno(concat(mode >= Mode::create ? "cannot create " : "cannot open ", path_));
}

File::File(File&& other) noexcept : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

Index File::size() const {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0) fail_with_errno("cannot read " + path_);
  return status.st_size;
}

void File::read_at(Index offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t moved = ::pread(descriptor_, bytes.data(), bytes.size(), offset);
    if (moved < 0 && errno == EINTR) continue;
    if (moved < 0) fail_with_errno("cannot read " + path_);
    if (moved == 0) throw Error(concat(path_, " is truncated: it ends before byte ", offset + std::ssize(bytes)));
    offset += moved;
    bytes = bytes.subspan(moved);
  }
}

void File::expect_reads(Range bytes) const {
  if (!bytes.empty()) ::posix_fadvise(descriptor_, bytes.begin, bytes.size(), POSIX_FADV_WILLNEED);
}

void File::write_at(Index offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t moved = ::pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (moved < 0 && errno == EINTR) continue;
    if (moved < 0) fail_with_errno("cannot write " + path_);
    offset += moved;
    bytes = bytes.subspan(moved);
  }
}

void File::resize(Index bytes) const {
  if (::ftruncate(descriptor_, bytes) != 0) fail_with_errno("cannot write " + path_);
}

void File::sync() const {
  if (::fdatasync(descriptor_) != 0) fail_with_errno("cannot write " + path_);
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) fail_with_errno("cannot write " + path_);
}

}  // namespace hst
