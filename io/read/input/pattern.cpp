#include "io/read/input/pattern.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "engine/settings/parse.hpp"
#include "hst/error.hpp"
#include "io/base/paths.hpp"
#include "io/read/input/name_parts.hpp"
#include "io/read/input/names.hpp"

namespace hst {
namespace {

constexpr std::string_view wildcards = "*?[#";

bool has_wildcard(std::string_view text) { return text.find_first_of(wildcards) != std::string_view::npos; }

bool glob_matches(const std::string& pattern, const std::string& name) {
  return pattern == name || ::fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
}

// `pattern` is empty, for the current folder, or ends in a slash. So do the results.
std::vector<std::string> folders_matching(const std::string& pattern) {
  std::vector<std::string> folders{""};
  for (std::size_t begin = 0, end = 0; begin < pattern.size() && !folders.empty(); begin = end + 1) {
    end = pattern.find('/', begin);
    const std::string part = pattern.substr(begin, end - begin);
    std::vector<std::string> below;
    for (const std::string& folder : folders) {
      if (paths::is_folder(folder + part + '/')) {
        below.push_back(folder + part + '/');
      } else if (has_wildcard(part)) {
        for (const std::string& name : folder_names_in(folder + '.'))
          if (glob_matches(part, name)) below.push_back(folder + name + '/');
      }
    }
    folders = std::move(below);
  }
  return folders;
}

}  // namespace

FilePattern::FilePattern(const std::string& text) : text_(text) {
  std::string files = text;
  if (const std::size_t open = text.rfind('['); open != std::string::npos && text.ends_with(']'))
    if (ranges_ = parse_ranges(text.substr(open + 1, text.size() - open - 2)); has_ranges()) files.resize(open);
  while (files.size() > 1 && files.ends_with('/')) files.pop_back();
  folder_ = files.substr(0, files.rfind('/') + 1);
  name_ = files.substr(folder_.size());
}

// Nothing, if the brackets hold letters to match instead.
std::vector<FilePattern::Ends> FilePattern::parse_ranges(std::string_view text) {
  std::vector<Ends> ranges;
  for (const std::string_view range : split(text, ',')) {
    const std::vector<std::string_view> ends = split(range, ':');
    if (ends.size() != 2) return {};
    const auto end = [](std::string_view number) {
      return number.empty() ? std::nullopt : std::optional(parse_integer(number, -largest_integer));
    };
    try {
      ranges.push_back({end(ends[0]), end(ends[1])});
    } catch (const UsageError&) {
      return {};
    }
  }
  return ranges;
}

bool FilePattern::is_pattern() const {
  return has_ranges() || has_wildcard(name_) || (has_wildcard(folder_) && !folder());
}

std::optional<std::string> FilePattern::folder() const {
  return paths::is_folder(folder_ + '.') ? std::optional(folder_) : std::nullopt;
}

std::optional<ListedFile> FilePattern::match(const std::string& name) const {
  if (glob_matches(name_, name)) return ListedFile{name};
  std::size_t mark = name_.rfind('#');
  while (mark != std::string::npos && mark > 0 && name_[mark - 1] == '[') mark = name_.rfind('#', mark - 1);
  if (mark == std::string::npos) return std::nullopt;
  // No name holds a slash, so one stands for the number on both sides.
  const std::string pattern = concat(name_.substr(0, mark), '/', name_.substr(mark + 1));
  const std::vector<Range> numbers = numbers_in_name(name);
  for (Index k = std::ssize(numbers) - 1; k >= 0; --k)
    if (glob_matches(pattern, concat(name.substr(0, numbers[k].begin), '/', name.substr(numbers[k].end))))
      return ListedFile{name, k};
  return std::nullopt;
}

std::vector<ListedFile> FilePattern::files() const {
  std::vector<ListedFile> named_as_images, in_folders, others;
  for (const std::string& folder : folders_matching(folder_)) {
    for (const std::string& name : file_names_in(folder + '.'))
      if (const auto file = match(name))
        (format_by_name(name).empty() ? others : named_as_images).push_back({folder + name, file->counter});
    for (const std::string& name : folder_names_in(folder + '.'))
      if (match(name))
        for (const std::string& path : images_in(folder + name)) in_folders.push_back({path});
  }
  // The logs beside the frames match a pattern such as tomo_* too.
  for (const std::vector<ListedFile>* files : {&named_as_images, &in_folders, &others})
    if (!files->empty()) return *files;
  throw Error(concat("cannot open ", text_, ": No such file or directory, and no file matches it as a pattern"));
}

std::vector<Range> FilePattern::ranges(Index count) const {
  std::vector<Range> ranges;
  for (const Ends& ends : ranges_) {
    const auto position = [&](Index end) { return end < 0 ? count + end : end; };
    const Range range{position(ends.from.value_or(0)), position(ends.to.value_or(count))};
    if (range.empty() || !Range{ranges.empty() ? 0 : ranges.back().end, count}.contains(range))
      throw Error(concat(text_, " matches ", count_text(count, "file"), ", so its ranges must ascend within 0:", count,
                         " and not be empty"));
    ranges.push_back(range);
  }
  return ranges;
}

std::string FilePattern::stem() const {
  // Each wildcard goes together with the separators that lead to it.
  constexpr std::string_view separators = "_-.@ ";
  const auto fixed_text = [&](std::string_view name) {
    std::string text;
    for (std::size_t at = 0; at < name.size(); ++at) {
      if (!has_wildcard(name.substr(at, 1))) {
        text += name[at];
        continue;
      }
      text.erase(text.find_last_not_of(separators) + 1);
      if (name[at] == '[') at = std::min(name.find(']', at + 2), name.size());
    }
    return text.erase(0, text.find_first_not_of(separators));
  };
  const std::size_t dot = name_.rfind('.');
  const bool has_ending = dot != std::string::npos && (!format_by_name(name_).empty() || name_.ends_with('*'));
  std::string stem = fixed_text(has_ending ? name_.substr(0, dot) : name_);
  if (stem.empty()) stem = fixed_text(paths::name_of(folder() ? paths::resolved(folder_ + '.') : folder_));
  if (stem.empty()) stem = "scan";
  for (const Ends& ends : ranges_)
    if (ends.from || ends.to) stem += concat('_', ends.from.value_or(0), '-', ends.to ? to_text(*ends.to) : "end");
  return stem;
}

std::string escaped_for_pattern(std::string_view text) {
  std::string escaped;
  for (const char letter : text) escaped += has_wildcard({&letter, 1}) ? concat('[', letter, ']') : to_text(letter);
  return escaped;
}

}  // namespace hst
