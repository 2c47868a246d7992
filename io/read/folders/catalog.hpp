// The series that a folder or a pattern holds, and which of them are the projections.
#pragma once

#include <string>
#include <vector>

#include "io/read/folders/image_series.hpp"
#include "io/read/folders/meaning.hpp"
#include "io/read/input/names.hpp"

namespace hst {

struct CatalogEntry {
  ImageSeries series;
  NameWords words;         // Of its name, and of its folder's if that tells it from others.
  bool is_nested = false;  // It lies one folder down.
  bool is_matched = true;  // False for what only lies beside the files of a pattern.
  Index frames = 0;        // Judged by its first file.

  SeriesRole role = SeriesRole::undecided;
  std::string note;
  bool needs_warning = false;
  std::vector<double> positions;

  // What the user has not set aside is worth a warning.
  void leave_out(std::string why, bool warn = true);
};
using Catalog = std::vector<CatalogEntry>;

// The series in a folder and in its folders, or those that a pattern matches. A pattern with ranges gives one.
// Refuses a folder without images.
Catalog catalog_of(const InputName& input, std::vector<std::string>& warnings);

// Adds the other series of the folder that a pattern points into.
void add_neighbours(Catalog& catalog, const std::string& pattern, std::vector<std::string>& warnings);

NameWords common_words(const Catalog& catalog);

// What an entry's name says beside the sample's words. It may be one of those alone, as white is beside white_oak.
Meaning meaning_beside(const CatalogEntry& entry, const NameWords& sample);

// The undecided entries that may be the projections, the likeliest first. Only one, if the folder is clear.
std::vector<CatalogEntry*> projection_candidates(Catalog& catalog);

// A warning for each entry that needs one, or for the first few.
void warn_of_unused(const Catalog& catalog, std::vector<std::string>& warnings);

}  // namespace hst
