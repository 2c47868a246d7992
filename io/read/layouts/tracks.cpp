#include "io/read/layouts/tracks.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "hst/source.hpp"
#include "io/read/input/table_text.hpp"
#include "io/read/layouts/values.hpp"
#include "io/read/storage/dataset.hpp"

namespace hst {
namespace {

// Lists with an entry for each frame of the stack or only for its projections, or for each group of their exposures.
std::vector<Timeline> timelines_of(const FoundScan& scan) {
  const Series& projections = scan.projections.value;
  const StackInfo& stack = projections.stack->info();
  const Index planned = std::max(stack.shape.planes, scan.keyed_frames);
  std::vector<Timeline> timelines;
  for (const Index group : std::set<Index>{1, scan.exposures}) {
    std::vector<Index> all(planned), chosen(planned, -1);
    for (Index plane = 0; plane < planned; ++plane) all[plane] = plane / group;
    for (Index i = 0; i < std::ssize(projections.frames); ++i) chosen[projections.frames[i]] = i / group;
    timelines.push_back({planned / group, {{projections.stack, all}}});
    timelines.push_back({stack.shape.planes / group, {{projections.stack, all}}});  // Of a scan that was cut short.
    timelines.push_back({std::ssize(projections.frames) / group, {{projections.stack, chosen}}});
  }
  return timelines;
}

// The lower, the surer it is that the dataset measures the beam. Diamond calls any logged value an NXmonitor.
std::optional<int> monitor_rank(const std::string& path, const std::vector<std::string>& words, bool in_monitor) {
  if (path.ends_with("/control/data")) return 0;
  if (has_any_word(words, "time|temp|temperature|energy|position|ok|status|motor|x|y|z|gain|voltage|pressure"))
    return std::nullopt;
  const bool is_source = has_any_word(words, "ring|source|machine|sr|beam|storage") ||
                         (words.size() <= 2 && !has_any_word(words, "sample"));
  if (has_any_word(words, "monitor|mon|ion|ionc|ionchamber|ic|izero|flux") || contains(path, "/I0") ||
      contains(path, "/i0"))
    return in_monitor ? 1 : 3;
  if (has_any_word(words, "ringcurrent|srcur|srcurrent") || (has_any_word(words, "current") && is_source)) return 2;
  return in_monitor && !has_any_word(words, "syringe") ? std::optional(4) : std::nullopt;
}

bool is_motion(const h5::Node& dataset, const std::vector<std::string>& words) {
  if (has_any_word(words,
                   "rotation|rot|angle|theta|pitch|roll|yaw|size|time|speed|beam|bpm|phase|energy|source|slit|slits"))
    return false;
  return has_any_word(words, "translation|translations|shift|shifts|sx|sy|sz|samx|samy|samz|samplex|sampley|samplez") ||
         (has_any_word(words, "x|y|z|position|positions|height") && has_any_word(words, "sample|stage|ss|gts")) ||
         dataset.attribute("transformation_type") == "translation";
}

char sample_axis_in(const std::vector<std::string>& words) {
  if (has_any_word(words, "detector|det|camera|cam|shift|shifts")) return 0;
  const bool is_of_sample = has_any_word(words, "sample|stage|ss|gts");
  for (const char axis : {'y', 'z'})
    if (has_any_word(words, concat('s', axis, "|sam", axis, "|sample", axis)) ||
        (is_of_sample && has_any_word(words, {&axis, 1})))
      return axis;
  return 0;
}

class TrackSearch {
 public:
  TrackSearch(FoundScan& scan, const Timeline& log) : scan_(scan), timelines_(timelines_of(scan)) {
    timelines_.insert(timelines_.begin(), log);
  }

  void look(const h5::Node& group, const std::string& path, int levels_below) {
    const bool is_monitor = group.attribute("NX_class") == "NXmonitor";
    for (const std::string& name : group.children()) {
      if (--links_left_ < 0) return;
      const std::optional<h5::Node> child = group.try_find(name);
      if (child && child->is_dataset())
        consider(*child, concat(path, '/', name), is_monitor && name == "data");
      else if (child && levels_below > 0 && child->attribute("NX_class") != "NXsubentry")
        look(*child, concat(path, '/', name), levels_below - 1);
    }
  }

