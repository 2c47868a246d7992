// What the words in the name of a series say of it.
#pragma once

#include <string>
#include <vector>

#include "io/read/folders/listed_series.hpp"

namespace hst {

using NameWords = std::vector<std::string>;

enum class PlaceInScan { unsaid, before, middle, after };

struct Meaning {
  SeriesRole role = SeriesRole::undecided;  // Or flats or darks.
  PlaceInScan place = PlaceInScan::unsaid;
  Index strangers = 0;  // Words that are neither known nor the sample's. A role that is only part of a word is one.
  bool says_projections = false, says_processed = false;

  bool names_references() const { return role != SeriesRole::undecided; }
  // Nothing in the name suggests anything but flats or darks.
  bool is_plain() const { return names_references() && strangers == 0 && !says_projections; }
};

// The sample's words mean nothing: white_oak_dark holds darks, where the projections are white_oak.
Meaning meaning_of(const NameWords& words, const NameWords& sample = {});

// Those in both, as often as they are in both.
NameWords common_words(NameWords one, NameWords other);

}  // namespace hst
