#include "io/read/folders/meaning.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <set>

#include "engine/settings/parse.hpp"
#include "io/read/input/names.hpp"

namespace hst {
namespace {

// A `reference` is a flat, unless it is called dark too.
enum class Sense { flat, reference, dark, before, middle, after, projections, processed, filler };

std::optional<Sense> sense_of(std::string_view word) {
  static const auto senses = [] {
    using enum Sense;
    constexpr std::pair<Sense, std::string_view> lists[] = {
        {flat, "flat flats white whites bright open ob ff"},
        {reference, "ref refs reference references bak bg bkg background backgrounds"},
        {dark, "dark darks dar drk dc df di"},
        {before, "before pre prescan start init initial first beg begin beginning"},
        {middle, "mid middle"},
        {after, "after post postscan end final last"},
        {projections, "proj projs projection projections radio radios radiograph radiographs"},
        {processed,
         "rec reco recon reconstruction reconstructed slice slices sino sinos sinogram sinograms corrected filtered "
         "prefiltered normalized normalised norm processed preview previews thumbnails"},
        {filler, "field fields beam current image images img im frame frames raw data scan tomo hst ome tif tiff"}};
    std::map<std::string_view, Sense> all;
    for (const auto& [sense, words] : lists)
      for (const std::string_view one : split(words, ' ')) all[one] = sense;
    return all;
  }();
  const auto found = senses.find(word);
  return found == senses.end() ? std::nullopt : std::optional(found->second);
}

bool has_word(const NameWords& words, std::string_view word) { return std::ranges::find(words, word) != words.end(); }

// The role of a word that only contains one, as samplebak does, but also prefiltered.
std::optional<Sense> sense_within(std::string_view word) {
  for (const std::string_view part : {"dark", "drk", "flat", "white", "ref", "bak", "bright", "open"})
    if (contains(word, part)) return sense_of(part);
  return std::nullopt;
}

// The known words of a compound that has no others but the sample's, such as postflat or rodbak.
std::optional<NameWords> parts_of_compound(std::string_view word, const NameWords& sample) {
  std::vector<std::optional<NameWords>> up_to(word.size() + 1);
  up_to[0].emplace();
  for (std::size_t begin = 0; begin < word.size(); ++begin)
    for (std::size_t end = begin + 1; up_to[begin] && end <= word.size(); ++end) {
      const std::string_view part = word.substr(begin, end - begin);
      const bool is_known = part.size() > 2 && sense_of(part);
      if (up_to[end] || !(is_known || has_word(sample, part))) continue;
      up_to[end] = up_to[begin];
      if (is_known) up_to[end]->emplace_back(part);
    }
  return up_to.back();
}

SeriesRole role_among(const std::set<Sense>& senses) {
  if (senses.contains(Sense::dark)) return SeriesRole::darks;
  return senses.contains(Sense::flat) || senses.contains(Sense::reference) ? SeriesRole::flats : SeriesRole::undecided;
}

}  // namespace

Meaning meaning_of(const NameWords& words, const NameWords& sample) {
  // Beside post_mortem, post_mortem_flat has no place, but flat_post has.
  const auto is_unknown = [](const std::string& word) { return !sense_of(word); };
  const bool has_sample =
      std::ranges::none_of(sample, is_unknown) || std::ranges::any_of(common_words(words, sample), is_unknown);
  NameWords own = words;
  for (const std::string& word : sample) {
    const std::optional<Sense> sense = sense_of(word);
    const bool is_place = sense == Sense::before || sense == Sense::middle || sense == Sense::after;
    if (const auto found = std::ranges::find(own, word); found != own.end() && (has_sample || !is_place))
      own.erase(found);
  }

  // What a word says counts for less if the sample has that word too, and for least if it is only part of a word.
  std::set<Sense> senses, repeated, partial;
  std::set<std::string> strangers;
  for (const std::string& word : own) {
    const bool is_sample = has_word(sample, word);
    if (const std::optional<Sense> sense = sense_of(word)) {
      (is_sample ? repeated : senses).insert(*sense);
      if (sense == Sense::processed && !is_sample) strangers.insert(word);
    } else if (const auto parts = sense_within(word) && !is_sample ? parts_of_compound(word, sample) : std::nullopt) {
      for (const std::string& part : *parts) senses.insert(*sense_of(part));
    } else if (!is_sample) {
      strangers.insert(word);
      if (const auto within = sense_within(word)) partial.insert(*within);
    }
  }
  Meaning meaning{.strangers = std::ssize(strangers),
                  .says_projections = senses.contains(Sense::projections),
                  .says_processed = senses.contains(Sense::processed)};
  for (const std::set<Sense>* said : {&senses, &repeated, &partial})
    if (!meaning.names_references()) meaning.role = role_among(*said);
  // Such darks belong to the flats.
  if (senses.contains(Sense::dark) && senses.contains(Sense::flat)) ++meaning.strangers;
  senses.merge(repeated);
  meaning.place = senses.contains(Sense::after)    ? PlaceInScan::after
                  : senses.contains(Sense::before) ? PlaceInScan::before
                  : senses.contains(Sense::middle) ? PlaceInScan::middle
                                                   : PlaceInScan::unsaid;
  return meaning;
}

NameWords common_words(NameWords one, NameWords other) {
  std::ranges::sort(one);
  std::ranges::sort(other);
  NameWords both;
  std::ranges::set_intersection(one, other, std::back_inserter(both));
  return both;
}

}  // namespace hst
