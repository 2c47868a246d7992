// From the settings to a job, with the checks that need the scan.
#pragma once

#include "engine/job/job.hpp"
#include "engine/methods/fbp.hpp"
#include "engine/plan/make_solver.hpp"
#include "hst/sink.hpp"

namespace hst {

struct VolumeJob {
  Job job;
  std::shared_ptr<const Fbp> fbp;  // The job's method, unless that is a solver.
  VolumeInfo volume;               // Its settings have the choices that were made.
  bool full_turn = false;
  std::shared_ptr<const StrengthSearch> strength_search;  // If the job still lacks its strength.
};

// What the frames have shown, and settings cannot hold.
struct Findings {
  std::optional<SampleLook> look;  // For a solver.
  std::shared_ptr<const FlatModel> flats;
  std::shared_ptr<const struct SeriesWindows> windows;
};

// The settings must have a centre. The observer hears of doubtful geometry. The job's angles are in the sense of the
// settings. It takes the projections of `window`, or all.
VolumeJob make_job(ScanInfo scan, const Settings& settings, const Observer& observer = {},
                   const Findings& findings = {}, std::optional<Range> window = {});

// Refuses a scan that contradicts itself, is too large, or has angles that make no sense.
void check_scan(const ScanInfo& scan, const Settings& settings);
void check_bin(const ScanInfo& scan, const Settings& settings);

// The settings' region of a slice.
Region region_of(const Recipe& recipe);
Grid grid_of(const Recipe& recipe);

// In the volume's unit of length: centimetres, or raw pixels.
double voxel_length(const ScanInfo& scan, const Settings& settings);

// The scale of an integer type that spans these values.
inline IntegerScale scale_of(const Interval& range, SampleType type) {
  return {(range.high - range.low) / (type == SampleType::uint8 ? 255 : 65535), range.low};
}

}  // namespace hst
