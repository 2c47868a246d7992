#include "engine/run/spill_space.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include "hst/error.hpp"

namespace hst {

SpillSpace::SpillSpace(Index bytes, bool in_memory, std::string content) : bytes_(bytes), content_(std::move(content)) {
  if (in_memory || bytes == 0) {
    memory_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
    return;
  }
  const char* folder = std::getenv("TMPDIR");
  folder_ = folder != nullptr && *folder != '\0' ? folder : "/var/tmp";  // /tmp is often memory itself.
  std::string path = folder_ + "/hst-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) fail();
  file_.reset(fdopen(descriptor, "r+"));
  if (unlink(path.c_str()) != 0 || !file_) fail();
  if ((errno = posix_fallocate(descriptor, 0, bytes)) != 0) fail();
}

void SpillSpace::fail() const {
  const std::string reason = std::generic_category().message(errno);
  throw Error(concat("cannot keep ", size_text(bytes_), " of ", content_, " in ", folder_, ": ", reason,
                     "; raise --memory, or set TMPDIR to a folder with room"));
}

void SpillSpace::write(Index offset, std::span<const std::byte> from) {
  if (memory_)
    std::memcpy(&memory_[offset], from.data(), from.size());
  else if (pwrite(fileno(file_.get()), from.data(), from.size(), offset) != std::ssize(from))
    fail();
}

void SpillSpace::read(Index offset, std::span<std::byte> to) const {
  if (memory_)
    std::memcpy(to.data(), &memory_[offset], to.size());
  else if (pread(fileno(file_.get()), to.data(), to.size(), offset) != std::ssize(to))
    fail();
}

}  // namespace hst
