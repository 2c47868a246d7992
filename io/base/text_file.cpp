#include "io/base/text_file.hpp"

#include <unistd.h>

#include <bit>
#include <cerrno>

#include "io/base/file.hpp"

namespace hst {
namespace {

// A pipe has no size to ask for.
std::string read_start(const std::string& path, Index most_bytes) {
  const File file(path, File::Mode::read);
  std::string bytes(most_bytes, '\0');
  std::size_t size = 0;
  for (ssize_t moved = 1; moved != 0 && size<bytes.size(); size += moved> 0 ? moved : 0) {
    moved = ::read(file.descriptor(), &bytes[size], bytes.size() - size);
    if (moved < 0 && errno != EINTR) fail_with_errno("cannot read " + path);
  }
  bytes.resize(size);
  return bytes;
}

unsigned byte_at(std::string_view bytes, std::size_t at) { return at < bytes.size() ? bytes[at] & 0xffU : 0; }

void append_utf8(std::string& text, unsigned code) {
  const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr unsigned first_marks[] = {0, 0xc0, 0xe0, 0xf0};
  text += static_cast<char>(first_marks[more] | code >> 6 * more);
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
}

bool is_utf8(std::string_view bytes) {
  for (std::size_t at = 0; at < bytes.size();) {
    const int length = std::countl_one(static_cast<unsigned char>(bytes[at++]));
    if (length == 1 || length > 4) return false;
    for (int i = 1; i < length; ++i)
      if ((byte_at(bytes, at++) & 0xc0) != 0x80) return false;
  }
  return true;
}

std::string as_utf8(const std::string& bytes) {
  std::string text;
  const bool is_big_endian = bytes.starts_with("\xfe\xff") || bytes.starts_with('\0');
  if (is_big_endian || bytes.starts_with("\xff\xfe") || (bytes.size() > 1 && bytes[1] == '\0')) {
    const auto unit_at = [&](std::size_t at) {
      return byte_at(bytes, at + (is_big_endian ? 0 : 1)) << 8 | byte_at(bytes, at + (is_big_endian ? 1 : 0));
    };
    for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
      const unsigned unit = unit_at(at);
      const bool starts_pair = (unit & 0xfc00) == 0xd800;
      if (starts_pair) at += 2;
      append_utf8(text, starts_pair ? 0x10000 + ((unit & 0x3ff) << 10 | (unit_at(at) & 0x3ff)) : unit);
    }
    return text;
  }
  if (is_utf8(bytes)) return bytes;
  for (const char letter : bytes) append_utf8(text, letter & 0xffU);
  return text;
}

}  // namespace

std::string read_text_file(const std::string& path, Index most_bytes) {
  const std::string bytes = read_start(path, most_bytes + 1), decoded = as_utf8(bytes);
  if (std::ssize(bytes) > most_bytes || decoded.find('\0') != std::string::npos)
    throw UsageError(concat(path, " is not a text file of at most ", size_text(most_bytes), "; check the name"));
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  std::string text;
  for (std::size_t at = decoded.starts_with(byte_order_mark) ? byte_order_mark.size() : 0; at < decoded.size(); ++at) {
    if (decoded[at] == '\r' && decoded[at + 1] == '\n') continue;
    text += decoded[at] == '\r' ? '\n' : decoded[at];
  }
  return text;
}

}  // namespace hst
