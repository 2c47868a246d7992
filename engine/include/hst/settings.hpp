// Everything that a user can choose. settings_table.hpp names and describes each field.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hst/choices.hpp"
#include "hst/sample_type.hpp"

namespace hst {

struct Interval {
  double low = 0, high = 0;
};

// Rows and columns of a slice.
struct Region {
  Range rows, columns;
};

// Slices `begin`, `begin + step` and so on. An empty end is the volume's.
struct SliceChoice {
  Index begin = 0;
  std::optional<Index> end;
  Index step = 1;
};

// What places the rotation axis.
enum class AxisParameter { center, tilt, roll, center_row, source_distance };

struct Sweep {
  AxisParameter parameter = AxisParameter::center;
  double from = 0, to = 0, step = 1;  // `to` is included.
};

struct Unsharp {
  double amount = 0, sigma = 1;  // Sigma is in binned pixels.
};

enum class HalfAcquisition { automatic, on, off, blend };
enum class Normalize { automatic, none, monitor, air };
enum class Positive { automatic, on, off };
enum class Repair { on, off };
enum class Rotation { automatic, forward, reverse };
enum class Units { automatic, pixel, cm };

// The layout that this build uses unless told otherwise: the CMake option HST_FILTER2 picks it.
FftLayout default_fft_layout();

// An empty optional or string leaves the choice to hst. Positions are in raw detector pixels.
struct Settings {
  InputKind input = InputKind::counts;
  std::string flats, darks, angles;
  bool skip_missing = false;
  Average flat_average = Average::mean;
  Index bin = 1;

  std::optional<double> zingers;
  Stripes stripes = Stripes::none;
  std::optional<double> paganin, energy_kev, distance_m;
  std::optional<Unsharp> unsharp;

  std::optional<double> center, center_row;
  double tilt_deg = 0, roll_deg = 0;
  HalfAcquisition half_acquisition = HalfAcquisition::automatic;
  std::optional<Index> depth;
  std::optional<SliceChoice> slices;
  std::optional<Region> region;
  std::optional<Sweep> sweep;
  std::vector<AxisParameter> align;

  Window filter = Window::ramp;
  double cutoff = 1;
  Padding padding = Padding::edge;
  FftLayout fft_layout = default_fft_layout();
  Projector projector = Projector::automatic;
  std::optional<Index> burst;

  std::string output, preview, report;
  Units units = Units::automatic;
  std::optional<double> pixel_size_um;
  SampleType dtype = SampleType::float32;
  std::optional<Interval> range;
  std::optional<Index> parts;
  bool overwrite = false, resume = false;

  std::string device = "auto";
  std::optional<Index> memory_bytes, gpu_memory_bytes, threads;

  Repair repair = Repair::on;
  std::string bad_pixels;
  Normalize normalize = Normalize::automatic;

  std::optional<SliceChoice> projections;
  MethodKind method = MethodKind::fbp;
  std::optional<Index> iterations;
  std::optional<double> strength;
  Positive positive = Positive::automatic;

  std::optional<double> source_distance_m, pitch;
  Rotation rotation = Rotation::automatic;
};

}  // namespace hst
