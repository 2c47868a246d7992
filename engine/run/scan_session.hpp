// What the passes over one scan share: the devices, the budgets, the references and the decoded frames.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/run/cached_source.hpp"
#include "engine/run/pipeline.hpp"

namespace hst {

class ScanSession {
 public:
  ScanSession(Backend& backend, const Source& source, const Settings& settings, const Observer& observer);
  // All share the passes of run() that have a sink and no inspector. The first does everything else.
  ScanSession(std::span<Backend* const> devices, const Source& source, const Settings& settings,
              const Observer& observer);

  Backend& backend() const { return backend_; }
  const Observer& observer() const { return observer_; }
  const ScanInfo& scan() const { return source_->info(); }
  // Less what is being held.
  const Machine& machine() const { return machine_; }

  // Takes bytes out of a budget for as long as it lives.
  struct GiveBack {
    Index bytes;
    void operator()(Index* budget) const noexcept { *budget += bytes; }
  };
  using Hold = std::unique_ptr<Index, GiveBack>;
  [[nodiscard]] Hold hold_on_host(Index bytes);
  [[nodiscard]] Hold hold_on_device(Index bytes);

  // Call it before the first of several passes: expensive frames are then decoded once, if memory allows.
  void expect_passes();

  // Of the job's last pass. It throws as a run would, if the job cannot fit.
  Plan plan(const Job& job) const;
  // Whether stripes are removed in a pass of their own.
  bool needs_store(const Job& job) const;

  // A plan for as many devices as the job can keep busy and the budgets can feed, with the share that each gets.
  struct Sharing {
    std::span<Backend* const> devices;
    Machine machine;
    Plan plan;
  };
  // Of the job's last pass. Empty if the first device would work alone.
  std::optional<Sharing> sharing(const Job& job) const;
  // Those of the last pass that was run.
  std::span<Backend* const> devices_used() const { return devices_used_; }

  struct Output {
    Sink* sink = nullptr;  // Begun and finished by the caller.
    IntegerScale scale;
    SlabBuilder::Inspector inspector;
  };
  PipelineCounts run(const Job& job, const Output& output, StageTimes& times);

  // A pass that prepares the main one: no progress, and no time by stage.
  void run_aside(const Job& job, const Output& output);

 private:
  struct Pass {
    const Observer& observer;
    StageTimes& times;
    bool may_share;
  };
  PipelineCounts run(const Job& job, const Output& output, const Pass& pass);
  PipelineCounts run_on_scan(Job job, const Output& output, const Pass& pass);
  PipelineCounts run_planned(const PipelineRun& run, const Source& flats_and_darks, Sharing work, const Pass& pass);
  std::optional<Sharing> share_out(const Job& job, const Machine& whole) const;
  std::optional<Sharing> share_out_scan(Job& job);
  Sharing plan_alone(Job& job);
  Index reference_bytes(Index rows, const Settings& settings) const;
  Machine machine_for(const Job& job) const;
  Machine machine_beside_spool(const Job& job) const;
  bool spool_fits_memory(const Job& job) const;
  void cache_rows(Index rows);

  std::vector<Backend*> devices_;
  std::span<Backend* const> devices_used_;
  Backend& backend_;
  const Source& original_;
  const Source* source_;  // The cache, if there is one.
  const Observer& observer_;
  Machine machine_;
  std::unique_ptr<CachedSource> cache_;
  std::optional<References> references_;
  bool several_passes_ = false;
};

}  // namespace hst
