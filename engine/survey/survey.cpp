#include "engine/survey/survey.hpp"

#include <algorithm>

#include "engine/plan/beam_path.hpp"
#include "engine/references/flat_course.hpp"
#include "engine/survey/beam_course.hpp"
#include "engine/survey/beam_map.hpp"
#include "engine/survey/odd_projections.hpp"
#include "filters/base/quantile.hpp"
#include "filters/base/ranges.hpp"

namespace hst {
namespace {

template <class T>
void erase_at(std::vector<T>& values, const std::vector<Index>& ascending) {
  if (values.empty()) return;
  std::vector<T> rest;
  for (Index k = 0; k < std::ssize(values); ++k)
    if (!std::ranges::binary_search(ascending, k)) rest.push_back(std::move(values[k]));
  values = std::move(rest);
}

Profiles with_monitor(Profiles profiles, const ScanInfo& scan) {
  const FlatCourse course(scan);
  for (Index k = 0; k < std::ssize(profiles); ++k)
    for (float& value : profiles[k]) value /= course.mix_for(k).gain;
  return profiles;
}

bool is_constant(const ScanInfo::Monitor& monitor) {
  const auto is_first = [&](double reading) { return std::abs(reading / monitor.projections.front() - 1) < 1e-6; };
  return std::ranges::all_of(monitor.projections, is_first) && std::ranges::all_of(monitor.flats, is_first);
}

}  // namespace

FrameSurvey::FrameSurvey(const ScanInfo& scan, const Source& reader, const Settings& settings, Machine machine,
                         const Observer& observer)
    : original_(scan),
      reader_(reader),
      observer_(observer),
      machine_(std::move(machine)),
      probe_(settings.input, machine_, observer),
      normalize_(settings.normalize),
      is_helix_(pitch_of(scan, settings) != 0),
      mends_{.lost_projections = projections_left_out(scan, settings),
             .lists_bad_pixels = settings.repair == Repair::on},
      scan_(scan, reader, mends_) {
  const bool repairs = settings.repair == Repair::on;
  // Frames that are corrected already have mostly had the monitor applied.
  if (normalize_ == Normalize::automatic && settings.input != InputKind::counts) normalize_ = Normalize::none;
  if (!repairs && normalize_ == Normalize::none && settings.half_acquisition != HalfAcquisition::automatic) return;
  if (settings.input != InputKind::counts || judge_references(repairs)) {
    judge_rows(repairs);
    judge_projections(repairs);
  }
  if (normalize_ == Normalize::automatic) normalize_ = Normalize::none;
}

// Gives whether they show a beam. If not, References has the last word, for the rows that are wanted.
bool FrameSurvey::judge_references(bool repairs) {
  const OddReferences odd = find_odd_references(original_.flats, probe_.sketches(scan_, Reference::flat),
                                                probe_.sketches(scan_, Reference::dark));
  if (!repairs) return odd.show_beam;
  for (const std::string& finding : odd.findings(original_.flat_frames(), original_.darks))
    observer_.warn(finding + "; left out");
  mends_.lost_flats = odd.flats;
  mends_.lost_darks = odd.darks;
  mend();
  return odd.show_beam;
}

void FrameSurvey::judge_rows(bool repairs) {
  BeamMap map = probe_.beam_map(scan_);
  if (repairs) clear_stuck_rows(map, probe_.frozen_rows(scan_), probe_.input());
  lit_rows_ = lit_rows(map);
  if (repairs) mends_.patches = find_dead_rows(map, original_);
  if (mends_.patches.empty()) return;
  Index pixels = 0, listed = 0;
  std::vector<Index> rows;
  for (const RowPatch& patch : mends_.patches) {
    const auto listed_before = [&](Index u) {
      return std::ranges::lower_bound(original_.bad_pixels, patch.row * original_.columns + u);
    };
    pixels += patch.columns.size();
    listed += listed_before(patch.columns.end) - listed_before(patch.columns.begin);
    if (rows.empty() || rows.back() != patch.row) rows.push_back(patch.row);
  }
  const std::string text = concat(count_text(pixels, "bad pixel"), rows.size() == 1 ? " along row " : " along rows ",
                                  frames_text(rows), ": filled from the rows above and below");
  listed == pixels ? observer_.note(text) : observer_.warn(text);
  mend();
}

void FrameSurvey::judge_projections(bool repairs) {
  if (!repairs && normalize_ == Normalize::none) return;
  Profiles profiles = measure_profiles(probe_, scan_, telling_rows(), 64);
  const auto lose = [&](const std::vector<Index>& positions, std::string_view why) {
    if (positions.empty()) return;
    ScanInfo::Monitor trusted = scan_.info().monitor;
    erase_at(trusted.projections, positions);
    erase_at(profiles, positions);
    std::vector<Index> numbers(positions.size());
    std::ranges::transform(positions, numbers.begin(), [&](Index k) { return scan_.numbers()[k]; });
    observer_.warn(concat(numbers.size(), " of ", count_text(original_.projections, "projection"), " left out, ", why,
                          " (counting from 0: ", frames_text(numbers), ")"));
    mends_.lost_projections.insert(mends_.lost_projections.end(), numbers.begin(), numbers.end());
    std::ranges::sort(mends_.lost_projections);
    mend();
    scan_.trust(std::move(trusted));
  };
  // Among fewer, none stands out.
  const bool judges = repairs && scan_.info().projections >= 8;
  if (judges && probe_.input() != InputKind::attenuation)
    lose(find_beamless(profiles, sequence()), "as they are blank or have no beam");
  if (normalize_ == Normalize::air) follow_air();
  if (normalize_ == Normalize::automatic || normalize_ == Normalize::monitor) follow_monitor(profiles);
  if (!scan_.info().monitor.projections.empty()) profiles = with_monitor(std::move(profiles), scan_.info());
  const auto moved = [&](const std::vector<Index>& positions, double contrast) {
    return showing_sample_elsewhere(probe_, scan_, spread_rows(32), positions, contrast);
  };
  if (judges)
    lose(find_blank(profiles, sequence(), probe_.input(), is_helix_, moved),
         "as they show no sample, or a beam unlike their neighbours'");
  if (normalize_ == Normalize::automatic) warn_of_unsteady_beam(profiles);
  profiles_ = std::move(profiles);
}

// Angles by which alike projections follow each other. The turns of a helix are not alike, so they are made one.
std::vector<double> FrameSurvey::sequence() const {
  std::vector<double> angles = scan_.info().angles_deg;
  for (Index k = 0; k < std::ssize(angles) && is_helix_; ++k)
    angles[k] = 360.0 * static_cast<double>(k) / static_cast<double>(angles.size());
  return angles;
}

void FrameSurvey::follow_air() {
  const std::vector<double> air = air_levels(measure_profiles(probe_, scan_, spread_rows(32), 256));
  if (air.empty() || quantile_of(air, 0.9) < 0.3)
    throw Error(concat(original_.name,
                       ": --normalize air needs columns at an edge that the sample never covers, and there are none"));
  if (const double most = quantile_of(air, 0.95); most < 0.9)
    observer_.warn(concat("what is taken for air has at most ", rounded_text(100 * most, 0),
                          " % of the flats' beam; if the sample covers those columns, the values are too low"));
  scan_.trust({"the air", air});
}

void FrameSurvey::follow_monitor(const Profiles& profiles) {
  const std::string& name = original_.monitor.name;
  const auto monitor = usable_monitor(scan_.stated_monitor(), scan_.info(), probe_.input());
  if (normalize_ == Normalize::monitor) {
    if (monitor) return scan_.trust(*monitor);
    throw Error(concat(original_.name,
                       ": --normalize monitor needs a reading above 0 for nearly every projection, and ",
                       name.empty() ? "the scan has no monitor" : name + " lacks many", "; try --normalize air"));
  }
  if (!monitor && !name.empty()) observer_.note(name + " lacks too many readings to be used");
  if (!monitor || is_constant(*monitor)) return;
  ScanInfo trial = scan_.info();
  trial.monitor = *monitor;
  if (!bears_out(profiles, with_monitor(profiles, trial)))
    return observer_.note(
        concat("the frames do not follow ", name, ", so it is not used; --normalize monitor uses it"));
  observer_.note(concat("the beam is normalised by ", name));
  normalize_ = Normalize::monitor;
  scan_.trust(*monitor);
}

void FrameSurvey::warn_of_unsteady_beam(const Profiles& profiles) const {
  const std::vector<double> levels = air_levels(profiles);
  if (levels.empty()) return;
  const Index radius = std::min<Index>(scan_.info().projections / 64, 8);
  const std::vector<double> air = running_median(levels, radius);
  const double low = quantile_of(air, 0.02), high = quantile_of(air, 0.98);
  const double allowed = 0.05 + 4 * noise_in(levels) / std::sqrt(2 * radius + 1);
  // An even plate that fills the view is darker than air at every angle.
  if (high > 0.8 && std::max(1 - low / high, high - 1) > allowed)
    observer_.warn(concat("the beam beside the sample is ", rounded_text(100 * low, 0), " to ",
                          rounded_text(100 * high, 0),
                          " % of the flats', which shifts the values; --normalize air undoes that"));
}

// Four adjacent ones, which cost one read of each projection: in the middle, unless others show far more of the sample.
std::vector<Index> FrameSurvey::telling_rows() const {
  const Range all{0, std::ssize(lit_rows_)};
  const std::vector<Index> tried = spread_over(all, 15);
  const std::vector<double> contrasts = contrast_by_row(probe_, scan_, spread_rows(15));
  const Index richest = std::ranges::max_element(contrasts) - contrasts.begin(), count = std::min<Index>(all.end, 4);
  const Index middle = contrasts[richest] > 3 * contrasts[contrasts.size() / 2] ? tried[richest] : all.end / 2;
  const auto first = lit_rows_.begin() + std::clamp<Index>(middle - count / 2, 0, all.end - count);
  return {first, first + count};
}

std::vector<Index> FrameSurvey::spread_rows(Index count) const {
  std::vector<Index> rows = spread_over({0, std::ssize(lit_rows_)}, count);
  for (Index& row : rows) row = lit_rows_[row];
  return rows;
}

SampleLook FrameSurvey::look() const {
  // The survey may have been spared, and the look must not depend on that.
  std::vector<Index> lit = lit_rows(probe_.beam_map(scan_));
  if (lit.empty()) lit = positions_in({0, original_.rows});
  std::vector<Index> rows = spread_over({0, std::ssize(lit)}, 48);
  for (Index& row : rows) row = lit[row];
  rows.front() = lit.front();
  rows.back() = lit.back();
  return look_at_sample(probe_, scan_, rows);
}

bool FrameSurvey::passes_near_edge(double center) const {
  return !lit_rows_.empty() && original_.columns >= 8 && hst::passes_near_edge(probe_, scan_, spread_rows(16), center);
}

}  // namespace hst
