// hst for C++ programs. docs/cpp.md is the manual.
//
// The caller owns every array, in host memory or in that of the engine's GPU, and has it back when the call ends. An
// output must not overlap an input. A wrong array or setting is a UsageError; bad data or a lack of memory is an Error.
// The output is then undefined. Nothing here prints or exits.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "hst/any_view.hpp"
#include "hst/azimuthal.hpp"
#include "hst/integrator.hpp"
#include "hst/live.hpp"
#include "hst/median.hpp"
#include "hst/reconstruct.hpp"
#include "hst/statistics.hpp"
#include "hst/transform.hpp"

namespace hst {

class EngineState;

// Sets one setting from text, by the name and in the form of hst-recon's option. Empty text restores the default.
// An unknown name or a wrong value is a UsageError.
void set(Settings& settings, std::string_view name, std::string_view value);

// Frames as [frame][row][column], each stack in host or GPU memory. Flats and darks may be left empty.
struct Scan {
  AnyConstView projections;
  std::span<const double> angles_deg;  // One for each projection, in host memory.
  AnyConstView flats, darks;
  std::span<const FlatSeries> flat_series = {};  // How the flats divide; by default they are one series, taken first.
};

// An open device that keeps its buffers and plans from call to call. It serves one call at a time; any number of
// engines run at once. Each call returns when its results are there, and an exception leaves the engine usable.
class Engine {
 public:
  // `cuda_stream` is a cudaStream_t that outlives the engine. Calls come after what is queued on it, or without one, on
  // the default stream.
  explicit Engine(const Settings& settings = {}, void* cuda_stream = nullptr);
  Engine(Engine&&) = default;
  Engine& operator=(Engine&&) = default;

  const Settings& settings() const { return settings_; }
  // For the calls that follow. The device and the threads cannot change.
  void configure(const Settings& settings);
  // "cpu" or "cuda:N".
  std::string device() const;

  // A half acquisition turns out wider than this, unless the settings have its centre.
  Shape volume_shape(const Scan& scan) const;

  // The volume has that shape, and the settings' dtype.
  Report reconstruct(const Scan& scan, const AnyView& volume, const Observer& observer = {});
  // `volume_for` gives the memory, once the shape is certain.
  Report reconstruct(const Scan& scan, const std::function<AnyView(const VolumeInfo&)>& volume_for,
                     const Observer& observer = {});
  // These read through the caller's own source, from many threads at once. Its exceptions reach the caller unchanged.
  Report reconstruct(const Source& source, Sink& sink, const Observer& observer = {});
  Report reconstruct(const Source& source, const std::function<AnyView(const VolumeInfo&)>& volume_for,
                     const Observer& observer = {});

  // The settings that reconstruct() would run with, each automatic choice filled in, such as the centre.
  Settings settle(const Scan& scan, const Observer& observer = {});
  Settings settle(const Source& source, const Observer& observer = {});

  // Pairs of rows, padded to the width of `packed`, for an FFT. The settings give the layout and the padding.
  // Interleaved, a row of `packed` holds two rows; planar, `packed` has the rows' number, rounded up to an even one.
  void pack(View<const float> rows, View<float> packed);
  // The reverse: it crops, and multiplies by `scaling`.
  void unpack(View<const float> packed, View<float> rows, float scaling = 1);
  // Filters each row in place, with the settings' filter, cutoff and padding.
  void ramp_filter(View<float> rows);
  // The volume, centred on the settings' axis, becomes the sum over the projections times `scaling`.
  // The settings need a centre, and may have a tilt and a roll. Cones, helices and shifts are for a Transform.
  void backproject(View<const float> projections, std::span<const double> angles_deg, View<float> volume,
                   float scaling = 1);
  // Of float32, or of integers of up to 16 bits.
  Statistics min_max(const AnyConstView& values);
  // Filters each frame. Both stacks have one shape and type.
  void median(const AnyConstView& frames, const AnyView& filtered, const MedianFilter& filter);

 private:
  friend class Integration;

  Settings settings_;
  std::shared_ptr<EngineState> state_;
};

// Reduces frames to patterns on an engine's device. Its calls count as the engine's, and it may outlive it.
class Integration {
 public:
  // Azimuthal, for frames of this size. The corrections' norm is the flat.
  Integration(Engine& engine, const Calibration& calibration, Index rows, Index columns,
              const AzimuthalSettings& settings = {}, const Corrections& corrections = {});
  // By the caller's own table.
  Integration(Engine& engine, const LookUpTable& table, Index rows, Index columns, const Corrections& corrections = {});

  Index bins() const { return bins_; }
  // The centre of each bin; empty for a caller's table.
  const std::vector<double>& radial() const { return radial_; }

  // Each pattern is null, or has room for [frame][bin] in the same kind of memory as the frames.
  void integrate(const AnyConstView& frames, const Patterns& patterns);

 private:
  std::shared_ptr<EngineState> state_;
  std::unique_ptr<Integrator> integrator_;
  Index bins_ = 0;
  std::vector<double> radial_;
};

}  // namespace hst
