#include "io/write/publish/side_file.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "io/base/file.hpp"
#include "io/base/json_text.hpp"
#include "io/base/paths.hpp"

namespace hst {
namespace {

using namespace std::string_view_literals;

// The text chunk "Software: hst", with its length and checksum. It follows the header.
constexpr std::string_view png_mark = "\0\0\0\x0ctEXtSoftware\0hst\x00\x22\x30\xcf"sv;
constexpr std::size_t png_header_bytes = 33;

bool is_preview(std::string_view content) {
  return content.substr(std::min(png_header_bytes, content.size())).starts_with(png_mark);
}

bool is_report(const std::string& content) {
  const Json json = Json::parse(content, nullptr, false);
  constexpr const char* keys[] = {"format_version", "version", "scan", "output", "projector", "warnings", "seconds"};
  return std::ranges::all_of(keys, [&](const char* key) { return json.contains(key); });
}

bool is_own_side_file(const std::string& path, Index bytes) {
  if (bytes > 64 * mib) return false;
  try {
    const std::string content = paths::read_file(path);
    return is_preview(content) || is_report(content);
  } catch (const SystemError&) {
    return false;
  }
}

}  // namespace

std::string marked_png(std::string png) { return png.insert(png_header_bytes, png_mark); }

void set_foreign_file_aside(const std::string& name, const Observer& observer) {
  const std::string path = paths::resolved(name);
  const auto status = paths::status_of(path);
  if (!status || status->bytes == 0 || is_own_side_file(path, status->bytes)) return;
  std::string kept = path + ".kept";
  for (Index number = 2; paths::is_taken(kept); ++number) kept = concat(path, ".kept", number);
  paths::move(path, kept);
  observer.warn(concat(name, " was there already and does not look like hst's, so it is kept as ", kept));
}

}  // namespace hst
