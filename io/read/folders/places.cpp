#include "io/read/folders/places.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "hst/error.hpp"
#include "hst/source.hpp"
#include "hst/text.hpp"
#include "io/base/paths.hpp"
#include "io/read/input/name_parts.hpp"

namespace hst {
namespace {

using Counts = std::set<long double>;

bool shares_counter(const ImageSeries& other, const ImageSeries& projections) {
  using enum ImageSeries::Counter;
  if (projections.counter != ones || other.counter == none) return false;
  // A counter that has outgrown its padding has no zeros left.
  if (other.padded_digits != projections.padded_digits && other.padded_digits > 0 && projections.padded_digits > 0)
    return false;
  return std::ranges::none_of(other.files, [&](const NumberedFile& file) {
    return std::ranges::binary_search(projections.files, file.count, {}, &NumberedFile::count);
  });
}

// Before the first projection that has this number or a higher one.
double position_at(long double count, const ProjectionFiles& projections) {
  const std::vector<NumberedFile>& files = projections.series.files;
  const Index next = std::ranges::lower_bound(files, count, {}, &NumberedFile::count) - files.begin();
  return static_cast<double>(next < std::ssize(files) ? projections.planes[next].begin
                                                      : projections.planes.back().end) -
         0.5;
}

// The first values of its runs, if they start with the scan and reach far into it: ref_0000, ref_0900, ref_1800.
Counts projection_marks(const Counts& values, const ImageSeries& projections) {
  Counts marks;
  for (auto value = values.begin(); value != values.end(); ++value)
    if (marks.empty() || *value - *std::prev(value) >= 5) marks.insert(*value);
  const long double first = projections.files.front().count, last = projections.files.back().count;
  const bool spans_scan = marks.size() > 1 && *marks.begin() <= first + 1 && 2 * *marks.rbegin() >= first + last &&
                          *std::prev(marks.end(), 2) <= last;
  return spans_scan ? marks : Counts{};
}

// The flats have alike names, in which one number may say at which projection each was taken.
void place_by_marks(const std::vector<PlacedFlats*>& flats, const ProjectionFiles& projections) {
  std::size_t numbers = flats[0]->series->files[0].numbers.size();
  for (const PlacedFlats* one : flats)
    for (const NumberedFile& file : one->series->files) numbers = std::min(numbers, file.numbers.size());
  for (std::size_t k = numbers; k-- > 0;) {
    Counts values;
    for (const PlacedFlats* one : flats)
      for (const NumberedFile& file : one->series->files) values.insert(file.numbers[k]);
    const Counts marks = projection_marks(values, projections.series);
    if (marks.empty()) continue;
    for (PlacedFlats* one : flats)
      for (std::size_t i = 0; i < one->positions.size(); ++i) {
        const long double mark = *std::prev(marks.upper_bound(one->series->files[i].numbers[k]));
        const bool is_first = mark == *marks.begin(), is_last = mark >= projections.series.files.back().count;
        one->positions[i] = is_first ? -0.5 : position_at(is_last ? mark + 1 : mark, projections);
      }
    return;
  }
}

// A camera that rolls over names its second file rec@0001.tif.
bool is_later_roll(const std::string& path) {
  const std::string_view stem = image_stem(path);
  const std::size_t at = stem.find_last_not_of("0123456789");
  return at != std::string_view::npos && stem.substr(at).starts_with("@0") &&
         stem.find_first_not_of('0', at + 1) != std::string_view::npos;
}

bool has_number(std::span<const ImageSeries* const> references, long double number) {
  return std::ranges::any_of(references, [&](const ImageSeries* series) {
    return std::ranges::any_of(series->files, [&](const NumberedFile& file) { return file.count == number; });
  });
}

}  // namespace

void check_stacks_follow(const ProjectionFiles& projections, std::span<const ImageSeries* const> references,
                         std::vector<std::string>& warnings) {
  const std::vector<NumberedFile>& files = projections.series.files;
  const Index pages = projections.planes[0].size();
  if (pages < 2) return;
  const std::string& pattern = projections.series.pattern;
  if (is_later_roll(files[0].path))
    throw Error(concat(pattern, " lacks a file: a camera that writes ", paths::name_of(files[0].path),
                       " starts with one that has no number. Put that file back, or take these alone with '", pattern,
                       "[:]'"));
  const std::vector<long double>& first = files[0].numbers;
  for (std::size_t k = 0; k < first.size(); ++k) {
    if (first[k] > max_projections) continue;
    // The number is that of a frame if the name has the last frame's too, or if it mostly goes up by a file's frames.
    Index evidence = k + 1 < first.size() && first[k + 1] - first[k] + 1 == pages ? 1 : 0;
    std::vector<std::size_t> gaps;
    for (std::size_t i = 1; i < files.size(); ++i) {
      const long double due = files[i - 1].numbers[k] + projections.planes[i - 1].size(), found = files[i].numbers[k];
      const bool names_last_frame = found - files[i - 1].numbers[k] == projections.planes[i].size();
      if (found == due || names_last_frame)
        ++evidence;
      else if (found < due)
        evidence -= std::ssize(files);
      else if (!has_number(references, due))
        gaps.push_back(i);
    }
    if (gaps.empty()) continue;
    const std::string fact =
        concat(paths::name_of(files[gaps[0] - 1].path), " has ", projections.planes[gaps[0] - 1].size(),
               " frames, and the next file is ", paths::name_of(files[gaps[0]].path));
    if (evidence >= std::ssize(gaps))
      throw Error(concat(pattern, " lacks a file: ", fact, ". Put the missing one back"));
    if (files.size() == 2 && std::fmod(files[1].numbers[k] - first[k], pages) == 0)
      warnings.push_back(concat(fact, "; if those numbers count frames, a file is missing between them"));
  }
}

void close_shared_gaps(ImageSeries& projections, std::span<const ImageSeries* const> references,
                       std::vector<std::string>& warnings) {
  // Flats and darks that have the same number each count for themselves.
  std::map<long double, Index> uses;
  for (const ImageSeries* series : references)
    if (shares_counter(*series, projections))
      for (const NumberedFile& file : series->files) ++uses[file.count];
  Counts taken;
  for (const auto& [count, times] : uses)
    if (times == 1) taken.insert(count);

  std::vector<NumberedFile>& files = projections.files;
  for (std::size_t i = 1; i < files.size(); ++i) {
    const auto from = taken.upper_bound(files[i - 1].count), to = taken.lower_bound(files[i].count);
    // What is lost between two flats was a flat.
    if (files[i].missing_before > 0 && from != to)
      files[i].missing_before -= static_cast<Index>(*std::prev(to) - *from) + 1;
  }
  const auto check_end = [&](long double hole, std::string_view side) {
    if (hole >= 1 && 10 * hole <= files.size())
      warnings.push_back(concat("the counter that ", projections.pattern, " shares with its flats or darks skips ",
                                count_text(static_cast<Index>(hole), "number"), " just ", side,
                                " it; if projections are missing there, evenly spread angles are wrong"));
  };
  if (const auto next = taken.lower_bound(files.front().count); next != taken.begin())
    check_end(files.front().count - *std::prev(next) - 1, "before");
  if (const auto next = taken.upper_bound(files.back().count); next != taken.end())
    check_end(*next - files.back().count - 1, "after");
}

void find_positions(std::vector<PlacedFlats>& flats, Index count, const ProjectionFiles* files) {
  std::map<std::string, std::vector<PlacedFlats*>> unplaced;
  const auto has = [&](PlaceInScan place) { return std::ranges::count(flats, place, &PlacedFlats::place) > 0; };
  const bool lacks_only_end = has(PlaceInScan::before) && !has(PlaceInScan::after);
  for (PlacedFlats& one : flats) {
    const bool is_counted = files != nullptr && shares_counter(*one.series, files->series);
    const bool is_last =
        one.place == PlaceInScan::after || (one.place == PlaceInScan::unsaid && lacks_only_end && !is_counted);
    const Index next = is_last ? count : one.place == PlaceInScan::middle ? count / 2 : 0;
    one.positions.assign(one.series->files.size(), static_cast<double>(next) - 0.5);
    if (files == nullptr || one.place == PlaceInScan::before || one.place == PlaceInScan::after) continue;
    const auto inside = [&](const NumberedFile& file) { return file.count > files->series.files.front().count; };
    if (is_counted && std::ranges::any_of(one.series->files, inside))
      std::ranges::transform(one.series->files, one.positions.begin(),
                             [&](const NumberedFile& file) { return position_at(file.count, *files); });
    else if (one.place == PlaceInScan::unsaid && files->series.counter == ImageSeries::Counter::ones)
      unplaced[one.series->name].push_back(&one);
  }
  for (const auto& alike : unplaced) place_by_marks(alike.second, *files);
}

}  // namespace hst
