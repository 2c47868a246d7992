#include "io/read/layouts/frame_log.hpp"

#include "hst/source.hpp"

namespace hst {

Timeline read_frame_log(const h5::Node& group, const FoundScan& scan) {
  const std::vector<std::string> places = group.texts("/defaults/HDF5FrameLocation", max_projections);
  std::map<std::string, std::vector<Index>> by_place;
  for (Index entry = 0; entry < std::ssize(places); ++entry) by_place[places[entry]].push_back(entry);
  std::vector<Series> all = scan.flats.value;
  all.push_back(scan.projections.value);

  Timeline log{std::ssize(places)};
  for (const auto& [place, entries] : by_place)
    if (const std::optional<h5::Node> dataset = group.try_find(place))
      for (const Series& series : all)
        if (series.stack && series.stack->info().name == dataset->name() &&
            series.stack->info().shape.planes == std::ssize(entries))
          log.entries[dataset->name()] = entries;
  return log;
}

}  // namespace hst
