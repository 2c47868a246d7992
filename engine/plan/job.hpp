// What to compute: the settings, checked against the scan and turned into stages and geometry.
#pragma once

#include <optional>
#include <vector>

#include "filters/stages/phase.hpp"
#include "filters/stages/upright.hpp"
#include "hst/observer.hpp"
#include "hst/settings.hpp"
#include "hst/source.hpp"

namespace hst {

// Where the chain of stages ends. All but a volume come out as sinograms, [row][projection][column].
enum class Product {
  destriped,    // Before phase retrieval and the logarithm, on the binned detector.
  attenuation,  // Before the ramp filter, on the working detector.
  filtered,
  volume
};

struct Detector {
  Index rows = 0, columns = 0;
  Axis axis;
};

// Half acquisition.
struct Widening {
  Index added_left = 0;
  std::vector<float> weights;  // For each column of the widened detector.
};

// The rows that each stage reads, to give some planes of the product.
struct RowChain {
  Range raw;      // With the neighbours that zingers are judged by.
  Range binned;   // With the margin of phase retrieval.
  Range turned;   // Binned rows that the turn reads.
  Range working;  // What is filtered and backprojected.
};

struct Job {
  ScanInfo scan;
  Settings settings;
  Product product = Product::volume;
  std::vector<Index> projections;  // Those used.
  std::vector<double> weights;     // For each of them, with the factor for the units.
  bool full_turn = false;

  Index bin = 1;  // Of the geometry. settings.bin is what the stages have yet to do.
  Detector binned;
  std::optional<PhaseKernel> phase;
  std::optional<UprightMap> turn;
  Index turned_columns = 0;
  std::optional<Widening> widening;
  Detector working;  // After the turn and the widening.

  Steps slices;  // Of the full volume; for sinograms, rows; in a sweep, its values.
  Grid grid;
  Index depth = 0;
  std::vector<double> sweep;
  Index swept_slice = 0;

  // Each plane of the product is one row of the working detector.
  bool upright() const { return product != Product::volume || (working.axis.tilt_deg == 0 && sweep.empty()); }
  Shape shape() const;
  std::vector<double> angles_deg() const;
  // On the working detector.
  Plane plane(Index number) const;
  RowChain rows_for(Range planes) const;
  RowChain rows_behind(Range working_rows) const;
  // Rows of the working detector that a plane can reach.
  Range rows_reached(const Plane& plane) const;
  // Where the turned and widened detector holds values: on the real one, and in the extension beside it.
  UprightMap visible() const;
};

// The settings must have a centre. `projections` may be empty, for all. The observer hears of doubtful geometry.
Job make_job(const ScanInfo& scan, const Settings& settings, const Observer& observer = {},
             std::vector<Index> projections = {});

// The same job, ending early with sinograms of some rows.
Job sinogram_job(Job job, Product product, const Steps& rows);

// Refuses a scan that contradicts itself, is too large, or has angles that make no sense.
void check_scan(const ScanInfo& scan, const Settings& settings);

std::optional<double> pixel_size_um(const ScanInfo& scan, const Settings& settings);
bool in_centimetres(const ScanInfo& scan, const Settings& settings);
// In the volume's unit of length: centimetres, or raw pixels.
double voxel_length(const ScanInfo& scan, const Settings& settings);

inline double binned_position(double raw, Index bin) { return (raw - (bin - 1) / 2.0) / static_cast<double>(bin); }

}  // namespace hst
