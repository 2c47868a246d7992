#include "hst/stitch.hpp"

#include <algorithm>

#include "engine/api/judge.hpp"
#include "engine/settings/values.hpp"
#include "engine/stitch/blender.hpp"
#include "engine/stitch/check_stack.hpp"
#include "engine/stitch/find_offsets.hpp"

namespace hst {
namespace {

class Stitching {
 public:
  Stitching(std::span<const StackedScan> scans, const Settings& settings, const Observer& observer)
      : observer_(collecting_warnings(observer, warnings_)),
        settings_(checked_for_stack(scans, settings, observer_)),
        devices_(settings_, observer_, scans.front().source->on_gpu() ? 1 : INT64_MAX) {
    times_.add("open the device", watch_.lap());
    members_.reserve(scans.size());
    for (Index k = 0; k < std::ssize(scans); ++k)
      members_.emplace_back(scans[k], settings_for_member(settings_, k), devices_, observer_);
    check_senses();
    times_.add("find the axes", watch_.lap());
  }

  Report complete(Sink& sink) {
    settle_offsets();
    Stacking stacking(members_, settings_, observer_);
    share_findings(stacking);
    if (is_integer(settings_.dtype) && !settings_.range) settings_.range = find_range(stacking);
    if (finds_tolerance(settings_)) settings_.compress = find_tolerance(stacking);
    Report report = describe(stacking);
    sink.begin(report.volume);
    Blender blender(stacking, report.volume, sink);
    make_tiles(stacking, blender, report);
    judge_counts(settings_, {.clipped_values = blender.clipped_values()}, report.volume.shape.planes, observer_);
    watch_.lap();
    observer_.throw_if_stopped();
    sink.finish();
    times_.add("finish the output", watch_.lap());
    times_.add("total", whole_.lap());
    report.warnings = warnings_;
    report.seconds = times_.list();
    return report;
  }

 private:
  Machine machine() { return machine_of(devices_.all(), devices_.begin_run()); }

  void check_senses() const {
    for (const Member& member : members_)
      if ((member.settings().rotation == Rotation::reverse) != (members_[0].settings().rotation == Rotation::reverse))
        throw Error(concat(names_of({&members_.front(), &member}),
                           " seem to turn in opposite senses, so one would be mirrored; give --rotation"));
  }

  void settle_offsets() {
    std::vector<StitchOffset>& offsets = settings_.stitch_offsets;
    const bool searches = offsets.empty();
    if (searches) offsets = find_offsets(members_, machine().threads, observer_);
    for (std::size_t k = 0; k < offsets.size(); ++k)
      if (!offsets[k].center) offsets[k].center = members_[k].settings().center;
    if (!searches) return;
    observer_.note("offsets found: --stitch-offsets " + to_text(offsets));
    times_.add("find the offsets", watch_.lap());
  }

  // A strength or a hardening of its own would give each scan another look, so the middle one's serve all.
  void share_findings(Stacking& stacking) {
    const bool finds_hardening = settings_.hardening && settings_.hardening->automatic;
    if (finds_hardening || (settings_.method == MethodKind::tv && !settings_.strength)) {
      std::vector<std::pair<double, const Member*>> by_height;
      for (std::size_t k = 0; k < members_.size(); ++k)
        by_height.emplace_back(settings_.stitch_offsets[k].slice, &members_[k]);
      std::ranges::sort(by_height);
      const Member& middle = *by_height[by_height.size() / 2].second;
      Settings asked = middle.settings();
      asked.hardening = settings_.hardening;
      const Settings found = middle.open(asked).volume().settings.value();
      settings_.hardening = found.hardening;
      settings_.strength = found.strength;
      times_.add(finds_hardening ? "find the hardening" : "find the strength", watch_.lap());
    }
    for (Tile& tile : stacking.tiles) {
      tile.settings.hardening = settings_.hardening;
      tile.settings.strength = settings_.strength;
    }
  }

  // A blend lies between its parts. What no scan covers is 0.
  Interval find_range(const Stacking& stacking) {
    std::optional<Interval> all;
    const auto include = [&](const Interval& more) {
      all = all ? Interval{std::min(all->low, more.low), std::max(all->high, more.high)} : more;
    };
    Index covered = 0;
    for (const Tile& tile : stacking.tiles) {
      Settings settings = tile.settings;
      settings.dtype = settings_.dtype;
      // A wider circle about the scan's own axis, which holds the common one.
      if (stacking.mask_radius) {
        const double row = tile.first[1] / stacking.bin + stacking.grid.y(0);
        const double column = tile.first[2] / stacking.bin - stacking.grid.left;
        const double ratio = 2 * (*stacking.mask_radius + std::hypot(row, column)) / tile.member->grid().side;
        if (ratio <= 1) settings.mask = ratio;
      }
      const Interval own = tile.member->open(settings).volume().settings->range.value();
      include({own.low * tile.gain, own.high * tile.gain});
      if (stacking.mask_radius || tile.planes.begin > covered ||
          tile.rows.size() * tile.columns.size() < stacking.shape.rows * stacking.shape.columns)
        include({});
      covered = std::max(covered, tile.planes.end);
    }
    if (covered < stacking.shape.planes) include({});
    times_.add("find the range", watch_.lap());
    return stacking.tiles.empty() ? Interval{0, 1} : all.value();
  }

