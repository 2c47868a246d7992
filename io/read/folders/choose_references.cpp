#include "io/read/folders/choose_references.hpp"

#include <algorithm>
#include <map>

#include "hst/error.hpp"
#include "io/base/file.hpp"
#include "io/read/input/name_parts.hpp"
#include "io/read/storage/image_file.hpp"

namespace hst {
namespace {

using Labels = std::multimap<std::string, std::string>;

// The numbers that stay the same through a series, each under the word before it: "scan" and "2" for scan2_0001.
Labels labels_of(const ImageSeries& series) {
  const auto of_path = [](std::string_view path) {
    Labels labels;
    for (const Range& number : numbers_in_name(path))
      if (const NameWords words = words_in_name(path.substr(0, number.begin)); !words.empty())
        labels.emplace(words.back(), part_of(path, number));
    return labels;
  };
  Labels labels = of_path(series.first());
  const Labels last = of_path(series.files.back().path);
  std::erase_if(labels, [&](const auto& label) { return std::ranges::find(last, label) == last.end(); });
  return labels;
}

// Of scan1_flat and scan2_flat, only the first belongs to scan1.
void leave_out_other_scans(std::vector<ChosenReferences>& candidates, const ImageSeries& own) {
  const Labels ours = labels_of(own);
  const auto shared_labels = [&](const ChosenReferences& one) {
    return std::ranges::count_if(labels_of(one.entry->series),
                                 [&](const auto& label) { return std::ranges::find(ours, label) != ours.end(); });
  };
  std::map<NameWords, Index> most;
  for (const ChosenReferences& one : candidates)
    most[one.entry->words] = std::max<Index>(most[one.entry->words], shared_labels(one));
  std::erase_if(candidates, [&](const ChosenReferences& one) {
    if (shared_labels(one) == most[one.entry->words]) return false;
    one.entry->leave_out("its number is that of another scan");
    return true;
  });
}

// A series that is plainly named is needed, so what is wrong with its files is not passed over.
Verdict verdict_on(const ChosenReferences& one, SeriesRole role, const Looks& looks) {
  try {
    return looks.of(*one.entry, role, one.name);
  } catch (const SystemError&) {
    throw;
  } catch (const Error& error) {
    if (one.name.is_plain()) throw;
    return {Verdict::Kind::wrong, error.what()};
  }
}

// Flats of their own time are wanted even beside others that are more plainly named, unless they are another sample's.
bool fills_a_place(const ChosenReferences& one, const std::vector<ChosenReferences>& better, const Catalog& catalog,
                   const NameWords& sample) {
  const Meaning& name = one.name;
  if (name.role != SeriesRole::flats || name.place == PlaceInScan::unsaid || name.says_processed ||
      name.says_projections)
    return false;
  const auto rivals = [&](const ChosenReferences& other) {
    return other.name.place == name.place ||
           format_by_name(other.entry->series.first()) != format_by_name(one.entry->series.first());
  };
  const auto owns = [&](const CatalogEntry& scan) {
    NameWords words = sample;
    words.insert(words.end(), scan.words.begin(), scan.words.end());
    return scan.frames > 16 && !meaning_of(scan.words, sample).names_references() &&
           meaning_of(one.entry->words, words).strangers < name.strangers;
  };
  return std::ranges::none_of(better, rivals) && std::ranges::none_of(catalog, owns);
}

// Programs save the mean of a series beside it, as one frame of another type.
void leave_out_means(std::vector<ChosenReferences>& chosen, SeriesRole role, const Looks& looks) {
  const auto type = [](const ChosenReferences& one) { return open_image(one.entry->series.first())->info().type; };
  const std::vector<ChosenReferences> all = chosen;
  std::erase_if(chosen, [&](const ChosenReferences& one) {
    const auto source = std::ranges::find_if(all, [&](const ChosenReferences& other) {
      return one.entry->frames == 1 && other.entry->frames > 1 && other.name.place == one.name.place &&
             looks.agree(one.level, other.level, role) && type(one) != type(other);
    });
    if (source != all.end()) one.entry->leave_out(concat("it seems to be the mean of ", source->entry->series.pattern));
    return source != all.end();
  });
}

}  // namespace

std::vector<ChosenReferences> choose_references(Catalog& catalog, SeriesRole role, const NameWords& sample,
                                                const ImageSeries* own, const Looks& looks,
                                                std::vector<std::string>& warnings) {
  std::vector<ChosenReferences> candidates, chosen;
  for (CatalogEntry& entry : catalog)
    if (entry.role == SeriesRole::undecided)
      if (const Meaning name = meaning_beside(entry, sample); name.role == role) candidates.push_back({&entry, name});
  if (own != nullptr) leave_out_other_scans(candidates, *own);
  std::map<Index, std::vector<ChosenReferences>> by_distance;
  for (const ChosenReferences& one : candidates) {
    const bool has_other_format =
        own != nullptr && format_by_name(one.entry->series.first()) != format_by_name(own->first());
    by_distance[2 * (one.name.strangers + (one.name.says_projections ? 1 : 0)) + (has_other_format ? 1 : 0)].push_back(
        one);
  }

  const std::string_view kind = name_of(role);
  std::string refusal;
  for (auto& equals : by_distance) {
    const std::vector<ChosenReferences> better = chosen;
    std::vector<std::pair<ChosenReferences, std::string>> in_doubt;
    for (ChosenReferences& one : equals.second) {
      const std::string& pattern = one.entry->series.pattern;
      if (!better.empty() && !fills_a_place(one, better, catalog, sample)) {
        one.entry->leave_out(concat(better[0].entry->series.pattern, " is more plainly named as ", kind));
        continue;
      }
      const Verdict verdict = verdict_on(one, role, looks);
      one.level = verdict.level;
      if (verdict.kind == Verdict::Kind::fine) chosen.push_back(one);
      if (verdict.kind == Verdict::Kind::doubtful) in_doubt.emplace_back(one, verdict.why);
      if (verdict.kind != Verdict::Kind::fine)
        one.entry->leave_out(concat("the frames are no ", kind, ", since ", verdict.why));
      if (verdict.kind == Verdict::Kind::wrong && one.name.is_plain() && refusal.empty())
        refusal = concat(pattern, " is named as ", kind, ", but ", verdict.why, "; name the ", kind, " with --", kind);
    }
    if (!chosen.empty()) continue;
    for (const auto& [one, why] : in_doubt) {
      chosen.push_back(one);
      warnings.push_back(concat("taking ", one.entry->series.pattern, " as the ", kind, ", though ", why, "; --", kind,
                                " names others"));
    }
  }
  if (chosen.empty() && !refusal.empty()) throw Error(refusal);
  leave_out_means(chosen, role, looks);
  for (const ChosenReferences& one : chosen) {
    one.entry->role = role;
    one.entry->note.clear();
    one.entry->needs_warning = false;
  }
  return chosen;
}

}  // namespace hst
