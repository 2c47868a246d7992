#include "io/read/folders/image_series.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "hst/error.hpp"
#include "io/read/folders/counter.hpp"
#include "io/read/input/name_parts.hpp"
#include "io/read/input/names.hpp"

namespace hst {
namespace {

using Names = std::vector<SplitName>;

std::string folder_part(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }
std::string name_part(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// The name, with each number replaced by what `replacement(k)` gives and the text between by what `text` makes of it.
template <class Replacement, class Text>
std::string rewritten(const SplitName& one, const Replacement& replacement, const Text& text) {
  std::string result;
  Index done = 0;
  for (Index k = 0; k < std::ssize(one.numbers); ++k) {
    result += concat(text(part_of(one.name, {done, one.numbers[k].begin})), replacement(k));
    done = one.numbers[k].end;
  }
  return concat(result, text(image_stem(one.name).substr(done)));
}

std::string skeleton_of(const SplitName& one, char mark) {
  return rewritten(
      one, [&](Index) { return mark; }, std::identity());
}

// Cameras that roll over to a new file number all but the first: rec.tif, rec@0001.tif. That one gets a number here.
void number_first_files(Names& names, const std::function<bool(const std::string&)>& is_stack) {
  std::unordered_map<std::string, SplitName*> by_path;
  for (SplitName& one : names) by_path[one.path] = &one;
  // The names are in natural order, so the lowest number comes first.
  for (const SplitName& next : names) {
    if (next.numbers.empty()) continue;
    const Range number = next.numbers.back();
    const std::string digits(part_of(next.name, number));
    std::string before = next.name.substr(0, number.begin), after = next.name.substr(number.end);
    const bool is_bracketed = before.ends_with('(') && after.starts_with(')'), has_at = before.ends_with('@');
    before.erase(before.find_last_not_of("_-.@ (") + 1);
    const auto found = by_path.find(folder_part(next.path) + before + after.substr(is_bracketed ? 1 : 0));
    if (found == by_path.end()) continue;
    SplitName& first = *found->second;
    by_path.erase(found);
    const std::size_t lead = digits.find_first_not_of('0');
    if (lead == std::string::npos || !(has_at || (is_stack(first.path) && is_stack(next.path)))) continue;
    std::string own(digits.size(), '0');
    if (is_bracketed && digits != "1") own.back() = '1';
    first.name = std::string(next.name).replace(number.begin, number.size(), own);
    first.numbers = numbers_in_name(first.name);
    first.marked = next.marked;
  }
}

std::string pattern_for(const Names& names, const NumberColumn* counter) {
  const SplitName& first = names[0];
  const std::string ending = first.name.substr(image_stem(first.name).size());
  const auto all = [&](const auto& holds) { return std::ranges::all_of(names, holds); };
  const auto unnumbered =
      std::ranges::find_if(names, [](const SplitName& one) { return name_part(one.path) != one.name; });
  if (unnumbered != names.end())
    return concat(folder_part(first.path), escaped_for_pattern(image_stem(name_part(unnumbered->path))), '*', ending);
  const auto number = [&](Index k) -> std::string {
    const std::string_view text = part_of(first.name, first.numbers[k]);
    if (all([&](const SplitName& one) { return part_of(one.name, one.numbers[k]) == text; })) return std::string(text);
    return counter != nullptr && counter->number == k && !counter->takes_next ? "#" : "*";
  };
  const bool is_alike = all([&](const SplitName& one) { return one.name.ends_with(ending); });
  return concat(folder_part(first.path), rewritten(first, number, escaped_for_pattern), is_alike ? ending : ".*");
}

ImageSeries::Counter kind_of_counter(const NumberColumn* counter) {
  using enum ImageSeries::Counter;
  if (counter == nullptr) return none;
  return counter->counts_in_ones() ? ones : counter->step > 0 ? even : counter->is_whole ? whole : none;
}

// Counts the files that the counter passes over, and notes what speaks against its order.
void find_gaps(ImageSeries& series, const NumberColumn* counter) {
  const Index count = std::ssize(series.files);
  series.files[0].missing_before = series.files[0].exposure;
  for (Index i = 1; i < count; ++i) {
    const NumberedFile& previous = series.files[i - 1];
    NumberedFile& file = series.files[i];
    const auto both = [&] { return concat(name_part(previous.path), " and ", name_part(file.path)); };
    const Index exposures_on = file.exposure - previous.exposure;
    if (counter != nullptr ? file.count == previous.count && exposures_on == 0 : file.numbers == previous.numbers) {
      if (series.problem.empty())
        series.problem = concat(series.pattern, " holds several series: ", both(),
                                " have the same number. Name one series with a pattern, or a range of its files");
    } else if (counter != nullptr && counter->step > 0) {
      const long double missing =
          std::round((file.count - previous.count) / counter->step) * series.exposures + exposures_on - 1;
      if (missing <= 1000 + 100 * count)
        file.missing_before = static_cast<Index>(missing);
      else if (series.problem.empty())
        series.problem = concat(series.pattern, " lacks files, or holds several series: its numbers leap between ",
                                both(), ". Name one series with a range, as in '", series.pattern, "[0:", i, "]'");
    }
  }
  if (series.counter == ImageSeries::Counter::whole && counter->ones > 0 && 10 * counter->ones >= count)
    series.warning = concat("the numbers of ", series.pattern, " step unevenly, as if many files were missing; its ",
                            count, " files are taken as they come");
}

ImageSeries ordered_series(const Names& names, const std::vector<NumberColumn>& columns, const CounterChoice& choice) {
  ImageSeries series{.pattern = pattern_for(names, choice.counter),
                     .name = folder_part(names[0].path) + skeleton_of(names[0], '#'),
                     .counter = kind_of_counter(choice.counter)};
  std::vector<const NumberColumn*> keys;
  if (choice.counter != nullptr) {
    series.padded_digits = choice.counter->padded_digits;
    keys.push_back(choice.counter);
  }
  for (const NumberColumn& column : columns) keys.push_back(&column);
  if (choice.exposure != nullptr) series.exposures = choice.exposure->distinct;
  const long double first_exposure = choice.exposure != nullptr ? std::ranges::min(choice.exposure->values) : 0;
  for (const Index i : order_by(keys, std::ssize(names))) {
    NumberedFile& file = series.files.emplace_back(NumberedFile{names[i].path});
    for (const NumberColumn& column : columns) file.numbers.push_back(column.values[i]);
    if (choice.counter != nullptr) file.count = choice.counter->values[i];
    if (choice.exposure != nullptr) file.exposure = static_cast<Index>(choice.exposure->values[i] - first_exposure);
  }
  series.has_two_counters = choice.rival != nullptr;
  if (series.has_two_counters)
    series.problem =
        concat("two numbers in the names count the files in different orders; mark the counter with #, as in '",
               series.pattern, "' or '", pattern_for(names, choice.rival), "'");
  else if (choice.runner_up != nullptr)
    series.warning = concat(
        "two numbers in the names count the files in different orders; taking the one with leading "
        "zeros, as in '",
        series.pattern, "'. '", pattern_for(names, choice.runner_up), "' takes the other");
  else if (choice.section != nullptr)
    series.warning =
        concat(series.pattern, " may hold several series: from ", name_part(series.first()), " to ",
               name_part(series.files.back().path), " another number than the counter has ", choice.section->distinct,
               " values. They are taken as one scan; a pattern picks one of them");
  find_gaps(series, choice.counter);
  return series;
}

void add_series(const Names& names, std::vector<ImageSeries>& series) {
  const std::vector<NumberColumn> columns = columns_of(names);
  const CounterChoice choice = choose_counter(columns, names[0].marked);
  if (choice.divider == nullptr) return series.push_back(ordered_series(names, columns, choice));
  std::map<long double, Names> parts;
  for (std::size_t i = 0; i < names.size(); ++i) parts[choice.divider->values[i]].push_back(names[i]);
  for (const auto& part : parts) add_series(part.second, series);
}

}  // namespace

std::vector<ImageSeries> group_into_series(const std::vector<ListedFile>& files,
                                           const std::function<bool(const std::string&)>& is_stack) {
  Names names;
  for (const ListedFile& file : files) {
    const std::string name = name_part(file.path);
    names.push_back({file.path, name, numbers_in_name(name), file.counter});
  }
  number_first_files(names, is_stack);
  std::unordered_map<std::string, std::size_t> known;
  std::vector<Names> groups;
  for (SplitName& one : names) {
    const std::string key = concat(folder_part(one.path), '\0', skeleton_of(one, '/'), '\0', format_by_name(one.name));
    const std::size_t group = known.try_emplace(key, groups.size()).first->second;
    groups.resize(known.size());
    groups[group].push_back(std::move(one));
  }
  std::vector<ImageSeries> series;
  for (const Names& group : groups) add_series(group, series);
  return series;
}

ImageSeries joined_by_name(const std::vector<ImageSeries>& series) {
  std::unordered_map<std::string, const NumberedFile*> files;
  std::vector<std::string> paths;
  for (const ImageSeries& one : series)
    for (const NumberedFile& file : one.files) paths.push_back(files.emplace(file.path, &file).first->first);
  sort_naturally(paths);
  ImageSeries joined{.counter = series[0].counter, .padded_digits = series[0].padded_digits};
  for (const std::string& path : paths) {
    NumberedFile file = *files.at(path);
    // Series that share a counter fill each other's gaps.
    if (const long double step = joined.files.empty() ? 1 : file.count - joined.files.back().count; step < 1)
      joined.counter = ImageSeries::Counter::none;
    else if (step <= file.missing_before)
      file.missing_before = static_cast<Index>(step) - 1;
    joined.files.push_back(std::move(file));
  }
  return joined;
}

ImageSeries pick_ranges(const std::vector<ImageSeries>& matched, const std::string& text) {
  const ImageSeries& first = matched[0];
  if (first.has_two_counters) throw Error(first.problem);
  const bool repeats = std::ranges::adjacent_find(first.files, {}, &NumberedFile::count) != first.files.end();
  const ImageSeries all = matched.size() > 1 || (repeats && !first.problem.empty()) ? joined_by_name(matched) : first;
  ImageSeries picked{.pattern = text, .name = text, .counter = all.counter, .padded_digits = all.padded_digits};
  for (const Range& range : FilePattern(text).ranges(std::ssize(all.files)))
    for (Index i = range.begin; i < range.end; ++i) {
      picked.files.push_back(all.files[i]);
      if (i == range.begin) picked.files.back().missing_before = 0;
    }
  // A file that is lost before a range shifts that range.
  const auto gaps = [](const ImageSeries& series) {
    return std::ranges::count_if(series.files, [](const NumberedFile& file) { return file.missing_before > 0; });
  };
  if (gaps(all) > gaps(picked))
    picked.warning =
        concat("the numbers of the files have gaps, and ", text, " counts only those that exist: it takes ",
               name_part(picked.first()), " to ", name_part(picked.files.back().path));
  return picked;
}

}  // namespace hst
