#include "io/read/layouts/frame_times.hpp"

#include <algorithm>
#include <cmath>

#include "io/read/layouts/values.hpp"

namespace hst {
namespace {

constexpr std::string_view whole_seconds = "NDArrayEpicsTSSec", nanoseconds = "NDArrayEpicsTSnSec";

// The best first: some cameras count areaDetector's time stamp in ticks.
constexpr std::string_view time_names[] = {"time_stamp",  "timestamp",  "start_time", "elapsed_time",    "epoch",
                                           whole_seconds, "actualTime", "time_ms",    "NDArrayTimeStamp"};

// Empty if there is no such list, or its unit is none of time.
std::vector<double> seconds_at(const Metadata& metadata, const std::string& group, std::string_view name) {
  const std::string path = concat(group, name), unit = metadata.unit(path);
  const std::optional<double> size = seconds_in(!unit.empty() ? unit : name.ends_with("_ms") ? "ms" : "s");
  std::vector<double> values = size ? metadata.numbers(path) : std::vector<double>();
  for (double& value : values) value *= size.value_or(1);
  if (name == whole_seconds) {
    const std::vector<double> rest = metadata.numbers(concat(group, nanoseconds));
    if (rest.size() != values.size()) return {};
    for (std::size_t i = 0; i < rest.size(); ++i) values[i] += rest[i] * 1e-9;
  }
  return values;
}

// For each plane of the projections' stack. Empty if the list is not as long as the log, the stack or the projections.
std::vector<double> by_plane(const std::vector<double>& values, const FoundScan& scan, const Timeline& log) {
  const Series& projections = scan.projections.value;
  const Index count = std::ssize(values), planes = projections.stack->info().shape.planes;
  std::vector<double> times;
  if (const auto logged = log.entries.find(projections.stack); logged != log.entries.end() && count == log.length) {
    for (const Index entry : logged->second) times.push_back(values[entry]);
  } else if (count == planes || count == scan.keyed_frames) {
    times = values;
  } else if (values.size() == projections.frames.size()) {
    times.assign(std::ranges::max(projections.frames) + 1, NAN);
    for (Index i = 0; i < count; ++i) times[projections.frames[i]] = values[i];
  }
  return times;
}

bool runs_forward(const Track& times, Series projections) {
  std::erase_if(projections.frames, [&](Index frame) { return projections.stack->info().lacks_plane(frame); });
  std::vector<double> values = times.at(projections);
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  return values.size() > 1 && std::ranges::is_sorted(values) && values.front() < values.back();
}

}  // namespace

void find_frame_times(const h5::Node& entry, const std::vector<std::string>& paths, FoundScan& scan,
                      const Timeline& log) {
  const Series& projections = scan.projections.value;
  if (!projections.stack || projections.frames.empty() || !scan.projections.problem.empty()) return;
  // No voxel depends on the times, so their files are not among those that tell one scan from another.
  FoundScan sources;
  const Metadata metadata(entry, sources);
  for (const std::string_view name : time_names)
    for (const std::string& path : paths) {
      const std::optional<h5::Node> dataset = entry.try_find(concat(path, name));
      if (!dataset || !dataset->is_dataset()) continue;
      Track times{dataset->name(), "s", {{projections.stack, by_plane(seconds_at(metadata, path, name), scan, log)}}};
      if (!runs_forward(times, projections)) continue;
      scan.times = std::move(times);
      return;
    }
}

}  // namespace hst
