#include "io/read/folders/catalog.hpp"

#include <algorithm>
#include <cerrno>
#include <functional>
#include <set>
#include <unordered_set>

#include "io/base/file.hpp"
#include "io/base/paths.hpp"
#include "io/read/input/name_parts.hpp"
#include "io/read/storage/image_file.hpp"

namespace hst {
namespace {

using Entries = std::vector<CatalogEntry*>;

// What is wrong with one file is said when it is used. What the system lacks would spoil the judgement of them all.
Index planes_in(const std::string& file) {
  try {
    return open_image(file)->info().shape.planes;
  } catch (const SystemError& error) {
    if (error.code() != ENOENT && error.code() != EACCES && error.code() != ELOOP) throw;
  } catch (const Error&) {
  }
  return 1;
}

std::vector<ImageSeries> series_of(const std::vector<ListedFile>& files) {
  return group_into_series(files, [](const std::string& file) { return planes_in(file) > 1; });
}

// `root` is what all paths start with.
CatalogEntry entry_for(ImageSeries series, const std::string& root) {
  const std::string_view within = image_stem(series.first()).substr(root.size());
  CatalogEntry entry{.words = words_in_name(within),
                     .is_nested = contains(within, "/"),
                     .frames = std::ssize(series.files) * planes_in(series.first())};
  entry.series = std::move(series);
  return entry;
}

// `root` is empty, for the current folder, or ends in a slash.
std::vector<ListedFile> images_below(const std::string& root, std::vector<std::string>& warnings) {
  std::vector<ListedFile> files;
  for (const std::string& path : images_in(root + '.')) files.push_back({root + paths::name_of(path)});
  for (const std::string& name : folder_names_in(root + '.')) try {
      for (const std::string& path : images_in(root + name)) files.push_back({path});
    } catch (const SystemError& error) {
      if (error.code() != EACCES) throw;
      warnings.push_back(concat(error.what(), "; any images in it are left out"));
    }
  return files;
}

[[noreturn]] void refuse_without_images(const std::string& folder) {
  std::set<std::string> endings;
  for (const std::string& name : file_names_in(folder))
    if (const std::string ending = paths::extension_of(name); !ending.empty()) endings.insert(ending);
  throw Error(concat(folder, " is a folder without TIFF, EDF or FITS files",
                     endings.empty() ? "" : concat(" (it has ", list_text({endings.begin(), endings.end()}), ")"),
                     "; name a scan in it"));
}

// Leaves only those for which it holds, if there are any.
template <class Predicate>
void prefer(Entries& entries, const Predicate& holds) {
  if (std::ranges::any_of(entries, holds)) std::erase_if(entries, std::not_fn(holds));
}

}  // namespace

void CatalogEntry::leave_out(std::string why, bool warn) {
  role = SeriesRole::unused;
  note = std::move(why);
  needs_warning = warn;
}

Catalog catalog_of(const InputName& input, std::vector<std::string>& warnings) {
  std::string root = path_in(input.file, "");
  std::vector<ImageSeries> all;
  if (input.format == Format::folder) {
    all = series_of(images_below(root, warnings));
    if (all.empty()) refuse_without_images(input.file);
  } else {
    const FilePattern pattern(input.file);
    const std::vector<ListedFile> files = pattern.files();
    all = series_of(files);
    if (pattern.has_ranges()) all = {pick_ranges(all, input.file)};
    const std::string& first = files.front().path;
    root.assign(first.begin(), std::ranges::mismatch(first, files.back().path).in1);
    root = pattern.folder().value_or(root.substr(0, root.rfind('/') + 1));
  }
  Catalog catalog;
  for (ImageSeries& series : all) catalog.push_back(entry_for(std::move(series), root));
  return catalog;
}

void add_neighbours(Catalog& catalog, const std::string& pattern, std::vector<std::string>& warnings) {
  const std::optional<std::string> root = FilePattern(pattern).folder();
  if (!root) return;
  std::unordered_set<std::string> matched;
  for (const CatalogEntry& entry : catalog)
    for (const NumberedFile& file : entry.series.files) matched.insert(file.path);
  std::vector<ListedFile> others = images_below(*root, warnings);
  std::erase_if(others, [&](const ListedFile& file) { return matched.contains(file.path); });
  for (ImageSeries& series : series_of(others))
    catalog.emplace_back(entry_for(std::move(series), *root)).is_matched = false;
}

NameWords common_words(const Catalog& catalog) {
  NameWords common = catalog[0].words;
  for (const CatalogEntry& entry : catalog) common = common_words(common, entry.words);
  return common;
}

Meaning meaning_beside(const CatalogEntry& entry, const NameWords& sample) {
  const Meaning meaning = meaning_of(entry.words, sample), alone = meaning_of(entry.words);
  return !meaning.names_references() && alone.is_plain() && entry.words != sample ? alone : meaning;
}

Entries projection_candidates(Catalog& catalog) {
  const NameWords common = common_words(catalog);
  const auto meaning = [&](const CatalogEntry* entry) { return meaning_of(entry->words, common); };
  const auto is_result = [&](const CatalogEntry* entry) { return entry->is_nested && meaning(entry).says_processed; };
  Entries open;
  for (CatalogEntry& entry : catalog)
    if (entry.role == SeriesRole::undecided && entry.is_matched) open.push_back(&entry);
  std::ranges::stable_sort(open, std::greater(), &CatalogEntry::frames);

  Entries best = open;
  if (open.size() > 1) std::erase_if(best, [&](const CatalogEntry* entry) { return meaning(entry).is_plain(); });
  // Even a sample that is just called BG, if other flats are there.
  const auto is_flats = [&](const CatalogEntry* entry) { return meaning(entry).role == SeriesRole::flats; };
  if (best.empty() && open.size() > 1 && open[0]->frames > 4 * open[1]->frames &&
      std::any_of(open.begin() + 1, open.end(), is_flats))
    best.push_back(open[0]);
  prefer(best, std::not_fn(is_result));
  if (best.empty()) return best;
  const Index most = best[0]->frames;
  // Check views and snapshots.
  prefer(best, [&](const CatalogEntry* entry) {
    const bool is_check = !common_words(entry->words, {"align", "alignment", "check", "deg"}).empty();
    return entry->frames > 16 || (is_check ? 4 : 10) * entry->frames > most;
  });
  prefer(best,
         [&](const CatalogEntry* entry) { return entry->frames == most || !meaning_of(entry->words).is_plain(); });
  // A sample may be named like a flat. Then it has the most frames.
  prefer(best, [&](const CatalogEntry* entry) { return !meaning(entry).names_references(); });
  if (meaning(best[0]).names_references())
    prefer(best, [&](const CatalogEntry* entry) { return entry->frames == most; });
  // What lies beside TIFFs in another format is what they were made from, and a folder below them holds slices.
  prefer(best, [](const CatalogEntry* entry) { return format_by_name(entry->series.first()) == "TIFF"; });
  const bool is_called_projections = meaning(best[0]).says_projections;
  if (!is_called_projections || best.size() == 1 || best[0]->frames == best[1]->frames)
    prefer(best, [](const CatalogEntry* entry) { return !entry->is_nested; });
  else if (best[0]->frames > 2 * best[1]->frames)
    best.resize(1);

  // So many flats or darks are rather a scan of their own, the sooner the less plainly they are named.
  const CatalogEntry* const first = best[0];
  for (CatalogEntry* other : open) {
    const Meaning said = meaning_beside(*other, first->words);
    const Index times = !said.is_plain() || first->frames <= 16 ? 1 : said.role == SeriesRole::flats ? 4 : 100;
    if (said.names_references() && !said.says_processed &&
        other->frames >= times * first->frames + (said.strangers == 0 ? 1 : 0) && best.size() == 1 && other != first)
      best.push_back(other);
  }
  return best;
}

void warn_of_unused(const Catalog& catalog, std::vector<std::string>& warnings) {
  constexpr Index shown = 6;
  Index count = 0;
  for (const CatalogEntry& entry : catalog)
    if (entry.needs_warning && ++count <= shown)
      warnings.push_back(concat("leaving out ", entry.series.pattern, " (",
                                count_text(std::ssize(entry.series.files), "file"), "): ", entry.note));
  if (count > shown) warnings.push_back(concat("leaving out ", count - shown, " more series, which hst-info lists"));
}

}  // namespace hst