 private:
  // One, or one for each column or row of a narrow table, as of shifts in x and y.
  std::vector<Track> read_tracks(const h5::Node& dataset, FoundScan& sources) const {
    const std::vector<hsize_t> dimensions = dataset.dimensions();
    if (dimensions.size() > 2 || std::ranges::any_of(dimensions, [](hsize_t size) { return size > max_projections; }))
      return {};
    const Index size = shape_of(dimensions).size();
    const bool is_list = dimensions.size() < 2 || std::ranges::count(timelines_, size, &Timeline::length) > 0;
    const Index length = is_list ? size : static_cast<Index>(std::ranges::max(dimensions));
    const auto timeline = std::ranges::find(timelines_, length, &Timeline::length);
    if (length < 2 || size > 3 * length || timeline == timelines_.end()) return {};
    const Metadata metadata(dataset, sources);
    const std::vector<double> values = metadata.numbers(".");
    if (std::ssize(values) != size) return {};
    const Index count = size / length;
    const bool in_columns = dimensions.front() > dimensions.back();
    std::vector<Track> tracks(count, {dataset.name(), metadata.unit(".")});
    for (Index k = 0; k < count; ++k)
      for (const auto& [stack, entries] : timeline->entries)
        for (const Index entry : entries)
          tracks[k].by_stack[stack].push_back(
              entry >= 0 && entry < length ? values[in_columns ? entry * count + k : k * length + entry] : NAN);
    return tracks;
  }

  void add_motion(const h5::Node& dataset, const std::vector<std::string>& words) {
    constexpr std::size_t most_motions = 32;
    FoundScan sources;
    if (scan_.motions.size() >= most_motions) return;
    std::vector<Track> tracks = read_tracks(dataset, sources);
    if (tracks.size() == 1) tracks[0].sample_axis = sample_axis_in(words);
    // A helix is reconstructed by it.
    if (tracks.size() == 1 && tracks[0].sample_axis != 0) add_new(scan_.files, sources.files);
    for (Track& track : tracks) {
      if (track.unit.empty() || track.unit == "undefined")
        track.unit = has_any_word(words, "shift|shifts") ? "pixel" : "mm";
      if (micrometres_in(track.unit) || has_any_word(letter_words(track.unit), "pixel|pixels|px"))
        scan_.motions.push_back(std::move(track));
    }
  }

  void consider(const h5::Node& dataset, const std::string& path, bool in_monitor) {
    const std::vector<std::string> words = letter_words(path);
    if (is_motion(dataset, words)) return add_motion(dataset, words);
    std::optional<int> rank = monitor_rank(path, words, in_monitor);
    if (!rank || *rank >= monitor_rank_) return;
    FoundScan sources;
    std::vector<Track> tracks = read_tracks(dataset, sources);
    if (tracks.size() != 1) return;
    // One that was not connected yields to any other.
    if (typical(tracks[0].at(scan_.projections.value)).value_or(0) <= 0) *rank += 10;
    if (*rank >= monitor_rank_) return;
    monitor_rank_ = *rank;
    scan_.monitor = std::move(tracks[0]);
    add_new(scan_.files, sources.files);
  }

  FoundScan& scan_;
  std::vector<Timeline> timelines_;
  Index links_left_ = 20'000;  // Groups may contain each other.
  int monitor_rank_ = 100;
};

}  // namespace

std::vector<double> Track::at(const Series& series) const {
  const auto found = by_stack.find(series.stack);
  if (found == by_stack.end()) return {};
  std::vector<double> values;
  for (const Index frame : series.frames)
    values.push_back(frame < std::ssize(found->second) ? found->second[frame] : NAN);
  return values;
}

void find_tracks(const h5::Node& entry, const std::vector<std::string>& paths, int levels_below, FoundScan& scan,
                 const Timeline& log) {
  if (!scan.projections.value.stack || !scan.projections.problem.empty()) return;
  TrackSearch search(scan, log);
  for (const std::string& path : paths) {
    const std::optional<h5::Node> group = entry.try_find(path);
    try {
      // The name of an entry is the user's, and says nothing of what it holds.
      if (group) search.look(*group, "", levels_below);
    } catch (const Error& error) {
      scan.warnings.push_back(concat("what ", group->name(), " records for each frame is not used: ", error.what()));
    }
  }
}

}  // namespace hst
