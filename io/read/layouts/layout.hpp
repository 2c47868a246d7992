// What a layout is: a way to tell it in a file, and to list the parts of its scan.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hst/error.hpp"
#include "hst/settings.hpp"
#include "hst/source.hpp"
#include "io/hdf5/node.hpp"
#include "io/read/folders/listed_series.hpp"
#include "io/read/input/angles.hpp"
#include "io/read/input/names.hpp"
#include "io/read/storage/stack.hpp"

namespace hst {

// Some planes of a stack.
struct Series {
  StackPtr stack;  // Empty if it could not be opened.
  std::vector<Index> frames;
  double position = -0.5, exposure = 1;  // Of flats, as in FlatSeries.

  static Series all_of(StackPtr stack);
};

// A part of a scan, with what is wrong or doubtful about it. That stops nothing yet, as an option may replace the part.
template <class T>
struct Part {
  T value;
  std::string problem;
  std::vector<std::string> warnings;

  template <class Step>
  void attempt(const Step& step) {
    try {
      step();
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      problem = error.what();
    }
  }
};

// What a dataset records for each frame.
struct Track {
  std::string name, unit;
  std::map<StackPtr, std::vector<double>> by_stack;  // For each plane. NaN is no value.
  char sample_axis = 0;  // 'y' or 'z', if it is the sample's translation along an axis that may point up.

  // One for each frame of the series, or none if it is from another stack.
  std::vector<double> at(const Series& series) const;
};

// Where each projection has its angle in a list that is longer, as frames were dropped, or shorter, as they share one.
struct AnglePlan {
  Index count = 0;  // 0 if there is no such list.
  std::vector<Index> places;
};

struct FoundScan {
  std::string layout;
  Part<Series> projections;
  Part<std::vector<Series>> flats, darks;
  // One for each projection, or for each of `keyed_frames`.
  Part<StatedAngles> angles;
  Index keyed_frames = 0;  // Where one stack holds all kinds of frames, how many it should have.
  Index exposures = 1;     // At each angle, if the frames are stored as [angle, exposure, row, column].
  AnglePlan angle_plan;
  Track monitor, times;  // Times are in seconds.
  std::optional<InputKind> input;
  std::optional<RowAxis> row_axis;
  std::vector<Track> motions;
  std::vector<ScanInfo::Translation> translations;  // Of the final projections; settle_motion() fills them in.
  std::string_view upward_axes = "y";               // Those that may be the rotation axis.
  std::optional<double> pitch;
  std::string pitch_origin;  // Without a pitch, what calls the scan helical.
  std::vector<StackPtr> masks;
  bool flip_rows = false, flip_columns = false;
  std::optional<double> pixel_size_um, energy_kev, distance_m;
  bool distance_is_effective = false;
  std::vector<std::string> files, warnings, problems;  // Besides those of the parts.
  // Of a laboratory scanner, whose frames need no darks, and may be followed by one that closes the turn.
  std::string scanner_file;
  std::optional<double> source_distance_m, center_row;
  bool likely_reversed = false;
  // Of a folder or a pattern.
  std::vector<ListedSeries> listed_series;
  std::shared_ptr<const struct ProjectionFiles> projection_files;
};

struct Layout {
  bool (*matches)(const h5::Node& group);
  FoundScan (*read)(const h5::Node& group);
};

extern const Layout data_exchange_layout, nxtomo_layout, diamond_layout, als_legacy_layout, bliss_layout;

// The layout without a description in the file.
FoundScan read_image_scan(const InputName& input, const Settings& settings);

// Tries every layout but those of scanners. In a folder, the series that the settings name as flats or darks are no
// projections.
FoundScan find_scan(const InputName& input, const Settings& settings = {});

// Tries every layout on what the user has named as the scan.
FoundScan find_named_scan(const std::string& name, const Settings& settings);

// The projections of the scan in an HDF5 file, or the dataset named or obvious there as it is stored. Only they, the
// masks, the files and the warnings count.
FoundScan find_hdf5_frames(const InputName& input);

}  // namespace hst
