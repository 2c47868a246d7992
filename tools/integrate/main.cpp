// hst-integrate: azimuthal integration of diffraction frames.
#include <cstdio>

#include "engine/source.hpp"
#include "io/images/integrate_file.hpp"
#include "io/read/names.hpp"
#include "tools/common/console.hpp"
#include "tools/common/image_options.hpp"

namespace hst {
namespace {

using Text = const std::string&;

std::pair<std::string_view, std::string_view> two_parts(std::string_view text, char separator, std::string_view form) {
  const std::vector<std::string_view> parts = split(text, separator);
  if (parts.size() != 2) throw UsageError(concat("expected ", form, ", not '", text, "'"));
  return {parts[0], parts[1]};
}

Interval parse_turn(std::string_view text) {
  const auto [from, to] = two_parts(text, ':', "FROM:TO in degrees");
  const Interval turn{parse_number(from), parse_number(to)};
  if (turn.low == turn.high) throw UsageError(concat("the two ends of '", text, "' are the same"));
  return turn;
}

double parse_between(std::string_view text, double low, double high, std::string_view expected) {
  const double value = parse_number(text);
  if (value < low || value > high) throw UsageError(concat("expected ", expected, ", not '", text, "'"));
  return value;
}

// An empty name, as from a shell variable that is not set, must not pass for no file.
CommandLine::Handler file_name(std::string& name) {
  return [&name](Text text) {
    if (text.empty()) throw UsageError("expected the name of a file");
    name = text;
  };
}

void add_bin_options(CommandLine& line, AzimuthalSettings& settings) {
  line.group("Bins");
  line.option("--bins", "N", "How many. Default: 1000.",
              [&](Text text) { settings.bins = parse_integer(text, 1, max_bins); });
  line.option("--unit", radial_unit_names, "Of the radial axis. Default: q_nm^-1.",
              [&](Text text) { settings.unit = parse_enum<RadialUnit>(text, radial_unit_names); });
  line.option("--radial-range", "LO:HI", "The outer edges of the bins. Default: all that the detector covers.",
              [&](Text text) { settings.radial_range = parse_interval(text); });
  line.option("--azimuth-range", "FROM:TO", "Only this sector, in degrees. It may cross 180, as 170:190 does.",
              [&](Text text) {
                const Interval turn = parse_turn(text);
                settings.sector = {turn.low, turn.high};
                settings.sector.width_deg();
              });
}

void add_correction_options(CommandLine& line, IntegrationCall& call) {
  line.group("Corrections");
  line.option("--mask", "FILE", "An image that is not 0 where pixels are to be left out.", file_name(call.mask));
  line.option("--dummy", "V", "Leave out pixels of this value, and give it to empty bins in place of 0. It may be nan.",
              [&](Text text) {
                call.dummy = lower_case(text) == "nan" ? NAN : parse_between(text, -FLT_MAX, FLT_MAX, "a float32");
              });
  line.option("--delta-dummy", "D", "Also leave out pixels within D of the dummy.",
              [&](Text text) { call.delta_dummy = parse_between(text, 0, FLT_MAX, "0 or more"); });
  line.option("--dark", "FILE", "Subtract this image, or the mean of these.", file_name(call.dark));
  line.option("--flat", "FILE", "Each pixel's response, free of the dark: this image, or the mean of these.",
              file_name(call.flat));
  line.option("--polarization", "P",
              "Correct for the beam's polarisation: 1 is along the rows, -1 across them, 0 is unpolarised. Default: "
              "no correction.",
              [&](Text text) { call.settings.polarization = parse_between(text, -1, 1, "a number from -1 to 1"); });
}

void run(int argc, const char* const* argv) {
  IntegrationCall call;
  std::optional<Interval> angles;
  bool no_solid_angle = false, quiet = false;
  CommandLine line("hst-integrate", "Reduces each diffraction frame to intensity against scattering angle.",
                   "  hst-integrate frame.tif --poni setup.poni -o pattern.xy --unit 2th_deg --preview pattern.png\n"
                   "  hst-integrate run.h5::/frames --poni setup.poni -o patterns.h5 --mask mask.tif --dummy=-1\n"
                   "  hst-integrate run.h5::/frames --poni setup.poni -o sinograms.h5 --sinograms 180,201");
  line.positional("FRAMES", frames_help, call.input);
  line.required("--poni", "FILE", "The geometry, as pyFAI's calibration writes it.", file_name(call.poni));
  line.required("-o,--output", "OUTPUT", "Ending in .h5, .hdf5, .nx or .nxs, or for text in .xy, or .xye with errors.",
                file_name(call.output));
  line.option("--preview", "FILE.png", "Plot the pattern, or the mean of all.", file_name(call.preview));
  add_bin_options(line, call.settings);
  add_correction_options(line, call);
  line.flag("--no-solid-angle", "Do not correct for the solid angle of each pixel.", no_solid_angle);
  line.group("Diffraction tomography");
  line.option(
      "--sinograms", "ANGLES,POSITIONS",
      "Write a scan with a row for each bin, for hst-recon --input attenuation. The frames hold all "
      "positions of the first angle, then those of the next.",
      [&](Text text) {
        const auto [turns, positions] = two_parts(text, ',', "ANGLES,POSITIONS");
        call.sinograms = {parse_integer(turns, 1, max_projections), parse_integer(positions, 1, max_detector_side)};
      });
  line.option("--angles", "FROM:TO", "Of that scan, in degrees: evenly spread, without the end. Default: 0:180.",
              [&](Text text) { angles = parse_turn(text); });
  add_running_options(line, call, quiet);
  if (!line.parse(argc, argv)) return;
  call.settings.solid_angle = !no_solid_angle;
  if (call.delta_dummy > 0 && !call.dummy) throw UsageError("--delta-dummy needs --dummy; add one");
  if (angles && !call.sinograms) throw UsageError("--angles needs --sinograms; add that, or leave it out");
  if (angles && call.sinograms) call.sinograms->angles_deg = *angles;

  const PatternsInfo info = integrate_file(call, console_observer("frames", quiet));
  std::string summary =
      concat(call.output, ": ", count_text(info.frames, "pattern"), " of ", count_text(std::ssize(info.radial), "bin"),
             ", ", info.radial_name, " from ", rounded_text(info.radial.front(), 4), " to ",
             rounded_text(info.radial.back(), 4), ' ', info.radial_unit);
  if (const auto scan = call.sinograms)
    summary += concat(", as sinograms over ", scan->angles_deg.low, ':', scan->angles_deg.high, " degrees");
  std::puts(summary.c_str());
}

}  // namespace
}  // namespace hst

int main(int argc, char** argv) {
  return hst::run_command([&] { hst::run(argc, argv); });
}
