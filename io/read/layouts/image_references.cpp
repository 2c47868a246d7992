// Flats and darks in image files.
#include <algorithm>
#include <map>

#include "io/base/paths.hpp"
#include "io/read/folders/places.hpp"
#include "io/read/layouts/image_scan.hpp"
#include "io/read/storage/image_file.hpp"

namespace hst {
namespace {

using Chosen = std::vector<ChosenReferences>;

// Series that nothing tells apart in time are averaged, which is right only if they show the same.
void check_averaged(const Chosen& chosen, const std::vector<PlacedFlats>& placed, SeriesRole role, const Looks& looks,
                    std::vector<std::string>& warnings) {
  std::map<double, std::vector<const ChosenReferences*>> by_position;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    chosen[i].entry->positions = placed[i].positions;
    std::vector<double>& positions = chosen[i].entry->positions;
    std::ranges::sort(positions);
    positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
    if (positions.size() == 1) by_position[positions[0]].push_back(&chosen[i]);
    if (role == SeriesRole::darks) positions.clear();
  }
  for (const auto& together : by_position) {
    if (together.second.size() == 1) continue;
    std::vector<std::string> patterns;
    for (const ChosenReferences* one : together.second) patterns.push_back(one->entry->series.pattern);
    const auto [low, high] = std::ranges::minmax(together.second, {}, &ChosenReferences::level);
    const std::string fact = concat("several series are named as ", name_of(role), " (", list_text(patterns), ")");
    if (!looks.agree(low->level, high->level, role))
      throw Error(concat(fact, ", and they differ (about ", rounded_text(low->level, 2), " and ",
                         rounded_text(high->level, 2), "); name the right one, as in --", name_of(role), " '",
                         patterns[0], "'"));
    warnings.push_back(concat(fact, ", and nothing says when in this scan each was taken; taking their mean"));
  }
}

bool holds_file(const CatalogEntry& entry, const std::string& file) {
  const std::string name = '/' + paths::name_of(file);
  return std::ranges::any_of(entry.series.files, [&](const NumberedFile& one) {
    return ('/' + one.path).ends_with(name) && paths::same_file(paths::folder_of(one.path), paths::folder_of(file));
  });
}

// Where names tell the kinds apart, the best of this kind. Nothing, where they do not.
Chosen choose_by_names(Catalog& catalog, SeriesRole role, const FoundScan& scan, const Looks& looks,
                       std::vector<std::string>& warnings) {
  NameWords sample = common_words(catalog);
  const auto has_role = [&](const CatalogEntry& entry) { return meaning_of(entry.words, sample).role == role; };
  // As in flat_before and flat_after.
  if (std::ranges::none_of(catalog, has_role))
    std::erase_if(sample, [&](const std::string& word) { return meaning_of({word}).role == role; });
  if (catalog.size() == 1 || std::ranges::none_of(catalog, has_role)) return {};

  const auto ours = std::ranges::find_if(catalog, [&](const CatalogEntry& entry) {
    return scan.projection_files && holds_file(entry, scan.projection_files->series.first());
  });
  const auto largest = ours != catalog.end() ? ours : std::ranges::max_element(catalog, {}, &CatalogEntry::frames);
  const bool is_scan = ours != catalog.end() || !meaning_of(largest->words, sample).names_references();
  if (is_scan) largest->role = SeriesRole::projections;
  Chosen chosen = choose_references(catalog, role, is_scan ? largest->words : sample,
                                    is_scan ? &largest->series : nullptr, looks, warnings);
  if (const auto failed = std::ranges::find_if(catalog, &CatalogEntry::needs_warning);
      chosen.empty() && failed != catalog.end())
    throw Error(concat(failed->series.pattern, " is of no use: ", failed->note));
  // The times of another scan mean nothing in this one.
  if (is_scan && ours == catalog.end())
    for (ChosenReferences& one : chosen) one.name.place = PlaceInScan::before;
  return chosen;
}

// What the user names is taken, however it looks.
Chosen choose_all(Catalog& catalog, const InputName& input, SeriesRole role, const Looks& looks,
                  std::vector<std::string>& warnings) {
  const NameWords common = common_words(catalog);
  Chosen chosen;
  for (CatalogEntry& entry : catalog)
    if (const Meaning name = meaning_of(entry.words, catalog.size() > 1 ? common : entry.words);
        !name.names_references())
      chosen.push_back({&entry, name});
  if (chosen.empty())
    throw Error(concat(input.file, " holds no ", name_of(role), "; name the frames to take with a pattern"));
  if (input.format == Format::folder && !chosen[0].entry->is_nested)
    std::erase_if(chosen, [&](const ChosenReferences& one) {
      if (one.entry->is_nested) one.entry->leave_out(concat("the ", name_of(role), " lie in the folder above it"));
      return one.entry->is_nested;
    });
  std::vector<std::string> patterns;
  for (const ChosenReferences& one : chosen) patterns.push_back(one.entry->series.pattern);
  const auto is_unplaced = [](const ChosenReferences& one) { return one.name.place == PlaceInScan::unsaid; };
  const auto is_unlike = [&](const ChosenReferences& one) { return one.entry->words != chosen[0].entry->words; };
  if (input.format == Format::folder && std::ranges::any_of(chosen, is_unplaced) &&
      std::ranges::any_of(chosen, is_unlike))
    throw Error(concat(input.file, " holds several series of images (", list_text(patterns), "); name the ",
                       name_of(role), " with a pattern, as in '", patterns[0], "'"));
  for (ChosenReferences& one : chosen) {
    const Verdict verdict = looks.of(*one.entry, role, {.role = role, .place = one.name.place});
    one.level = verdict.level;
    one.entry->role = role;
    if (verdict.kind == Verdict::Kind::wrong)
      warnings.push_back(
          concat("taking ", one.entry->series.pattern, " as the ", name_of(role), ", though ", verdict.why));
  }
  return chosen;
}

}  // namespace

