#include "io/jobs/resume.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "engine/api/reconstruction.hpp"
#include "engine/settings/table.hpp"
#include "hst/reconstruct.hpp"
#include "io/write/record/record.hpp"

namespace hst {
namespace {

// Asks for a few of the slices that an unfinished output has, and compares them. It writes nothing.
class SpotCheck final : public Sink {
 public:
  explicit SpotCheck(const OutputRequest& request) : output_(open_output(request)) {}

  void begin(const VolumeInfo& volume) override {
    output_->begin(volume);
    type_ = volume.type;
    std::vector<Index> kept;
    for (Index slice = 0; slice < volume.shape.planes; ++slice)
      if (output_->has({slice, slice + 1})) kept.push_back(slice);
    constexpr Index samples = 8;
    for (Index i = 0; i < samples && !kept.empty(); ++i) chosen_.push_back(kept[(kept.size() - 1) * i / (samples - 1)]);
  }

  bool has(Range slices) const override {
    return std::ranges::none_of(chosen_, [&](Index slice) { return slices.contains(slice); });
  }

  void write(Index slice, Range rows, std::span<const std::byte> samples) override {
    const std::lock_guard lock(mutex_);
    visit_type(type_, [&]<class T>(T) {
      std::vector<T> stored(samples.size() / sizeof(T));
      output_->read(slice, rows, std::as_writable_bytes(std::span(stored)));
      const auto* made = reinterpret_cast<const T*>(samples.data());
      const double rounding = std::is_integral_v<T> ? 1 : 0;
      for (const T sample : stored) {
        const double then = static_cast<float>(sample), now = static_cast<float>(*made++);
        difference_ += std::pow(std::max(std::abs(now - then) - rounding, 0.0), 2);
        size_ += then * then;
      }
    });
  }

  bool found_slices() const { return !chosen_.empty(); }
  // To the rounding of the exact and the tensor projector.
  bool agrees() const { return std::sqrt(difference_) <= 1e-3 * std::sqrt(size_); }

 private:
  std::unique_ptr<Output> output_;
  SampleType type_ = SampleType::float32;
  std::vector<Index> chosen_;
  std::mutex mutex_;
  double difference_ = 0, size_ = 0;
};

// Why this version cannot add to an earlier one's slices; empty if it can. Another call than that run's is refused.
std::string objection_to_slices(const Source& scan, const OutputRequest& request, const Settings& settings,
                                const Observer& observer) {
  SpotCheck check(request);
  // These stages have changed in ways that may show in only a few slices.
  if (settings.stripes == Stripes::vo || settings.paganin || settings.unsharp) {
    check.begin(Jobs::of_stored(scan.info(), settings).main.volume);
    return concat(settings.stripes == Stripes::vo ? "ring removal" : "phase retrieval", " has been corrected since");
  }
  reconstruct(scan, check, settings, {.should_stop = observer.should_stop});
  if (!check.found_slices()) return "its files are damaged";
  return check.agrees() ? "" : "this one gives other values for the slices that are done";
}

bool would_make(const std::string& record, const Source& scan, const OutputRequest& request, const Settings& settings) {
  try {
    return !difference_between(record, make_record(Jobs::of_stored(scan.info(), settings).main.volume, request));
  } catch (const UsageError&) {
    return false;
  }
}

void tell_what_is_taken(const OutputRequest& request, const Settings& settled, const Observer& observer) {
  const Settings& asked = *request.asked;
  std::string flags;
  for (const char* name :
       {"center", "tilt", "roll", "rotation", "pitch", "range", "compress", "strength", "hardening", "stitch-offsets"})
    if (const Setting& setting = find_setting(name); setting.get(settled) != setting.get(asked))
      flags += concat(" --", name, ' ', setting.get(settled));
  if (!flags.empty()) observer.note(concat("as in the run that began ", request.name, ':', flags));
  if (settled.repair != asked.repair)
    observer.note(concat(request.name,
                         " stays as an earlier hst began it, with --repair off and --normalize none; "
                         "for the newer corrections, use --overwrite without --resume"));
}

}  // namespace

Settings settings_to_run(const Source& scan, const OutputRequest& request, Output& output, const Observer& observer) {
  const Settings& asked = request.asked.value();
  const EarlierRun earlier = request.resume ? output.earlier_run() : EarlierRun{};
  if (earlier.record.empty()) return asked;
  const bool needs_proof = earlier.is_unfinished && is_of_earlier_version(earlier.record);
  const auto start_afresh = [&](const std::string& why) {
    observer.warn(concat("cannot resume ", request.name, ": an earlier hst began it, and ", why, "; starting afresh"));
    output.discard_kept_slices();
    return asked;
  };

  if (!has_same_files(earlier.record, request))
    return needs_proof && has_same_scan_name(earlier.record, request)
               ? start_afresh("it read other files of the scan, or they have changed")
               : asked;
  Settings settled = settled_as_in(earlier.record, asked);
  // A stitched volume's shape takes all its scans to tell. The output refuses one that differs.
  if (needs_proof && !asked.stitch) {
    if (const std::string objection = objection_to_slices(scan, request, settled, observer); !objection.empty())
      return start_afresh(objection);
  } else if (!asked.stitch && !would_make(earlier.record, scan, request, settled)) {
    return asked;
  }
  tell_what_is_taken(request, settled, observer);
  return settled;
}

}  // namespace hst
