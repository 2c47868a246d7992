#include "io/base/text_file.hpp"

#include <iconv.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <optional>

#include "io/base/file.hpp"

namespace hst {
namespace {

// A pipe has no size to ask for.
std::string read_start(const std::string& path, Index most_bytes) {
  const File file(path, File::Mode::read);
  std::string bytes, piece(64 * kib, '\0');
  for (ssize_t moved = 1; moved != 0 && std::ssize(bytes) < most_bytes;) {
    moved = ::read(file.descriptor(), piece.data(), std::min(std::ssize(piece), most_bytes - std::ssize(bytes)));
    if (moved < 0 && errno != EINTR) fail_with_errno("cannot read " + path);
    if (moved > 0) bytes.append(piece, 0, moved);
  }
  return bytes;
}

// Empty if the bytes are not in that encoding.
std::optional<std::string> convert(std::string bytes, const char* from, const char* to = "UTF-8") {
  iconv_t opened = iconv_open(to, from);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) fail_with_errno(concat("cannot decode ", from));
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string text(2 * bytes.size(), '\0');
  char *in = bytes.data(), *out = text.data();
  std::size_t unread = bytes.size(), room = text.size();
  iconv(converter.get(), &in, &unread, &out, &room);
  text.resize(text.size() - room);
  return unread == 0 ? std::optional(text) : std::nullopt;
}

// Files do not state their encoding. UTF-16 starts with a byte order mark, or with an ASCII letter and so a zero.
std::optional<std::string> as_utf8(const std::string& bytes) {
  const std::string pairs = bytes.substr(0, bytes.size() / 2 * 2);  // A shell may have appended a line end.
  if (bytes.starts_with("\xfe\xff") || bytes.starts_with('\0')) return convert(pairs, "UTF-16BE", "UTF-8//IGNORE");
  if (bytes.starts_with("\xff\xfe") || bytes.find('\0') == 1) return convert(pairs, "UTF-16LE", "UTF-8//IGNORE");
  const std::optional<std::string> text = convert(bytes, "UTF-8");
  return text ? text : convert(bytes, "ISO-8859-1");
}

}  // namespace

std::string read_text_file(const std::string& path, Index most_bytes) {
  const std::string bytes = read_start(path, most_bytes + 1);
  const std::optional<std::string> converted = as_utf8(bytes);
  if (std::ssize(bytes) > most_bytes || !converted || converted->find('\0') != std::string::npos)
    throw UsageError(concat(path, " is not a text file of at most ", size_text(most_bytes), "; check the name"));
  const std::string& decoded = *converted;
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  std::string text;
  for (std::size_t at = decoded.starts_with(byte_order_mark) ? byte_order_mark.size() : 0; at < decoded.size(); ++at) {
    if (decoded[at] == '\r' && decoded[at + 1] == '\n') continue;
    text += decoded[at] == '\r' ? '\n' : decoded[at];
  }
  return text;
}

}  // namespace hst
