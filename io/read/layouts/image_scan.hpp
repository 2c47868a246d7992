// Image files, folders and patterns of them, in which only names tell the kinds of frames apart.
#pragma once

#include "hst/observer.hpp"
#include "hst/source.hpp"
#include "io/read/folders/choose_references.hpp"
#include "io/read/layouts/layout.hpp"

namespace hst {

// All frames of a file, of a pattern or at the top of a folder, whatever their kind.
Series read_image_frames(const InputName& input, const Observer& observer);

// The flats or darks in a folder or pattern that an option names, placed among the projections of `scan`.
Part<std::vector<Series>> read_image_references(const InputName& input, Reference kind, const FoundScan& scan);

// Opens the chosen series, with those of one place as one. Refuses those that cannot be averaged.
std::vector<Series> open_references(const std::vector<ChosenReferences>& chosen, SeriesRole role, const FoundScan& scan,
                                    const Looks& looks, std::vector<std::string>& warnings);

// Names that hold angles may leave some out on purpose. They have, if there is an angle for each file that exists.
void close_gaps_for_angles(Index angles, FoundScan& scan);

}  // namespace hst
