// What APS states of how a scan was taken, under its older names and its present ones.
#pragma once

#include "io/read/layouts/tracks.hpp"
#include "io/read/layouts/values.hpp"

namespace hst {

class Acquisition {
 public:
  // `group` holds the frames.
  Acquisition(const h5::Node& group, FoundScan& scan) : group_(group), metadata_(group, scan), scan_(scan) {}

  // The value that stands for flats or darks that were not taken. `kind` is "flat" or "dark".
  struct Constant {
    double value = 0;
    std::string name;
  };
  Constant constant(std::string_view kind) const;
  bool took_none(std::string_view kind) const;

  // areaDetector notes the dataset of each frame that it writes. It has the stacks whose frames it lists one for one.
  Timeline frame_log() const;

  void place_flats(const Timeline& log) const;
  void weigh_flats() const;
  // Fills the scan's plan of angles, if the camera's numbers show that frames were dropped.
  void find_dropped_frames(const Timeline& log) const;
  // For a scan without theta, which APS adds only afterwards.
  void plan_angles() const;
  void read_helix() const;

 private:
  // The path of the first of these names that the file has; they count from /process/acquisition.
  std::string first_path(std::initializer_list<std::string> names) const;
  std::string mode(std::string_view kind) const;
  std::optional<double> planned_projections() const;
  std::optional<double> degrees(std::initializer_list<std::string> names) const;

  h5::Node group_;
  Metadata metadata_;
  FoundScan& scan_;
};

}  // namespace hst
