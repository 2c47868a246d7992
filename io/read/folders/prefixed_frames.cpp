#include "io/read/folders/prefixed_frames.hpp"

#include <algorithm>
#include <set>

#include "engine/settings/parse.hpp"
#include "hst/source.hpp"
#include "hst/text.hpp"
#include "io/base/paths.hpp"
#include "io/read/input/name_parts.hpp"
#include "io/read/input/names.hpp"
#include "io/read/input/pattern.hpp"
#include "io/read/input/table_text.hpp"

namespace hst {
namespace {

std::size_t start_of_last_digits(std::string_view stem) { return stem.find_last_not_of("0123456789") + 1; }

struct NameAfterPrefix {
  std::string name, separator, digits;
  Index number = 0;
};

// A prefix may end in digits itself, so the number is only what follows it.
std::vector<NameAfterPrefix> names_after(const std::string& prefix, const std::string& separator,
                                         const std::vector<std::string>& names) {
  std::vector<NameAfterPrefix> found;
  for (const std::string& name : names) {
    const std::string stem = lower_case(image_stem(name));
    if (!stem.starts_with(lower_case(prefix))) continue;
    const std::string rest = stem.substr(prefix.size());
    const std::string between = rest.substr(0, start_of_last_digits(rest)), digits = rest.substr(between.size());
    const std::optional<double> number = number_in(digits);
    if (number && *number <= max_projections &&
        (between == separator || (between.size() <= 1 && contains("_-. ", between))))
      found.push_back({name, between, digits, static_cast<Index>(*number)});
  }
  return found;
}

// The frames of rod1 start with rod too, but have a digit more than its own.
PrefixedFrames frames_with(const std::string& folder, const std::string& prefix, const FrameNaming& naming, Index last,
                           const std::vector<std::string>& names) {
  const std::string stated_separator = lower_case(naming.separator);
  const std::vector<NameAfterPrefix> candidates = names_after(prefix, stated_separator, names);
  std::set<std::pair<std::string, Index>> forms;
  for (const NameAfterPrefix& one : candidates)
    if (one.number <= last) forms.emplace(one.separator, std::ssize(one.digits));
  if (const std::pair stated(stated_separator, naming.digits); forms.contains(stated)) forms = {stated};

  PrefixedFrames most;
  for (const auto& [separator, digits] : forms) {
    PrefixedFrames frames;
    for (const NameAfterPrefix& one : candidates) {
      const bool outgrows = std::ssize(one.digits) > digits && one.digits[0] != '0' && one.number <= last;
      if (one.separator != separator || (std::ssize(one.digits) != digits && !outgrows)) continue;
      if (frames.files.empty())
        frames.pattern = concat(folder, escaped_for_pattern(one.name.substr(0, prefix.size() + separator.size())), '#',
                                one.name.substr(image_stem(one.name).size()));
      frames.files.emplace(one.number, folder + one.name);
    }
    if (frames.files.size() > most.files.size()) most = std::move(frames);
  }
  return most;
}

// Slices may be as many as the projections.
std::optional<std::string> prefix_of_only_series(const std::vector<std::string>& names, Index planned) {
  std::map<std::string, Index> counts;
  for (const std::string& name : names) ++counts[name.substr(0, start_of_last_digits(image_stem(name)))];
  std::erase_if(counts, [&](const auto& series) {
    return series.second < planned || series.second > planned + 1 ||
           has_any_word(letter_words(series.first), "rec|recon|slice|slices");
  });
  return counts.size() == 1 ? std::optional(counts.begin()->first) : std::nullopt;
}

std::vector<std::string> tiff_names_in(const std::string& folder) {
  std::vector<std::string> names;
  if (paths::is_folder(folder + '.')) names = file_names_in(folder + '.');
  std::erase_if(names, [](const std::string& name) { return format_by_name(name) != "TIFF"; });
  return names;
}

}  // namespace

PrefixedFrames find_prefixed_frames(const FrameNaming& naming, std::optional<Index> planned) {
  const Index last = planned ? *planned + 1 : max_projections;
  PrefixedFrames renamed;
  for (const std::string& folder : naming.folders) {
    const std::vector<std::string> names = tiff_names_in(folder);
    for (const std::string& prefix : naming.prefixes)
      if (PrefixedFrames frames = frames_with(folder, prefix, naming, last, names);
          !prefix.empty() && !frames.files.empty())
        return frames;
    if (const auto prefix = planned && renamed.files.empty() ? prefix_of_only_series(names, *planned) : std::nullopt)
      renamed = frames_with(folder, *prefix, {}, last, names);
  }
  renamed.is_renamed = !renamed.files.empty();
  return renamed;
}

}  // namespace hst
