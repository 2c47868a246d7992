#include "io/read/layouts/image_scan.hpp"

#include <algorithm>
#include <unordered_set>

#include "io/base/paths.hpp"
#include "io/read/folders/places.hpp"
#include "io/read/input/name_parts.hpp"
#include "io/read/layouts/processed_scan.hpp"
#include "io/read/storage/image_file.hpp"

namespace hst {
namespace {

JoinedImages open_series(const std::string& name, const ImageSeries& series, bool with_gaps) {
  std::vector<ImageInSeries> files;
  files.reserve(series.files.size());
  for (const NumberedFile& file : series.files) files.push_back({file.path, with_gaps ? file.missing_before : 0});
  return open_images(name, files);
}

// By its folder and its name, since copies of a frame are often links to it.
std::string place_on_disk(const std::string& file) {
  return path_in(paths::resolved(paths::folder_of(file)), paths::name_of(file));
}

// The image files that --flats or --darks names. What is wrong with the option is said when it is read.
std::unordered_set<std::string> files_named_by(const std::string& option, const InputName& scan) {
  std::unordered_set<std::string> files;
  if (option.empty()) return files;
  try {
    const InputName input = examine_frames_input(option);
    if (input.format == Format::image) files.insert(place_on_disk(input.file));
    const bool is_scan =
        input.format == Format::folder && paths::is_within(paths::resolved(scan.file), paths::resolved(input.file));
    if ((input.format != Format::folder && input.format != Format::pattern) || is_scan) return files;
    std::vector<std::string> ignored;
    for (const CatalogEntry& entry : catalog_of(input, ignored))
      for (const NumberedFile& file : entry.series.files) files.insert(place_on_disk(file.path));
  } catch (const Error&) {
    files.clear();
  }
  return files;
}

class FolderReader {
 public:
  FolderReader(const InputName& input, const Settings& settings) : input_(input), settings_(settings) {
    catalog_ = catalog_of(input, scan_.warnings);
    if (input.format == Format::pattern) add_neighbours(catalog_, input.file, scan_.warnings);
  }

  FoundScan read() && {
    mark_given(SeriesRole::flats, settings_.flats);
    mark_given(SeriesRole::darks, settings_.darks);
    const std::vector<CatalogEntry*> candidates = projection_candidates(catalog_);
    const std::string_view format = format_by_name((candidates.empty() ? catalog_[0] : *candidates[0]).series.first());
    scan_.layout = concat(format.empty() ? "image" : format, " folder");
    if (candidates.size() == 1) {
      read_around(*candidates[0]);
    } else {
      refuse(candidates);
    }
    for (const CatalogEntry& entry : catalog_)
      scan_.listed_series.push_back(
          {entry.series.pattern, std::ssize(entry.series.files), entry.role, entry.positions, entry.note});
    return std::move(scan_);
  }

 private:
  void mark_given(SeriesRole role, const std::string& option) {
    const std::unordered_set<std::string> files = files_named_by(option, input_);
    if (files.empty()) return;
    const auto is_named = [&](const NumberedFile& file) { return files.contains(place_on_disk(file.path)); };
    for (CatalogEntry& entry : catalog_) {
      if (!std::ranges::all_of(entry.series.files, is_named)) continue;
      entry.role = role;
      entry.note = concat("--", name_of(role), " names it");
    }
  }

