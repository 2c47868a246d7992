// Everything that a user can choose. Each field is the option of hst-recon with that name, which docs/options.md
// describes; a suffix gives the unit. A value that the option would refuse is a UsageError of the call that gets it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hst/choices.hpp"
#include "hst/sample_type.hpp"
#include "hst/shift.hpp"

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
enum class AxisParameter { center, tilt, roll, center_row, source_distance, shifts };

struct Sweep {
  AxisParameter parameter = AxisParameter::center;
  double from = 0, to = 0, step = 1;  // `to` is included.
  std::string option;                 // Another option's name, in place of the parameter.
};

struct Unsharp {
  double amount = 0, sigma = 1;  // Sigma is in binned pixels.
};

// One volume for each window of a scan.
struct TimeWindows {
  double window_deg = 180, step_deg = 180;
};

// Only functions that take files can read `file`. They put its values in its place.
struct Shifts {
  std::vector<Shift> values;  // For each projection of the scan as it is stored, in raw pixels; or none.
  std::string file;
};

// Discorpy's model: a pixel at r from the centre is read at r times the polynomial of the factors. `file` is as above.
struct Distortion {
  double center_column = 0, center_row = 0;
  std::vector<double> factors;
  std::string file;
};

// A line integral p becomes p + square p^2 + cube p^3.
struct Hardening {
  double square = 0, cube = 0;
  bool automatic = false;
};

struct StripeWidths {
  Index narrow = 0;
  std::optional<Index> wide;
};

// Where one of several stacked scans lies in their common volume, in raw pixels, and what its values are multiplied by.
struct StitchOffset {
  double slice = 0, row = 0, column = 0;
  double gain = 1;
  std::optional<double> center;
};

// Values are rounded by up to `tolerance`, in the volume's units, and then deflated.
struct OutputCompression {
  double tolerance = 0;
  bool below_noise = false;  // hst then finds the tolerance.
};

enum class HalfAcquisition { automatic, on, off, blend };
enum class Normalize { automatic, none, monitor, air };
enum class Positive { automatic, on, off };
enum class Outcome { volume, projections };
enum class Repair { on, off };
enum class Rotation { automatic, forward, reverse };
enum class Units { automatic, pixel, cm };
enum class ZarrVersion { v0_4, v0_5 };

// The layout that this build uses unless told otherwise: the CMake option HST_FILTER2 picks it.
FftLayout default_fft_layout();

// An empty optional or string leaves the choice to hst. Positions are in raw detector pixels. New fields come at the
// end, so designated initialisers keep working.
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

  std::optional<Shifts> shifts;
  std::optional<TimeWindows> series;
  std::vector<SliceChoice> exclude;
  bool stitch = false;
  std::vector<StitchOffset> stitch_offsets;
  std::optional<StripeWidths> stripe_width;
  std::optional<double> stripe_snr, stripe_sigma;
  std::optional<Index> dynamic_flats;
  std::optional<Hardening> hardening;
  std::optional<Distortion> distortion;
  std::optional<double> ctf, sample_diameter, mask;
  double rotate_deg = 0;
  Outcome product = Outcome::volume;

  std::optional<OutputCompression> compress;
  ZarrVersion zarr_version = ZarrVersion::v0_4;
};

}  // namespace hst
