// Where a scan comes from.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hst/any_view.hpp"
#include "hst/choices.hpp"

namespace hst {

class BlockDecoder;

// Larger scans are refused.
inline constexpr Index max_detector_side = 65536, max_projections = 10'000'000;

// Flats taken one after another.
struct FlatSeries {
  Index frames = 0;
  double position = 0;  // Among the projections: -0.5 is before the first, 9.5 between the tenth and the eleventh.
  double exposure = 1;  // Relative to a projection's.
};

// What rows stand for where they are no heights, such as the radial bins of diffraction patterns.
struct RowAxis {
  std::string name, units;
  std::vector<double> values;
};

struct ScanInfo {
  std::string name;  // For messages.
  Index projections = 0, rows = 0, columns = 0;
  SampleType type = SampleType::float32;
  std::vector<double> angles_deg;  // One for each projection.
  std::vector<FlatSeries> flats;   // In the order taken. Their frames are numbered through all series.
  Index darks = 0;

  // Empty where the scan has no believable value.
  std::optional<double> pixel_size_um, energy_kev, distance_m;

  // Reading any part of a block of this many projections and rows costs as much as reading all of it, as with a
  // compressed chunk. The engine then reads whole blocks, and as seldom as memory allows.
  Index block_projections = 1, block_rows = 1;
  Index bytes_per_reader = 0;  // Memory that one call of read() takes for itself.

  // What a monitor or the ring current says of the beam, in any one unit, as the scan states it.
  struct Monitor {
    std::string name;                        // For messages.
    std::vector<double> projections, flats;  // A reading for each frame, or none.
  } monitor;
  // Pixels that the scan or the user marks as bad, as row * columns + column, ascending.
  std::vector<Index> bad_pixels;
  // Only the rows wanted are decoded, so one look at a few rows of each block is cheap. read_coded() may succeed.
  bool decodes_rows_apart = false;

  // What a laboratory scanner states of its cone. A source distance here switches the cone on.
  std::optional<double> source_distance_m, center_row;
  bool likely_reversed = false;        // Taken where the frames do not show the sense of rotation.
  bool distance_is_effective = false;  // `distance_m` already allows for a near source.
  // Of a helix, in raw rows a turn. Stages count their height in either direction, so the frames decide the sign.
  std::optional<double> pitch;

  // What stages say of their places, in raw pixels for each projection. The frames decide what each one moves.
  struct Translation {
    std::string name;
    std::vector<double> pixels;
  };
  std::vector<Translation> translations;
  std::vector<double> times_s;      // Of each projection, from any one moment; or none.
  std::optional<InputKind> input;   // If the scan says that its frames are corrected already.
  std::optional<RowAxis> row_axis;  // With a value for each row.
  // The engine fills this in when it leaves projections out: the number that each has in the source.
  std::vector<Index> numbers;

  Index number_of(Index projection) const { return numbers.empty() ? projection : numbers[projection]; }
  Index flat_frames() const {
    Index frames = 0;
    for (const FlatSeries& series : flats) frames += series.frames;
    return frames;
  }
};

enum class Reference { flat, dark };

// info() must not change during a run. Many threads call both read functions at once, for positions within the scan
// and with an `out` of exactly the size needed. They throw where they cannot give the true values.
class Source {
 public:
  virtual ~Source() = default;

  virtual const ScanInfo& info() const = 0;

  // Fills `out` as [projection][row][column], in the scan's type and this machine's byte order.
  // The projections come in any order, mostly in ascending runs.
  virtual void read(std::span<const Index> projections, Range rows, std::span<std::byte> out) const = 0;

  // Fills `out` as [row][column] from one flat or dark frame.
  virtual void read_reference(Reference kind, Index frame, Range rows, std::span<float> out) const = 0;

  // All projections, if they lie in a GPU's memory. A GPU then copies from there, and not through read().
  virtual std::optional<AnyConstView> on_gpu() const { return std::nullopt; }

  // For hst's own readers: gives the decoder the blocks that fill `out`, which is on its device, as read() would.
  // False if these rows need the host.
  virtual bool read_coded(std::span<const Index> /*projections*/, Range /*rows*/, const AnyView& /*out*/,
                          BlockDecoder& /*decoder*/) const {
    return false;
  }
};

}  // namespace hst
