#include "io/read/input/names.hpp"

#include <algorithm>
#include <filesystem>

#include "engine/settings/parse.hpp"
#include "hst/error.hpp"
#include "io/base/file.hpp"
#include "io/read/input/name_parts.hpp"
#include "io/read/input/pattern.hpp"
#include "io/read/storage/image_file.hpp"

namespace hst {
namespace {

namespace fs = std::filesystem;

Format format_of(const std::string& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) throw Error(concat("cannot open ", path, ": ", error.message()));
  if (fs::is_directory(status)) return Format::folder;
  if (!fs::is_regular_file(status)) return Format::stream;

  const File file(path, File::Mode::read);
  const auto has_at = [&](Index offset, std::string_view signature) {
    std::string found(signature.size(), '\0');
    if (offset + std::ssize(found) > file.size()) return false;
    file.read_at(offset, std::as_writable_bytes(std::span(found)));
    return found == signature;
  };
  // A user block of any power of two from 512 on may come first.
  for (Index offset = 0; offset < file.size(); offset = std::max<Index>(2 * offset, 512))
    if (has_at(offset, "\x89HDF\r\n\x1a\n")) return Format::hdf5;
  return image_format_of(file) ? Format::image : Format::other;
}

// Sorts as text in the natural order: each number gets its length in front.
std::string natural_key(std::string_view name) {
  std::string key;
  while (!name.empty()) {
    std::string_view number = name.substr(0, name.find_first_not_of("0123456789"));
    if (number.empty()) key += lower_case(name.substr(0, 1));
    name.remove_prefix(std::max<std::size_t>(number.size(), 1));
    if (number.empty()) continue;
    number.remove_prefix(std::min(number.find_first_not_of('0'), number.size()));
    key += concat('0', static_cast<char>(std::min<std::size_t>(number.size(), 127)), number);
  }
  return key;
}

std::vector<std::string> names_in(const std::string& folder, bool of_folders) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    std::string name = entry->path().filename();
    std::error_code ignored;
    if (!name.starts_with('.') && entry->is_directory(ignored) == of_folders) names.push_back(std::move(name));
  }
  if (error) throw SystemError("cannot read " + folder, error.value());
  sort_naturally(names);
  return names;
}

InputName split_at_dataset(const std::string& name) {
  std::error_code ignored;
  InputName input{.file = name};
  // The file's own name may hold "::" too.
  for (std::size_t at = name.rfind("::"); at != std::string::npos && at > 0 && !fs::exists(input.file, ignored);
       at = name.rfind("::", at - 1))
    input = {name.substr(0, at), name.substr(at + 2)};
  return input;
}

}  // namespace

InputName examine_input(const std::string& name) {
  InputName input = split_at_dataset(name);
  input.format = format_of(input.file);
  if (!input.path.empty() && input.format != Format::hdf5)
    throw Error(concat(input.file, " is not an HDF5 file, so it has no ", input.path));
  return input;
}

bool names_a_pattern(const std::string& name) {
  std::error_code ignored;
  return !fs::exists(split_at_dataset(name).file, ignored) && FilePattern(name).is_pattern();
}

InputName examine_frames_input(const std::string& name) {
  if (names_a_pattern(name)) return {.file = name, .format = Format::pattern};
  InputName input = examine_input(name);
  if (input.format == Format::stream) throw Error(input.file + " is a pipe or a device; save its content in a file");
  if (input.format != Format::other) return input;
  if (File(input.file, File::Mode::read).size() == 0)
    throw Error(input.file + " is empty, not an HDF5 or image file. Copy it again, or wait for its writer");
  throw Error(input.file +
              " is neither an HDF5 nor a TIFF, EDF or FITS file; give one of those, a folder of frames, or a "
              "scanner's .xtekct, .log or .pca file");
}

void sort_naturally(std::vector<std::string>& names) {
  std::vector<std::pair<std::string, std::string>> keyed;
  keyed.reserve(names.size());
  for (const std::string& name : names) keyed.emplace_back(natural_key(name), name);
  std::sort(keyed.begin(), keyed.end());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = std::move(keyed[i].second);
}

std::vector<std::string> file_names_in(const std::string& folder) { return names_in(folder, false); }
std::vector<std::string> folder_names_in(const std::string& folder) { return names_in(folder, true); }

std::vector<std::string> images_in(const std::string& folder) {
  std::vector<std::string> paths;
  for (const std::string& name : file_names_in(folder))
    if (!format_by_name(name).empty()) paths.push_back(path_in(folder, name));
  return paths;
}

std::string path_in(const std::string& folder, const std::string& name) {
  return concat(folder, folder.ends_with('/') ? "" : "/", name);
}

std::string list_text(const std::vector<std::string>& names) {
  constexpr std::size_t shown = 6;
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), shown); ++i) text += concat(i > 0 ? ", " : "", names[i]);
  return names.size() > shown ? concat(text, " and ", names.size() - shown, " more") : text;
}

}  // namespace hst