  OutputCompression find_tolerance(const Stacking& stacking) {
    std::optional<double> least;
    for (const Tile& tile : stacking.tiles) {
      Settings settings = tile.settings;
      settings.compress = settings_.compress;
      const double own = tile.member->open(settings).volume().tolerance.value() * tile.gain;
      least = std::min(least.value_or(own), own);
    }
    times_.add("find the noise", watch_.lap());
    return {least >= 1e-12 ? *least : 0};
  }

  // The axis is that of the first scan named.
  Report describe(const Stacking& stacking) {
    const Settings& first = members_.front().settings();
    const VolumeInfo own = Jobs::of_stored(members_.front().info(), first).main.volume;
    settings_.units = first.units;
    VolumeInfo volume{stacking.shape, settings_.dtype, stacking.slices, own.units, own.voxel_size_um};
    if (settings_.range) volume.scale = scale_of(*settings_.range, volume.type);
    if (settings_.compress) volume.tolerance = settings_.compress->tolerance;
    volume.settings = settings_;
    return {.device = joined_names(devices_.all()),
            .device_name = devices_.all().front()->device().model,
            .center = first.center.value(),
            .tilt_deg = first.tilt_deg,
            .roll_deg = first.roll_deg,
            .volume = std::move(volume),
            .strength = settings_.strength,
            .source_distance_m = first.source_distance_m,
            .pitch = first.pitch.value_or(0),
            .reversed = first.rotation == Rotation::reverse};
  }

  bool leaves_room(const Stacking& stacking, Index bytes) {
    const Machine whole = machine();
    if (bytes > whole.host_bytes / 4) return false;
    try {
      for (const Tile& tile : stacking.tiles)
        Jobs::of_stored(tile.member->info(), tile.settings).plan(whole.less({.host = bytes}));
    } catch (const Error&) {
      return false;  // If it is for another reason than these bytes, the run says so.
    }
    return true;
  }

  void make_tiles(const Stacking& stacking, Blender& blender, Report& report) {
    const bool in_memory = leaves_room(stacking, blender.waiting_bytes());
    blender.prepare(in_memory);
    Index work = 0, work_done = 0;
    for (const Tile& tile : stacking.tiles) work += tile.planes.size();
    const Index planes = stacking.shape.planes;
    Convergence convergence;
    for (Index number = 0; number < std::ssize(stacking.tiles); ++number) {
      const Tile& tile = stacking.tiles[number];
      if (const SliceSet wanted = blender.wanted_of(number); wanted.count() > 0) {
        blender.turn_to(number);
        Reconstruction reconstruction = tile.member->open(tile.settings, in_memory ? blender.waiting_bytes() : 0);
        const PassCounts counts = reconstruction.make(blender, wanted, [&](Index done, Index /*total*/) {
          observer_.progress((work_done + done) * planes / work, planes);
        });
        convergence += counts.convergence;
        const Report own = reconstruction.finish(blender, counts);
        report.device = own.device;
        report.projector = own.projector;
        for (const auto& [stage, seconds] : own.seconds)
          if (stage != "total") times_.add(stage, seconds);
      }
      work_done += tile.planes.size();
    }
    report.residuals = convergence.residuals();
  }

  Stopwatch whole_, watch_;
  StageTimes times_;
  std::vector<std::string> warnings_;
  const Observer observer_;
  Settings settings_;
  DeviceList devices_;
  std::vector<Member> members_;
};

}  // namespace

Report stitch(std::span<const StackedScan> scans, Sink& sink, const Settings& settings, const Observer& observer) {
  return Stitching(scans, settings, observer).complete(sink);
}

std::string describe_stitching(std::span<const StackedScan> scans, const Settings& given, const Observer& observer) {
  const Settings settings = checked_for_stack(scans, given, observer);
  std::string text =
      concat("stitching: ", scans.size(), " scans, one after another, at offsets that are ",
             settings.stitch_offsets.empty() ? "found first" : "given", "; each is planned whole here\n");
  for (Index k = 0; k < std::ssize(scans); ++k) {
    text += describe_plan(*scans[k].source, settings_for_member(settings, k), k == 0 ? observer : Observer{});
    if (!text.ends_with('\n')) text += '\n';
  }
  return text;
}

}  // namespace hst
