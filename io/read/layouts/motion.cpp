#include "io/read/layouts/motion.hpp"

#include <algorithm>
#include <cmath>

#include "engine/plan/beam_path.hpp"
#include "filters/geometry/angles.hpp"
#include "io/read/layouts/values.hpp"

namespace hst {
namespace {

double span_of_motion(const std::vector<double>& values) { return std::ranges::max(values) - std::ranges::min(values); }

// `pixel` is in the unit of the values.
bool motion_blurs(const std::vector<double>& values, double pixel) {
  const double usual = typical(values).value_or(0);
  double squares = 0;
  for (const double value : values) squares += (value - usual) * (value - usual);
  return std::sqrt(squares / static_cast<double>(values.size())) >= 0.25 * pixel || span_of_motion(values) >= 2 * pixel;
}

// In micrometres a turn, if the track moves, and what is left beside a straight line would not blur.
std::optional<double> even_rise(const Track& track, const Series& projections, const std::vector<double>& angles_deg,
                                std::optional<double> pixel_um) {
  const std::vector<double> recorded = track.at(projections);
  if (recorded.size() != angles_deg.size()) return std::nullopt;
  std::vector<double> turns, heights;
  const double unit_um = micrometres_in(track.unit).value_or(0);
  for (std::size_t i = 0; i < recorded.size(); ++i) {
    if (!std::isfinite(recorded[i] * unit_um)) continue;
    turns.push_back(angles_deg[i] / 360);
    heights.push_back(recorded[i] * unit_um);
  }
  // A few readings lie on a line by chance, and say nothing of the other frames.
  if (heights.size() < 3 || 10 * heights.size() < 9 * recorded.size()) return std::nullopt;
  constexpr double finest_pixel_um = 0.01;
  const double pixel = pixel_um.value_or(std::max(span_of_motion(heights) / 25, finest_pixel_um));
  if (!motion_blurs(heights, pixel)) return std::nullopt;

  double middle = 0, products = 0, squares = 0;
  for (const double turn : turns) middle += turn / static_cast<double>(turns.size());
  for (std::size_t i = 0; i < turns.size(); ++i) {
    products += (turns[i] - middle) * (heights[i] - heights[0]);
    squares += (turns[i] - middle) * (turns[i] - middle);
  }
  const double rise = products / squares;
  if (!std::isfinite(rise)) return std::nullopt;
  for (std::size_t i = 0; i < turns.size(); ++i) heights[i] -= rise * turns[i];
  return motion_blurs(heights, pixel) ? std::nullopt : std::optional(rise);
}

struct EvenRise {
  std::string name;
  char axis = 0;
  double um_a_turn = 0;
};

// Takes the tracks of the rise out of the scan's motions. A stage may be logged twice, but two that rise are no helix.
std::optional<EvenRise> take_even_rise(const std::vector<double>& angles_deg, std::optional<double> pixel_um,
                                       FoundScan& scan) {
  std::optional<EvenRise> found;
  std::vector<Track> others;
  for (const Track& track : scan.motions) {
    const bool may_be_height = track.sample_axis != 0 && contains(scan.upward_axes, {&track.sample_axis, 1});
    const auto rise = may_be_height ? even_rise(track, scan.projections.value, angles_deg, pixel_um) : std::nullopt;
    if (!rise)
      others.push_back(track);
    else if (!found)
      found = {track.name, track.sample_axis, *rise};
    else if (found->axis != track.sample_axis || std::abs(*rise / found->um_a_turn - 1) > 0.01)
      return std::nullopt;
  }
  scan.motions = std::move(others);
  return found;
}

// Those in known pixels, with a value for each projection, go to the engine, which asks the frames what they move.
void pass_on_motions(const Settings& settings, std::optional<double> pixel_size_um, FoundScan& scan) {
  std::vector<std::string> names;
  std::string farthest;
  double most = 0;
  for (const Track& motion : scan.motions) {
    std::vector<double> values = motion.at(scan.projections.value);
    const bool is_whole = std::erase_if(values, [](double value) { return !std::isfinite(value); }) == 0;
    const std::optional<double> unit_um = micrometres_in(motion.unit);
    const double pixel = unit_um ? pixel_size_um.value_or(1) / *unit_um : 1;
    if (values.empty() || !motion_blurs(values, pixel)) continue;
    if (is_whole && (!unit_um || pixel_size_um)) {
      for (double& value : values) value /= pixel;
      scan.translations.push_back({motion.name, std::move(values)});
      continue;
    }
    add_new(names, {&motion.name, 1});
    const double span = span_of_motion(values) / pixel;
    if (span <= most) continue;
    most = span;
    farthest = unit_um && !pixel_size_um ? rounded_text(span, 1) + " um" : rounded_text(span, 1) + " pixels";
  }
  if (!names.empty() && !settings.shifts && !aligns(settings, AxisParameter::shifts))
    scan.warnings.push_back(concat("the sample or the detector moves by ", farthest, " during the projections, says ",
                                   list_text(names),
                                   "; hst cannot undo that without a value for each projection and the ",
                                   "pixel size. --align shifts finds the motion"));
}

}  // namespace

void settle_motion(std::span<const double> angles_deg, const Settings& settings, FoundScan& scan) {
  const std::optional<double> pixel_um = first_of({settings.pixel_size_um, scan.pixel_size_um});
  const auto rise = take_even_rise(unwrapped({angles_deg.begin(), angles_deg.end()}), pixel_um, scan);
  const std::optional<double> rows = rise && pixel_um ? std::optional(rise->um_a_turn / *pixel_um) : std::nullopt;
  // A pitch in rows needs no pixel size, so a stated one goes first.
  if (rows && !scan.pitch) {
    scan.pitch = rows;
    scan.pitch_origin = rise->name;
  } else if (rows && scan.pitch && !settings.pitch && std::abs(std::abs(*rows / *scan.pitch) - 1) > 0.02) {
    scan.warnings.push_back(concat("taking the pitch of ", scan.pitch_origin, ", though ", rise->name, " rises by ",
                                   rounded_text(*rows, 2), " rows a turn; --pitch gives another"));
  }
  const bool lacks_pitch = !scan.pitch && !settings.pitch;
  if (lacks_pitch && rise)
    scan.problems.push_back(concat(rise->name, " rises by ", rounded_text(rise->um_a_turn, 3),
                                   " um a turn, but the size of a pixel is unknown; give it with --pixel-size, or the ",
                                   "helical rise in rows with --pitch, where 0 ignores it"));
  else if (lacks_pitch && !scan.pitch_origin.empty())
    scan.warnings.push_back(scan.pitch_origin +
                            " says that the scan is helical, but not by how much; hst reconstructs it as if the "
                            "sample did not rise. --pitch gives the rise");
  pass_on_motions(settings, pixel_um, scan);
}

}  // namespace hst
