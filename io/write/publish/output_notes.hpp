// What the user is told of the output of this name.
#pragma once

#include "hst/observer.hpp"
#include "io/write/formats/format.hpp"

namespace hst {

void tell_of_numbered_files(const std::string& name, const Store& store, const VolumeInfo& volume,
                            const Observer& observer);

// Only of cleaned projections.
void tell_how_to_reconstruct(const std::string& name, const VolumeInfo& volume, const Observer& observer);

// Given the record of the run that is resumed, and this one's.
void warn_of_another_version(const std::string& name, const std::string& earlier, const std::string& record,
                             const Observer& observer);

}  // namespace hst
