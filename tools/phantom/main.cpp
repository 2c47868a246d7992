// hst-phantom: writes the scan of an analytic object.
#include <cmath>
#include "engine/settings/parse.hpp"
#include "engine/settings/values.hpp"
#include "filters/stages/phase.hpp"
#include "io/phantom/phantom_file.hpp"
#include "io/read/input/lens_file.hpp"
#include "tools/common/command_line.hpp"
#include "tools/common/console.hpp"

namespace hst {
namespace {

enum class Sample { ball, plate, rod, capillary };
constexpr std::string_view sample_names = "ball|plate|rod|capillary";

struct Call {
  Index size = 256;
  std::optional<Index> rows, projections;
  std::optional<double> range_deg, center, diameter, paganin, ctf, jitter;
  std::optional<Shift> drift;
  std::optional<PhantomFile::Chunks> chunks;
  Sample sample = Sample::ball;
  bool quiet = false;
  PhantomSpec spec;
  PhantomFile file;
};

double parse_up_to(std::string_view text, double largest) {
  const double value = parse_number(text);
  if (value < 0 || value > largest) throw UsageError(concat("expected a number from 0 to ", largest, ", not ", value));
  return value;
}

Shift parse_drift(std::string_view text) {
  const auto [columns, rows] = split_in_two(text, ',', "COLUMNS,ROWS");
  return {parse_position(columns), parse_position(rows)};
}

Distortion parse_lens(std::string_view text) {
  const Distortion given = parse_distortion(text);
  return given.file.empty() ? given : read_lens_file(given.file);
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
  option("--sample", sample_names,
         "A ball full of grains and pores (the default), a thin layer of grains, an endless rod, or a rod in a tube.",
         call.sample, [](std::string_view text) { return parse_enum<Sample>(text, sample_names); });
  option("--diameter", "PIXELS", "Of the sample. Default: 84% of the columns.", call.diameter, parse_quantity);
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
  option("--height", "ROWS", "Move the sample towards higher rows, for stacked scans. Stored with --pixel-size.",
         call.spec.height, parse_position);

  line.group("Motion and time");
  option("--jitter", "PIXELS", "Shift each projection by this much rms, in both directions.", call.jitter, up_to(1000));
  option("--drift", "COLUMNS,ROWS", "Shift the projections evenly, the last by this much.", call.drift, parse_drift);
  line.option("--save-shifts", "CSV", "Write the true shifts, as hst-recon --shifts takes them.",
              call.file.shifts_name);
  option("--growth", "SHARE", "Of their radius that the pores gain during the scan.", call.spec.growth, up_to(1));
  option("--frame-time", "SECONDS", "Store a time for each frame, in these steps.", call.file.frame_time_s,
         parse_quantity);

  line.group("Flaws and physics");
  line.flag("--noise", "Add photon noise.", call.spec.noise);
  option("--stripes", "SHARE", "Gain error of one column in fifty, such as 0.02.", call.spec.stripes, up_to(0.5));
  option("--zingers", "SHARE", "Of the pixels that are saturated, such as 1e-4.", call.spec.zingers, up_to(1));
  option("--beam-jitter", "PIXELS", "Give the beam a pattern, which moves by this much rms between frames.",
         call.spec.beam_jitter, up_to(1000));
  option("--hardening", "C2", "Add the beam hardening that hst-recon --hardening C2 removes.", call.spec.hardening,
         up_to(100));
  option("--distortion", "FILE|COLUMN,ROW,F0,...", "Add the distortion that hst-recon --distortion removes.",
         call.spec.distortion, parse_lens);
  option("--ctf", "DELTA_BETA", "As --paganin, but by Fresnel's propagation, for hst-recon --ctf.", call.ctf,
         parse_quantity);
  option("--paganin", "DELTA_BETA", "Add the fringes that hst-recon --paganin removes. It needs the next three.",
         call.paganin, parse_positive);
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

double decay_length(const Call& call, std::string_view option, double delta_beta) {
  const PhantomFile& file = call.file;
  if (!file.energy_kev || !file.distance_m || !file.pixel_size_um)
    throw UsageError(concat(option, " needs --energy, --distance and --pixel-size; add them"));
  return PhaseKernel::paganin_length(delta_beta, *file.energy_kev, *file.distance_m, *file.pixel_size_um);
}

void check_fringes(const Call& call, std::string_view option, double width) {
  if (!(width < static_cast<double>(call.size)))
    throw UsageError(concat(option,
                            ": these fringes would be wider than the detector; check the units of --energy, "
                            "--distance and --pixel-size"));
}

std::optional<NearField> near_field_of(const Call& call) {
  if (!call.ctf) return std::nullopt;
  if (call.paganin) throw UsageError("--paganin and --ctf exclude each other: give one");
  const NearField field{*call.ctf, std::pow(decay_length(call, "--ctf", 4 * std::numbers::pi), 2)};
  check_fringes(call, "--ctf", field.zone_area / 2);
  return field;
}

double fringe_length(const Call& call, const Observer& observer) {
  if (!call.paganin) return 0;
  const double length = decay_length(call, "--paganin", *call.paganin);
  check_fringes(call, "--paganin", length);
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

void add_sample(Call& call, double travel) {
  PhantomSpec& spec = call.spec;
  const auto columns = static_cast<double>(spec.columns), rows = static_cast<double>(spec.rows);
  const double filling = call.diameter ? *call.diameter / columns : usual_filling, diameter = filling * columns;
  if (diameter < 4 || filling > 100) throw UsageError("--diameter must be from 4 pixels to 100 times the columns");
  const double lift = spec.height.value_or(0), height = travel + rows;
  if (height > 1000 * diameter / usual_filling)
    throw UsageError("--pitch, --range and --rows make a sample over 1000 times as high as wide; lower one");
  const Direction tilt = Direction::at(spec.axis.tilt_deg);
  const double farthest = 0.6 * diameter / usual_filling + (travel + height + std::abs(lift)) * std::abs(tilt.sin);
  if (farthest * spec.axis.vergence >= 1)
    throw UsageError(
        "the source would be inside the sample or next to it; raise --source-distance, or lower --pixel-size");
  if (call.sample == Sample::plate && spec.growth > 0) throw UsageError("--growth is of pores, and a plate has none");

  if (call.sample == Sample::plate) {
    spec.balls = grainy_plate(spec.columns, filling);
  } else if (call.sample == Sample::ball) {
    // At a height, it must be the ball that any other height shows.
    spec.balls = travel > 0 ? grainy_stack(spec.columns, height + 2 * std::abs(lift), filling)
                            : grainy_ball(spec.columns, spec.height ? std::lround(diameter) : spec.rows, filling);
  } else {
    if (std::abs(spec.axis.tilt_deg) > 60 || (rows + columns) * spec.axis.vergence * std::abs(tilt.sin) > 1)
      throw UsageError("--tilt: rays would run along the endless rod; lower it, or take --sample ball");
    spec.rods = call.sample == Sample::rod ? solid_rod(diameter) : filled_capillary(diameter);
    const double aslant = columns * std::abs(Direction::at(spec.axis.roll_deg).sin) + diameter * std::abs(tilt.sin);
    const double reach = travel / 2 + (rows + aslant) / tilt.cos + std::abs(call.drift.value_or(Shift{}).row) +
                         5 * call.jitter.value_or(0);
    spec.balls = grains_in(spec.rods.front(), -lift - reach, reach - lift);
  }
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
  spec.near_field = near_field_of(call);
  spec.axis.vergence = vergence_of(call);
  const double range_deg = call.range_deg.value_or(spec.axis.pitch != 0 ? 1080 : spec.axis.is_level() ? 180 : 360);
  add_sample(call, std::abs(spec.axis.pitch) * range_deg / 360);
  const double usual_count = clamped<double>(1.5 * spec.columns * range_deg / 180, 2, max_phantom_projections);
  spec.angles_deg = even_angles(call.projections.value_or(std::lround(usual_count)), range_deg);
  if (call.jitter || call.drift || !call.file.shifts_name.empty())
    spec.shifts = unsteady_shifts(std::ssize(spec.angles_deg), call.jitter.value_or(0), call.drift.value_or(Shift{}));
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
