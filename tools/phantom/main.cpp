// hst-phantom: writes the scan of an analytic object.
#include <cmath>
#include "engine/settings/parse.hpp"
#include "engine/settings/values.hpp"
#include "filters/stages/phase.hpp"
#include "io/phantom/phantom_file.hpp"
#include "tools/common/command_line.hpp"
#include "tools/common/console.hpp"

namespace hst {
namespace {

constexpr std::string_view sample_names = "ball|plate";

struct Call {
  Index size = 256;
  std::optional<Index> rows, projections;
  std::optional<double> range_deg, center, delta_beta;
  std::optional<PhantomFile::Chunks> chunks;
  bool is_plate = false, quiet = false;
  PhantomSpec spec;
  PhantomFile file;
};

double parse_up_to(std::string_view text, double largest) {
  const double value = parse_number(text);
  if (value < 0 || value > largest) throw UsageError(concat("expected a number from 0 to ", largest, ", not ", value));
  return value;
}

bool parse(Call& call, int argc, const char* const* argv) {
  CommandLine line("hst-phantom", "Writes the scan of an analytic object, for trials and benchmarks.",
                   "  hst-phantom -o ball.h5\n"
                   "  hst-phantom -o plate.nx --sample plate --tilt 25 --roll 1.5 --center 131 --layout nxtomo\n"
                   "  hst-phantom -o cone.h5 --source-distance 0.05 --pixel-size 100\n"
                   "  hst-phantom -o rough.h5 --size 1024 --noise --stripes 0.02 --compression bitshuffle-lz4");
  const auto option = [&](std::string_view name, std::string_view values, std::string_view help, auto& field,
                          auto read) {
    line.option(name, values, help, [&field, read](const std::string& text) { field = read(text); });
  };
  const auto count = [](Index least, Index most) {
    return [=](std::string_view text) { return parse_integer(text, least, most); };
  };
  const auto up_to = [](double largest) { return [=](std::string_view text) { return parse_up_to(text, largest); }; };
  line.required("-o,--output", "SCAN", "Ending in .h5, .hdf5, .nx or .nxs.",
                [&](const std::string& text) { call.file.name = text; });

  line.group("Scan");
  option("--sample", sample_names, "A ball full of grains and pores (the default), or a thin layer of grains.",
         call.is_plate, [](std::string_view text) { return parse_choice(text, sample_names) == 1; });
  option("--size", "N", "Columns of the detector. Default: 256.", call.size, count(8, max_phantom_side));
  option("--rows", "N", "Default: as many as columns.", call.rows, count(1, max_phantom_side));
  option("--projections", "N", "Default: 1.5 for each column and half turn.", call.projections,
         count(2, max_phantom_projections));
  option("--range", "DEGREES",
         "The angles run from 0 up to this. Default: 180; 360 with a tilt or a cone, and 1080 with a pitch.",
         call.range_deg, parse_positive);
  option("--center", "COLUMN", "Of the rotation axis. Default: the detector's middle.", call.center, parse_position);
  option("--tilt", "DEGREES", "As in hst-recon. Default: 0.", call.spec.axis.tilt_deg, parse_tilt);
  option("--roll", "DEGREES", "As in hst-recon. Default: 0.", call.spec.axis.roll_deg, parse_roll);
  option("--source-distance", "METRES", "As in hst-recon, for a cone. It needs --pixel-size.",
         call.file.source_distance_m, parse_quantity);
  option("--pitch", "ROWS",
         "As in hst-recon, for a helix of a stack of balls. NXtomo with --pixel-size stores the translation.",
         call.spec.axis.pitch, parse_pitch);

  line.group("Flaws and physics");
  line.flag("--noise", "Add photon noise.", call.spec.noise);
  option("--stripes", "SHARE", "Gain error of one column in fifty, such as 0.02.", call.spec.stripes, up_to(0.5));
  option("--zingers", "SHARE", "Of the pixels that are saturated, such as 1e-4.", call.spec.zingers, up_to(1));
  option("--paganin", "DELTA_BETA", "Add the fringes that hst-recon --paganin removes. It needs the next three.",
         call.delta_beta, parse_positive);
  option("--energy", "KEV", "Stored in the scan.", call.file.energy_kev, parse_positive);
  option("--distance", "METRES", "From the sample to the detector. Stored in the scan.", call.file.distance_m,
         parse_positive);
  option("--pixel-size", "MICRONS", "Stored in the scan.", call.file.pixel_size_um, parse_positive);

  line.group("File");
  option("--layout", PhantomFile::layout_names, "Default: exchange.", call.file.layout,
         [](std::string_view text) { return parse_enum<PhantomFile::Layout>(text, PhantomFile::layout_names); });
  option("--chunks", PhantomFile::chunk_names, "Default: none, and frame with compression.", call.chunks,
         [](std::string_view text) { return parse_enum<PhantomFile::Chunks>(text, PhantomFile::chunk_names); });
  option("--compression", compression_names, "Default: none.", call.file.compression,
         [](std::string_view text) { return parse_enum<Compression>(text, compression_names); });
  line.flag("--overwrite", "Replace a file that exists, once the new one is whole.", call.file.overwrite);

  line.group("Running");
  option("--threads", "N", "Default: one for each core.", call.file.threads, count(1, 1024));
  line.option("--device", "auto|cpu|cuda[:N]", "Accepted as by every command; phantoms are made on the CPU.",
              [](const std::string&) {});
  line.flag("--quiet", "Show no progress.", call.quiet);
  return line.parse(argc, argv);
}

double fringe_length(const Call& call, const Observer& observer) {
  const PhantomFile& file = call.file;
  if (!call.delta_beta) return 0;
  if (!file.energy_kev || !file.distance_m || !file.pixel_size_um)
    throw UsageError("--paganin needs --energy, --distance and --pixel-size; add them");
  const double length =
      PhaseKernel::paganin_length(*call.delta_beta, *file.energy_kev, *file.distance_m, *file.pixel_size_um);
  if (!(length < static_cast<double>(call.size)))
    throw UsageError(
        "--paganin: these fringes would be wider than the detector; check the units of --energy, --distance and "
        "--pixel-size");
  if (length > 2)
    observer.warn(concat("with a decay length of ", rounded_text(length, 1),
                         " pixels, fringes may pass the range of the counts and be cut off; "
                         "a lower --paganin or --distance keeps them whole"));
  return length;
}

double vergence_of(const Call& call) {
  const PhantomFile& file = call.file;
  if (!file.source_distance_m) return 0;
  if (!file.pixel_size_um) throw UsageError("--source-distance needs --pixel-size; add it");
  return *file.pixel_size_um * 1e-6 / *file.source_distance_m;
}

std::vector<Ball> sample_for(const Call& call, double travel) {
  const PhantomSpec& spec = call.spec;
  const double height = travel + static_cast<double>(spec.rows);
  if (height > 1000.0 * static_cast<double>(spec.columns))
    throw UsageError("--pitch and --range make a sample over 1000 times as high as wide; lower one");
  const double farthest =
      0.6 * static_cast<double>(spec.columns) + (travel + height) * std::abs(Direction::at(spec.axis.tilt_deg).sin);
  if (farthest * spec.axis.vergence >= 1)
    throw UsageError(
        "the source would be inside the sample or next to it; raise --source-distance, or lower --pixel-size");
  return call.is_plate ? grainy_plate(spec.columns)
         : travel > 0  ? grainy_stack(spec.columns, height)
                       : grainy_ball(spec.columns, spec.rows);
}

void run(int argc, const char* const* argv) {
  Call call;
  if (!parse(call, argc, argv)) return;
  const Observer observer = console_observer("projections", call.quiet);
  PhantomSpec& spec = call.spec;
  spec.columns = call.size;
  spec.rows = call.rows.value_or(call.size);
  spec.axis.center = call.center.value_or((spec.columns - 1) / 2.0);
  spec.axis.center_row = (spec.rows - 1) / 2.0;
  spec.fringe_length = fringe_length(call, observer);
  spec.axis.vergence = vergence_of(call);
  const double range_deg = call.range_deg.value_or(spec.axis.pitch != 0 ? 1080 : spec.axis.is_level() ? 180 : 360);
  spec.balls = sample_for(call, std::abs(spec.axis.pitch) * range_deg / 360);
  const double usual_count = clamped<double>(1.5 * spec.columns * range_deg / 180, 2, max_phantom_projections);
  spec.angles_deg = even_angles(call.projections.value_or(std::lround(usual_count)), range_deg);
  call.file.chunks = call.chunks.value_or(call.file.compression == Compression::none ? PhantomFile::Chunks::none
                                                                                     : PhantomFile::Chunks::frame);

  write_phantom(spec, call.file, observer);
  print_result(concat(call.file.name, ": ", spec.angles_deg.size(), " projections of ", spec.rows, " x ", spec.columns,
                      " over ", range_deg, " degrees, center ", spec.axis.center, ", tilt ", spec.axis.tilt_deg,
                      ", roll ", spec.axis.roll_deg,
                      spec.axis.vergence != 0 ? concat(", source-distance ", *call.file.source_distance_m) : "",
                      spec.axis.pitch != 0 ? concat(", pitch ", spec.axis.pitch) : "", '\n'));
}

}  // namespace
}  // namespace hst

int main(int argc, char** argv) {
  return hst::run_command([&] { hst::run(argc, argv); });
}