std::vector<Series> open_references(const Chosen& chosen, SeriesRole role, const FoundScan& scan, const Looks& looks,
                                    std::vector<std::string>& warnings) {
  std::vector<PlacedFlats> placed;
  for (const ChosenReferences& one : chosen) placed.push_back({&one.entry->series, one.name.place});
  find_positions(placed, std::ssize(scan.projections.value.frames), scan.projection_files.get());
  check_averaged(chosen, placed, role, looks, warnings);

  // One stack for each type keeps few files open, however many series there are.
  struct Files {
    std::vector<std::string> names;
    std::vector<ImageInSeries> files;
    std::vector<double> positions;
  };
  std::map<SampleType, Files> by_type;
  for (const PlacedFlats& one : placed) {
    Files& alike = by_type[open_image(one.series->first())->info().type];
    add_new(alike.names, {&one.series->name, 1});
    for (const NumberedFile& file : one.series->files) alike.files.push_back({file.path});
    alike.positions.insert(alike.positions.end(), one.positions.begin(), one.positions.end());
  }
  std::vector<Series> all;
  for (const auto& [type, alike] : by_type) {
    const JoinedImages joined = open_images(list_text(alike.names), alike.files);
    std::map<double, std::vector<Index>> frames;
    for (std::size_t i = 0; i < alike.files.size(); ++i)
      for (Index plane = joined.planes[i].begin; plane < joined.planes[i].end; ++plane)
        frames[role == SeriesRole::flats ? alike.positions[i] : -0.5].push_back(plane);
    for (const auto& [position, planes] : frames) all.push_back({joined.stack, planes, position});
  }
  std::ranges::stable_sort(all, {}, &Series::position);
  // Of two series of flats at one position, only one would count.
  if (role == SeriesRole::flats && std::ranges::adjacent_find(all, {}, &Series::position) != all.end())
    throw Error(concat("several series of different types are named as flats; name the right one, as in --flats '",
                       placed[0].series->pattern, "'"));
  return all;
}

Part<std::vector<Series>> read_image_references(const InputName& input, Reference kind, const FoundScan& scan) {
  const SeriesRole role = kind == Reference::flat ? SeriesRole::flats : SeriesRole::darks;
  Part<std::vector<Series>> part;
  Catalog catalog = catalog_of(input, part.warnings);
  const Looks looks(scan.projections.value.stack, scan.projections.value.frames);
  Chosen chosen = choose_by_names(catalog, role, scan, looks, part.warnings);
  if (chosen.empty()) chosen = choose_all(catalog, input, role, looks, part.warnings);
  part.value = open_references(chosen, role, scan, looks, part.warnings);
  // Neither order nor gaps matter to a mean, unless they shift a range.
  if (const std::string& doubt = catalog[0].series.warning; !doubt.empty() && FilePattern(input.file).has_ranges())
    part.warnings.push_back(doubt);

  for (CatalogEntry& entry : catalog) {
    if (entry.role == role && scan.projection_files && holds_file(entry, scan.projection_files->series.first()))
      part.warnings.push_back(concat(entry.series.pattern, " is taken both as ", name_of(role),
                                     " and as projections; a range of the scan's files keeps them apart"));
    if (entry.role == SeriesRole::undecided && input.format == Format::pattern)
      entry.leave_out(concat("it is not named as ", name_of(role)));
  }
  warn_of_unused(catalog, part.warnings);
  return part;
}

}  // namespace hst
