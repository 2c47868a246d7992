// When flats were taken, as their names say, and what a counter that they share says of the projections.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/read/folders/catalog.hpp"

namespace hst {

struct ProjectionFiles {
  ImageSeries series;
  NameWords words;
  std::vector<Range> planes;  // Of each file.
};

// Where flats and darks count along with the projections, their numbers are no gaps.
void close_shared_gaps(ImageSeries& projections, std::span<const ImageSeries* const> references,
                       std::vector<std::string>& warnings);

// Refuses files of many frames if their names show that one is lost, as a_0000, a_0045, a_0135 do with 45 frames each.
void check_stacks_follow(const ProjectionFiles& projections, std::span<const ImageSeries* const> references,
                         std::vector<std::string>& warnings);

struct PlacedFlats {
  const ImageSeries* series;
  PlaceInScan place;
  std::vector<double> positions;  // Of each file, as in FlatSeries.
};

// `files` is null if the `count` projections are no files of their own.
void find_positions(std::vector<PlacedFlats>& flats, Index count, const ProjectionFiles* files);

}  // namespace hst
