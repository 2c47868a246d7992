// The older files of ALS beamline 8.3.2: one group, with a dataset for each frame.
#include <cmath>
#include <map>

#include "engine/settings/parse.hpp"
#include "hst/source.hpp"
#include "io/read/layouts/values.hpp"
#include "io/read/storage/mosaic.hpp"
#include "io/read/storage/open_dataset.hpp"

namespace hst {
namespace {

// Datasets by their plane.
using FrameNames = std::map<Index, std::string>;

std::optional<Index> count_in(std::string_view text) {
  const std::optional<double> number = number_in(text);
  if (!number || *number < 0 || *number > max_projections || *number != std::floor(*number)) return std::nullopt;
  return static_cast<Index>(*number);
}

StackPtr stack_frames(const h5::Node& group, const FrameNames& names, Index planes) {
  const StackInfo first = open_dataset(group.at(names.begin()->second))->info();
  const Shape frame{1, first.shape.rows, first.shape.columns};
  std::vector<MosaicSource> sources;
  std::vector<Tile> tiles;
  for (const auto& [plane, name] : names) {
    tiles.push_back(whole_planes(std::ssize(sources), plane, frame));
    sources.emplace_back([group, frame, name = name] {
      StackPtr stack = open_dataset(group.at(name));
      if (stack->info().shape != frame)
        throw Error(concat(stack->info().name, " is ", shape_text(stack->info().shape), ", not ", shape_text(frame)));
      return stack;
    });
  }
  return open_mosaic({.name = group.name(),
                      .storage = "a dataset for each frame",
                      .shape = {std::max(planes, names.rbegin()->first + 1), frame.rows, frame.columns},
                      .type = first.type},
                     std::move(sources), std::move(tiles));
}

// Some files note the ring current on each frame.
void add_ring_current(const h5::Node& group, const FrameNames& names, const Series& series, FoundScan& scan) {
  std::vector<double> currents(series.frames.size(), NAN);
  for (const auto& [plane, name] : names) {
    const std::optional<h5::Node> frame = group.try_find(name);
    const std::optional<double> current = frame ? number_in(frame->attribute("Beam_Current")) : std::nullopt;
    if (!current) return;
    currents[plane] = *current;
  }
  scan.monitor.name = group.name() + " (Beam_Current)";
  scan.monitor.by_stack[series.stack] = std::move(currents);
}

bool is_als_legacy(const h5::Node& group) {
  return !group.attribute("nangles").empty() && !group.attribute("arange").empty();
}

FoundScan read_als_legacy(const h5::Node& group) {
  // Names end in _IIII_PPPP.tif, for frame IIII of those taken at projection PPPP.
  FrameNames projections, darks;
  std::map<Index, FrameNames> flats;
  for (const std::string& name : group.children()) {
    const std::vector<std::string_view> parts = split(std::string_view(name).substr(0, name.rfind('.')), '_');
    const std::optional<Index> at = parts.size() >= 3 ? count_in(parts.back()) : std::nullopt;
    if (!at || !count_in(parts[parts.size() - 2])) continue;
    const std::string_view stem(name.data(), parts[parts.size() - 2].data() - name.data() - 1);
    const bool is_reference = stem != group.base_name();
    FrameNames& kind = is_reference && stem.ends_with("bak")   ? flats[*at]
                       : is_reference && stem.ends_with("drk") ? darks
                                                               : projections;
    kind[&kind == &projections ? *at : std::ssize(kind)] = name;
  }

  FoundScan scan{.layout = "ALS legacy"};
  const Index count = count_in(group.attribute("nangles")).value_or(0);
  scan.projections.attempt([&] {
    if (projections.empty()) throw Error(group.name() + " holds no projections");
    scan.projections.value = Series::all_of(stack_frames(group, projections, count));
    add_ring_current(group, projections, scan.projections.value, scan);
  });
  scan.flats.attempt([&] {
    for (const auto& [at, names] : flats) {
      scan.flats.value.push_back(Series::all_of(stack_frames(group, names, 0)));
      add_ring_current(group, names, scan.flats.value.back(), scan);
      scan.flats.value.back().position = static_cast<double>(at > 0 && at >= count - 1 ? count : at) - 0.5;
    }
  });
  scan.darks.attempt([&] {
    if (!darks.empty()) scan.darks.value = {Series::all_of(stack_frames(group, darks, 0))};
  });

  const auto number = [&](const char* name) { return number_in(group.attribute(name)).value_or(0); };
  scan.angles.value = {.unit = "degrees", .origin = group.name() + " (nangles and arange)"};
  const double step = number("arange") / static_cast<double>(std::max<Index>(count - 1, 1));
  for (Index i = 0; i < count; ++i) scan.angles.value.values.push_back(step * static_cast<double>(i));
  scan.pixel_size_um = believable_pixel_size(number("pxsize") * 1e3);
  scan.energy_kev =
      first_of({believable_energy(number("senergy") / 1e3), believable_energy(number("Mono_Energy") / 1e3)});
  return scan;
}

}  // namespace

const Layout als_legacy_layout{is_als_legacy, read_als_legacy};

}  // namespace hst