  void refuse(const std::vector<CatalogEntry*>& candidates) {
    std::vector<std::string> patterns;
    patterns.reserve(candidates.size());
    for (const CatalogEntry* entry : candidates) patterns.push_back(entry->series.pattern);
    const std::string example = patterns.empty() ? catalog_[0].series.pattern : patterns[0];
    const std::string fact =
        patterns.empty() ? " holds no projections: every series in it is named as flats or darks"
                         : concat(" holds several series that may be the projections (", list_text(patterns), ")");
    scan_.projections.problem = concat(input_.file, fact, "; give the scan as a pattern, such as '", example,
                                       "', or name the others with --flats and --darks. hst-info lists every series");
    if (candidates.size() > 1 && candidates[0]->series.name == candidates[1]->series.name) {
      const ImageSeries& first = candidates[0]->series;
      std::string all = first.name + first.first().substr(image_stem(first.first()).size());
      std::ranges::replace(all, '#', '*');
      scan_.projections.problem +=
          concat(". If they are one scan, '", all, "[:]' joins them in the order of their names");
    }
    const NameWords common = common_words(catalog_);
    for (CatalogEntry* entry : candidates) entry->note = "it may be the projections";
    for (CatalogEntry& entry : catalog_)
      if (const Meaning name = meaning_of(entry.words, common); entry.note.empty() && name.names_references()) {
        entry.role = name.role;
        entry.note = "by its name alone";
      }
    scan_.flats.problem = scan_.darks.problem = scan_.projections.problem;
  }

  void read_around(CatalogEntry& projections) {
    projections.role = SeriesRole::projections;
    if (const Meaning name = meaning_of(projections.words, common_words(catalog_));
        name.is_plain() && input_.format == Format::folder)
      scan_.warnings.push_back(concat("taking ", projections.series.pattern,
                                      " as the projections, though it is named as ", name_of(name.role)));
    scan_.projections.attempt([&] { open_projections(projections); });
    std::optional<Looks> looks;
    scan_.projections.attempt([&] { looks.emplace(scan_.projections.value.stack, scan_.projections.value.frames); });
    if (!looks) looks.emplace(nullptr, std::span<const Index>());
    find_references(SeriesRole::darks, projections, *looks);
    find_references(SeriesRole::flats, projections, *looks);

    std::vector<std::string> unused;
    for (CatalogEntry& entry : catalog_) {
      if (entry.role == SeriesRole::undecided)
        entry.leave_out(entry.is_matched ? concat("it is not named as flats or darks, and the projections are ",
                                                  projections.series.pattern)
                                         : "the pattern does not match it",
                        entry.is_matched);
      if (entry.role == SeriesRole::unused) unused.push_back(entry.series.pattern);
    }
    warn_of_unused(catalog_, scan_.warnings);
    if (scan_.flats.value.empty() && scan_.flats.problem.empty() && !unused.empty())
      scan_.flats.problem =
          concat(input_.file, " has no flats: no other series (", list_text(unused),
                 ") has both the name and the look of flats. Name some with --flats, or, if its frames "
                 "are already normalised, add --input transmission or --input attenuation");
  }

  void open_projections(const CatalogEntry& projections) {
    ProjectionFiles files{projections.series, projections.words};
    if (!files.series.problem.empty()) throw Error(files.series.problem);
    if (!files.series.warning.empty()) scan_.warnings.push_back(files.series.warning);
    std::vector<const ImageSeries*> references;
    for (const CatalogEntry& entry : catalog_)
      if (entry.role == SeriesRole::flats || entry.role == SeriesRole::darks ||
          (entry.role == SeriesRole::undecided && meaning_beside(entry, files.words).is_plain()))
        references.push_back(&entry.series);
    close_shared_gaps(files.series, references, scan_.warnings);
    JoinedImages joined = open_series(input_.file, files.series, true);
    files.planes = std::move(joined.planes);
    if (input_.format == Format::folder || !FilePattern(input_.file).has_ranges())
      check_stacks_follow(files, references, scan_.warnings);
    if (files.planes[0].size() == 1) scan_.exposures = files.series.exposures;
    scan_.projections.value = Series::all_of(joined.stack);
    read_processed_image(files.series.first(), scan_);
    scan_.projection_files = std::make_shared<const ProjectionFiles>(std::move(files));
  }

