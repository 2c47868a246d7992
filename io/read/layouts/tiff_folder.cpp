// A TIFF file or a folder of them, in which only names tell the kinds of frames apart.
#include <algorithm>
#include <map>

#include "engine/settings/parse.hpp"
#include "hst/source.hpp"
#include "io/read/layouts/values.hpp"
#include "io/read/storage/tiff.hpp"

namespace hst {
namespace {

enum class Kind { projections, flats, darks };

// Files whose names differ only in their numbers.
struct Family {
  std::string pattern;
  std::vector<std::string> files;
};

std::string pattern_of(const std::string& name) {
  std::string pattern;
  for (const char letter : name.substr(0, name.rfind('.')))
    if (!is_digit(letter) || !pattern.ends_with('#')) pattern += is_digit(letter) ? '#' : letter;
  return pattern;
}

void add_families(const std::string& folder, const std::string& prefix, std::vector<Family>& families) {
  std::map<std::string, std::size_t> known;
  for (const std::string& name : tiff_names_in(folder)) {
    const auto [family, is_new] = known.try_emplace(pattern_of(name), families.size());
    if (is_new) families.push_back({prefix + family->first});
    families[family->second].files.push_back(path_in(folder, name));
  }
}

// A word that every family has is part of the sample's name.
Kind kind_of(const Family& family, const std::vector<Family>& all) {
  const auto times = [](const Family& one, std::string_view word) {
    const std::string name = concat('_', lower_case(one.pattern), '_');
    Index count = 0;
    for (std::size_t at = 0; (at = name.find(word, at)) != std::string::npos; ++at) ++count;
    return count;
  };
  const auto stands_out = [&](std::string_view word) {
    return std::ranges::any_of(all, [&](const Family& other) { return times(other, word) < times(family, word); });
  };
  if (std::ranges::any_of(std::array{"dark", "drk", "_dc_", "_df_"}, stands_out)) return Kind::darks;
  if (std::ranges::any_of(std::array{"flat", "white", "ref", "bak", "bright", "open", "_ob_", "_ff_"}, stands_out))
    return Kind::flats;
  return Kind::projections;
}

// Puts an empty name where a file is missing from names that count in ones.
std::vector<std::string> with_gaps(const std::vector<std::string>& files) {
  std::vector<double> steps;
  double previous = 0;
  for (const std::string& file : files) {
    const std::size_t end = file.find_last_of("0123456789") + 1;
    const std::size_t begin = end == 0 ? 0 : file.find_last_not_of("0123456789", end - 1) + 1;
    const double number = number_in(file.substr(begin, end - begin)).value_or(0);
    steps.push_back(number - std::exchange(previous, number));
  }
  steps[0] = 1;
  const bool counts_in_ones = files.size() > 2 && typical(steps) == 1 && std::ranges::min(steps) == 1;
  if (!counts_in_ones || previous > max_projections) return files;
  std::vector<std::string> spaced;
  for (std::size_t i = 0; i < files.size(); ++i) {
    spaced.resize(spaced.size() + static_cast<std::size_t>(steps[i]) - 1);
    spaced.push_back(files[i]);
  }
  return spaced;
}

[[noreturn]] void refuse_mixed(const std::string& folder, const std::vector<Family>& families) {
  std::vector<std::string> patterns(families.size());
  std::ranges::transform(families, patterns.begin(), &Family::pattern);
  throw Error(concat(folder, " holds several series of TIFF files (", list_text(patterns),
                     "); put the projections in a folder of their own, and name the others with --flats and --darks"));
}

Series open_projections(const std::string& folder, const std::vector<Family>& families) {
  if (families.empty()) throw Error(folder + " holds no TIFF files of projections");
  if (families.size() > 1) refuse_mixed(folder, families);
  const std::vector<std::string>& files = families[0].files;
  const StackPtr stack = open_tiff_series(folder, with_gaps(files));
  if (!stack->info().missing_planes.empty() && !open_tiff(files[0])->info().single_image)
    throw Error(folder + " lacks a file: the numbers of its TIFF stacks have a gap. Put that file back");
  return Series::all_of(stack);
}

}  // namespace

FoundScan read_tiff_scan(const InputName& input) {
  FoundScan scan{.layout = input.format == Format::tiff ? "TIFF" : "TIFF folder"};
  if (input.format == Format::tiff) {
    const StackPtr stack = open_tiff(input.file);
    scan.projections.value = Series::all_of(stack->info().single_image ? transposed(stack) : stack);
    return scan;
  }

  std::vector<Family> families;
  add_families(input.file, "", families);
  const std::size_t at_the_top = families.size();
  for (const std::string& name : folder_names_in(input.file))
    add_families(path_in(input.file, name), name + "/", families);
  if (families.empty()) throw Error(input.file + " is a folder without TIFF files; name a scan in it");

  std::vector<Family> projections;
  for (std::size_t i = 0; i < families.size(); ++i) {
    const Family& family = families[i];
    const Kind kind = kind_of(family, families);
    Part<std::vector<Series>>& references = kind == Kind::flats ? scan.flats : scan.darks;
    // Beside projections, a folder of other frames holds slices, most likely.
    if (kind != Kind::projections)
      references.attempt([&] {
        references.value.push_back(Series::all_of(open_tiff_series(path_in(input.file, family.pattern), family.files)));
      });
    else if (i < at_the_top || projections.empty() || contains(projections[0].pattern, "/"))
      projections.push_back(family);
  }
  scan.projections.attempt([&] {
    scan.projections.value = open_projections(input.file, projections);
    // Then the sample's name has one of the words, and some stray image would pass for the scan.
    for (const auto* references : {&scan.flats.value, &scan.darks.value})
      for (const Series& series : *references)
        if (series.frames.size() > scan.projections.value.frames.size()) refuse_mixed(input.file, families);
  });
  return scan;
}

}  // namespace hst
