// What the passes over one scan share: the devices, the survey, the references and the decoded frames.
#pragma once

#include "engine/run/cached_source.hpp"
#include "engine/run/device_pass.hpp"
#include "engine/survey/survey.hpp"

namespace hst {

class ScanSession {
 public:
  // The first device does all that is not shared. Nothing is read before the first pass.
  ScanSession(std::span<Backend* const> devices, const Source& source, const Kept& kept, const Observer& observer);

  Backend& backend() const { return *devices_.front(); }
  const Observer& observer() const { return observer_; }
  const Source& source() const { return survey_ ? survey_->scan() : reader(); }
  const ScanInfo& scan() const { return source().info(); }

  // Before the first pass. From then on, the scan is the mended one.
  const FrameSurvey& survey(const Settings& settings) {
    return survey_.emplace(original_.info(), reader(), settings, machine(), observer_);
  }

  // The first pass does so if need be.
  void average_references(const Job& job) {
    if (!references_) references_ = load_references(arena_, source(), job, observer_);
  }

  // Makes these planes of a job that was planned with the session's Kept. `watcher` gets the progress.
  PassCounts run(const Passes& passes, Sink* sink, const Encoding& encoding, const SliceSet& slices,
                 const Observer& watcher, StageTimes& times);

  // For the passes that prepare the main one: no progress, and no time by stage.
  void run_aside(const Passes& passes, Sink* sink = nullptr);

  // A search plans its passes as it goes, for the first device and what its own memory leaves.
  Machine machine() const;
  Kept aside() const { return {kept_.reference_rows, kept_.cached_rows, machine()}; }
  Passes plan_aside(const Job& job) const { return plan_passes(job, aside()); }

  // Takes memory out of machine() for as long as it lives. Holds end in the reverse order.
  class Hold {
   public:
    Hold(ScanSession& session, const Footprint& footprint)
        : session_(session), before_(std::exchange(session.held_, session.held_ + footprint)) {}
    ~Hold() { session_.held_ = before_; }
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;

   private:
    ScanSession& session_;
    Footprint before_;
  };

  // While it lives, these raw rows of the scan are read only once. It holds their memory.
  class KeptRows {
   public:
    KeptRows(ScanSession& session, Range rows)
        : session_(session), held_(session, footprint(session.scan(), rows)), cache_(session.source(), rows) {
      session.kept_rows_ = &cache_;
    }
    ~KeptRows() { session_.kept_rows_ = nullptr; }
    KeptRows(const KeptRows&) = delete;
    KeptRows& operator=(const KeptRows&) = delete;

    static Footprint footprint(const ScanInfo& scan, Range rows) {
      return {.host = rows.size() * scan.projections * scan.columns * sample_bytes(scan.type)};
    }

   private:
    ScanSession& session_;
    Hold held_;
    CachedSource cache_;
  };

  // The most that the passes so far were planned to take of the first device, with what was held.
  const Footprint& planned_peak() const { return planned_peak_; }

 private:
  struct Work {
    Sink* sink;
    Encoding encoding;
    const SliceSet& slices;
    const Observer& watcher;
    StageTimes& times;
  };
  PassCounts run_on_scan(const Pass& pass, const Work& work);
  PassCounts run_from(const Source& source, const Pass& pass, const References& first, const Work& work);
  References load_references(Arena& arena, const Source& source, const Job& job, const Observer& observer) const;
  const Source& reader() const { return cache_ ? *cache_ : original_; }

  std::span<Backend* const> devices_;
  const Source& original_;
  const Observer& observer_;
  Kept kept_;
  std::optional<CachedSource> cache_;
  std::optional<FrameSurvey> survey_;
  const Source* kept_rows_ = nullptr;
  Arena arena_;
  std::optional<References> references_;
  Footprint held_, planned_peak_;
};

}  // namespace hst
