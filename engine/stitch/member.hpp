// One of several stacked scans, with its own axis.
#pragma once

#include <set>

#include "engine/api/reconstruction.hpp"
#include "engine/devices/device_list.hpp"
#include "engine/stitch/field.hpp"
#include "filters/axis/block.hpp"
#include "hst/stitch.hpp"

namespace hst {

// The voxels of a scan's full volume.
struct VoxelGrid {
  Index depth = 0, side = 0, bin = 1;
  Place first{};

  // The settings must have a centre.
  static VoxelGrid of(const ScanInfo& scan, Settings settings);
};

// What the settings of a stack say for one of its scans alone.
Settings settings_for_member(Settings settings, Index number);

class Member {
 public:
  // Finds all that the settings leave open of this scan's geometry. The arguments but `settings` must outlive it.
  Member(const StackedScan& scan, const Settings& settings, DeviceList& devices, const Observer& observer);

  const StackedScan& scan() const { return scan_; }
  const ScanInfo& info() const { return scan_.source->info(); }
  const std::string& name() const { return info().name; }
  // For its full volume in float32. They have no `strength` and no `hardening` that is still to be found.
  const Settings& settings() const { return settings_; }
  const Field& field() const { return field_; }
  const VoxelGrid& grid() const { return grid_; }

  // The observer hears each message about the scan once, after its name. `held` is host memory that is in other use.
  Reconstruction open(const Settings& settings, Index held = 0) const;
  // For a look that the user did not ask for, so without messages.
  void look(const Settings& settings, Sink& sink) const;

 private:
  Settings settle(const Settings& asked) const;

  const StackedScan& scan_;
  DeviceList& devices_;
  const Observer& observer_;
  mutable std::set<std::string> told_;
  Settings settings_;
  Field field_;
  VoxelGrid grid_;
};

// "a.h5 and b.h5", or "a.h5, b.h5 and c.h5".
std::string names_of(const std::vector<const Member*>& members);

}  // namespace hst
