#include "io/jobs/follow.hpp"

#include <algorithm>
#include <cmath>
#include <thread>

#include "engine/settings/parse.hpp"
#include "io/base/paths.hpp"
#include "io/jobs/file_job.hpp"
#include "io/read/scan/survey.hpp"

namespace hst {
namespace {

using namespace std::chrono_literals;

// Anything may be wrong with a scan that is half written. If it stays so, opening it will say what.
std::optional<ScanSurvey> try_survey(const std::string& name, const Settings& settings) {
  try {
    return survey_scan(name, settings);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<Interval> spread_in(const std::string& angles) {
  try {
    return paths::exists(angles) ? std::nullopt : std::optional(parse_turn(angles));
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

}  // namespace

ScanFollower::ScanFollower(std::string name, Settings settings, const FollowOptions& options)
    : name_(std::move(name)),
      settings_(std::move(settings)),
      options_(options),
      spread_angles_(spread_in(settings_.angles)) {
  look();
  has_grown_ = false;
  Index newest_ns = 0;
  for (const std::string& file : watched_)
    newest_ns = std::max(newest_ns, paths::status_of(file).value_or(paths::Status{}).modified_ns);
  const auto age = std::chrono::system_clock::now().time_since_epoch() - std::chrono::nanoseconds(newest_ns);
  age_at_start_s_ = std::max(std::chrono::duration<double>(age).count(), 0.0);
}

std::string ScanFollower::stamp() const {
  std::string text;
  for (const std::string& file : watched_)
    if (const auto status = paths::status_of(file))
      text += status->kind == paths::Status::Kind::folder ? "" : concat(status->bytes, ' ', status->modified_ns, ' ');
  return text;
}

// New files, and changes that a network file system shows late, are found only by looking.
bool ScanFollower::has_news() const { return Clock::now() - looked_ > 200ms || has_changed(); }

void ScanFollower::look() {
  const Index before = projections_;
  const std::string stamp_before = stamp();
  const Index writers_before = h5::WritersWelcome::files_met();
  Settings strict = settings_;
  strict.skip_missing = false;
  std::optional<ScanSurvey> survey = try_survey(name_, strict);
  has_writer_ = h5::WritersWelcome::files_met() > writers_before;
  had_writer_ = had_writer_ || has_writer_;
  is_sound_ = survey && survey->problems.empty();
  if (survey && !spread_angles_) stated_ = survey->planned_projections;
  if (survey && !is_sound_) {
    strict.skip_missing = true;
    survey.reset();
    survey = try_survey(name_, strict);
  }
  projections_ = survey ? survey->info.projections : 0;
  const std::vector<double> angles = survey ? survey->info.angles_deg : std::vector<double>();
  span_deg_ = angles.empty() ? 0 : std::ranges::max(angles) - std::ranges::min(angles);
  if (first_stated_ == 0 && stated_ > 0)
    std::tie(first_stated_, first_lacking_) = std::pair(stated_, stated_ - projections_);

  // What changes during a look counts at the next.
  const bool has_changed = stamp_before != stamp_ || projections_ != before;
  std::vector<std::string> files = survey ? survey->files : std::vector<std::string>();
  files.push_back(file_of_scan(name_));
  const bool has_other_files = std::exchange(watched_, files) != files;
  stamp_ = has_other_files ? stamp() : stamp_before;
  looked_ = Clock::now();
  if (!has_changed && !has_other_files) return;
  changed_ = looked_;
  has_grown_ = true;
}

double ScanFollower::quiet_seconds() const {
  // A scan that is not sound may not have begun yet.
  return std::chrono::duration<double>(looked_ - changed_).count() + (is_sound_ && !has_grown_ ? age_at_start_s_ : 0);
}

ScanFollower::State ScanFollower::state() const {
  constexpr double settling_s = 0.15, doubting_s = 2;
  const double quiet = quiet_seconds();
  if (is_sound_ && projections_ >= options_.projections.value_or(0)) {
    if (had_writer_ && !has_writer_) return State::whole;
    // A list of angles that grows with the frames fits them at every moment, so only the first count is believed.
    const bool is_as_planned = projections_ == first_stated_ && span_deg_ >= (first_lacking_ > 1 ? 90 : 170);
    if ((options_.projections || (is_as_planned && first_lacking_ > 1)) && quiet >= settling_s) return State::whole;
    if (is_as_planned && quiet >= doubting_s) return State::whole;
    if (!has_grown_ && !has_writer_ && age_at_start_s_ >= options_.timeout_s) return State::whole;
  }
  return quiet >= options_.timeout_s ? State::stopped : State::growing;
}

Settings ScanFollower::for_now(Settings settings) const {
  settings.skip_missing = true;
  if (spread_angles_ && projections_ < expected()) {
    const double share = static_cast<double>(projections_) / static_cast<double>(expected());
    settings.angles = concat(spread_angles_->low, ':', std::lerp(spread_angles_->low, spread_angles_->high, share));
  }
  return settings;
}

Settings ScanFollower::for_good(Settings settings, const Observer& observer) const {
  if (state() != State::stopped) return settings;
  const std::string silence = concat("nothing has been added to ", name_, " for ", options_.timeout_s, " s");
  if (!is_sound_) {
    observer.note(silence + "; --follow-timeout waits longer");
    return settings;
  }
  if (!options_.projections) {
    observer.warn(concat(silence, ", so its ", count_text(projections_, "projection"),
                         " are taken for the whole scan; --follow-projections says how many it is to have"));
    return settings;
  }
  const std::string fact =
      concat(name_, " lacks ", expected() - projections_, " of its ", expected(), " projections: ", silence);
  if (!settings.skip_missing)
    throw Error(concat(fact, ". --skip-missing reconstructs from the ", projections_, " that exist"));
  observer.warn(concat(fact, ". Using the ", projections_, " that exist"));
  return for_now(settings);
}

Report follow_and_run(const std::string& name, const Settings& settings, const FollowOptions& options,
                      const Observer& observer, const std::function<Report(const Settings&)>& run) {
  ScanFollower follower(name, settings, options);
  for (auto told = std::chrono::steady_clock::time_point();; follower.look()) {
    while (follower.state() == ScanFollower::State::growing) {
      observer.throw_if_stopped();
      if (const auto now = std::chrono::steady_clock::now(); now - told > 10s) {
        const bool knows_end = follower.expected() > follower.projections();
        observer.note(concat("following ", name, ": ", follower.projections(),
                             knows_end ? concat(" of ", follower.expected()) : "", " projections so far"));
        told = now;
      }
      std::this_thread::sleep_for(30ms);
      if (follower.has_news()) follower.look();
    }
    try {
      return run(follower.for_good(settings, observer));
    } catch (const Cancelled&) {
      throw;
    } catch (const Error&) {
      if (!follower.has_changed()) throw;
      observer.note(name + " has grown meanwhile");
    }
  }
}

}  // namespace hst
