// The pictures of an open scan, each from a small reconstruction that shares the survey and the flats with the others.
#pragma once

#include <thread>

#include "engine/api/reconstruction.hpp"
#include "engine/api/resident_scan.hpp"
#include "engine/devices/device_list.hpp"
#include "io/read/scan/open_scan.hpp"
#include "tools/view/subject.hpp"

namespace hst::view {

class ScanViews {
 public:
  // A scan that `stays` as it is moves onto the GPU after its first picture, if there is room.
  ScanViews(const std::string& name, const Settings& settings, DeviceList& devices, bool stays);

  const ScanInfo& info() const { return file_->info(); }
  // Whether the scan would be opened in the same way for these.
  bool serves(const Settings& settings) const;

  Picture picture(const PictureRequest& request, const std::function<bool()>& should_stop);

 private:
  struct Messages {
    std::vector<std::string> warnings, notes;
  };

  Observer observer();
  Reconstruction& revised_for(const Settings& settings);

  DeviceList& devices_;
  Settings opened_with_, surveyed_with_;
  Messages of_file_, of_frames_, of_picture_;
  Messages* listening_ = &of_file_;
  std::function<bool()> should_stop_;
  std::unique_ptr<FileScan> file_;
  Budgets budgets_;
  ResidentScan scan_;
  std::optional<Reconstruction> reconstruction_;
  std::jthread loader_;  // Last, so that it stops first.
};

}  // namespace hst::view