  void find_references(SeriesRole role, const CatalogEntry& projections, Looks& looks) {
    const bool is_flats = role == SeriesRole::flats, is_given = !(is_flats ? settings_.flats : settings_.darks).empty();
    if (is_given || settings_.input != InputKind::counts) {
      for (CatalogEntry& entry : catalog_)
        if (const Meaning name = meaning_beside(entry, projections.words);
            entry.role == SeriesRole::undecided && name.role == role)
          entry.leave_out(is_given ? concat("--", name_of(role), " is given") : "--input needs no flats or darks",
                          !name.is_plain() && entry.is_matched);
      return;
    }
    Part<std::vector<Series>>& part = is_flats ? scan_.flats : scan_.darks;
    part.attempt([&] {
      const auto chosen =
          choose_references(catalog_, role, projections.words, &projections.series, looks, part.warnings);
      if (chosen.empty()) return;
      if (!is_flats) looks.set_dark_level(chosen[0].level);
      part.value = open_references(chosen, role, scan_, looks, part.warnings);
    });
  }

  const InputName& input_;
  const Settings& settings_;
  FoundScan scan_;
  Catalog catalog_;
};

}  // namespace

FoundScan read_image_scan(const InputName& input, const Settings& settings) {
  if (input.format != Format::image) return FolderReader(input, settings).read();
  const StackPtr stack = open_image(input.file);
  FoundScan scan{.layout = stack->info().storage,
                 .projections = {Series::all_of(stack->info().single_image ? transposed(stack) : stack)}};
  read_processed_image(input.file, scan);
  return scan;
}

Series read_image_frames(const InputName& input, const Observer& observer) {
  if (input.format == Format::image) return Series::all_of(open_image(input.file));
  std::vector<std::string> warnings;
  Catalog catalog = catalog_of(input, warnings);
  if (input.format == Format::folder) {
    if (catalog[0].is_nested) {
      const std::vector<CatalogEntry*> candidates = projection_candidates(catalog);
      if (candidates.size() != 1)
        throw Error(concat(input.file, " has images only in its folders; name one of those, or a pattern such as '",
                           catalog[0].series.pattern, "'"));
      candidates[0]->is_nested = false;
    }
    const auto is_tiff = [](const CatalogEntry& entry) {
      return !entry.is_nested && format_by_name(entry.series.first()) == "TIFF";
    };
    const bool has_tiff = std::ranges::any_of(catalog, is_tiff);
    for (CatalogEntry& entry : catalog)
      if (entry.is_nested || (has_tiff && !is_tiff(entry)))
        entry.leave_out(entry.is_nested ? "it lies in another folder than the frames" : "the folder has TIFF files");
  }
  warn_of_unused(catalog, warnings);

  std::vector<ImageSeries> all;
  const NameWords common = common_words(catalog);
  for (const CatalogEntry& entry : catalog) {
    if (entry.role == SeriesRole::unused) continue;
    const ImageSeries& series = all.emplace_back(entry.series);
    const auto gap = std::ranges::find_if(series.files, &NumberedFile::missing_before);
    if (gap != series.files.end())
      warnings.push_back(concat("the numbers of ", series.pattern, " have gaps, the first before ",
                                paths::name_of(gap->path), "; the frames that exist follow each other"));
    if (series.has_two_counters) warnings.push_back(series.problem + "; taking the order of the names");
    if (const Meaning name = meaning_of(entry.words, common); name.is_plain())
      warnings.push_back(concat(series.pattern, " is named as ", name_of(name.role),
                                ", but is taken with the other frames; a pattern picks some of them"));
  }
  constexpr std::size_t shown = 8;
  for (std::size_t i = 0; i < std::min(warnings.size(), shown); ++i) observer.warn(warnings[i]);
  const bool is_in_order = all.size() == 1 && all[0].problem.empty();
  return Series::all_of(open_series(input.file, is_in_order ? all[0] : joined_by_name(all), false).stack);
}

void close_gaps_for_angles(Index angles, FoundScan& scan) {
  if (!scan.projection_files || scan.projection_files->series.counter != ImageSeries::Counter::even) return;
  Series& projections = scan.projections.value;
  std::vector<Index> present = projections.frames;
  std::erase_if(present, [&](Index frame) { return projections.stack->info().lacks_plane(frame); });
  if (std::ssize(present) != angles) return;
  for (Series& flats : scan.flats.value)
    flats.position = static_cast<double>(std::ranges::lower_bound(present, flats.position) - present.begin()) - 0.5;
  projections.frames = std::move(present);
}

}  // namespace hst
