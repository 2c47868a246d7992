// Which series of a catalog are the flats, or the darks.
#pragma once

#include <string>
#include <vector>

#include "io/read/folders/catalog.hpp"
#include "io/read/folders/looks.hpp"

namespace hst {

struct ChosenReferences {
  CatalogEntry* entry;
  Meaning name;
  double level;
};

// The undecided entries whose names match the role best, of those that look the part. `sample` holds the words of the
// projections, and `own` is their series, or null. The other entries with such names are left out.
// Refuses a folder whose only plainly named series cannot be what it is called.
std::vector<ChosenReferences> choose_references(Catalog& catalog, SeriesRole role, const NameWords& sample,
                                                const ImageSeries* own, const Looks& looks,
                                                std::vector<std::string>& warnings);

}  // namespace hst
