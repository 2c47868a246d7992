// hst-integrate: azimuthal integration of diffraction frames.
#include "engine/settings/parse.hpp"
#include "hst/source.hpp"
#include "io/images/integrate_file.hpp"
#include "tools/common/console.hpp"
#include "tools/common/image_options.hpp"

namespace hst {
namespace {

using Text = const std::string&;

// An empty name, as from a shell variable that is not set, must not pass for no file.
CommandLine::Handler file_name(std::string& name) {
  return [&name](Text text) {
    if (text.empty()) throw UsageError("expected the name of a file");
    name = text;
  };
}

void add_image_options(CommandLine& line, IntegrationCall& call) {
  line.group("Corrections");
  line.option("--mask", "FILE", "An image that is not 0 where pixels are to be left out.", file_name(call.mask));
  line.option("--dark", "FILE", "Subtract this image, or the mean of these.", file_name(call.dark));
  line.option("--flat", "FILE", "Each pixel's response, free of the dark: this image, or the mean of these.",
              file_name(call.flat));
}

void run(int argc, const char* const* argv) {
  IntegrationCall call;
  std::optional<Interval> angles;
  bool no_solid_angle = false, snake = false, quiet = false;
  CommandLine line("hst-integrate", "Reduces each diffraction frame to intensity against scattering angle.",
                   "  hst-integrate frame.tif --poni setup.poni -o pattern.xy --unit 2th_deg --preview pattern.png\n"
                   "  hst-integrate run.h5::/frames --poni setup.poni -o patterns.h5 --mask mask.tif --dummy=-1\n"
                   "  hst-integrate run.h5::/frames --poni setup.poni -o sinograms.h5 --sinograms 180,201");
  line.positional("FRAMES", frames_help, call.input);
  line.required("--poni", "FILE", "The geometry, as pyFAI's calibration writes it.", file_name(call.poni));
  line.required("-o,--output", "OUTPUT", "Ending in .h5, .hdf5, .nx or .nxs, or for text in .xy, or .xye with errors.",
                file_name(call.settings.output));
  line.option("--preview", "FILE.png", "Plot the pattern, or the mean of all.", file_name(call.preview));
  add_options(line, IntegrationOptions::table(), call.options);
  add_image_options(line, call);
  line.flag("--no-solid-angle", "Do not correct for the solid angle of each pixel.", no_solid_angle);
  line.group("Diffraction tomography");
  line.option(
      "--sinograms", "ANGLES,POSITIONS",
      "Write a scan with a row for each bin, for hst-recon. The frames hold all "
      "positions of the first angle, then those of the next.",
      [&](Text text) {
        const auto [turns, positions] = split_in_two(text, ',', "ANGLES,POSITIONS");
        call.sinograms = {parse_integer(turns, 1, max_projections), parse_integer(positions, 1, max_detector_side)};
      });
  line.option("--angles", "FROM:TO", "Of that scan, in degrees: evenly spread, without the end. Default: 0:180.",
              [&](Text text) { angles = parse_turn(text); });
  line.flag("--snake", "The positions of every other angle run backwards, starting with the second.", snake);
  line.option("--monitor", "FILE",
              "Bring each frame to the mean beam, by a reading for each in a text file or FILE::/dataset.",
              file_name(call.monitor));
  add_running_options(line, call, quiet);
  if (!line.parse(argc, argv)) return;
  if (no_solid_angle) call.options.azimuthal.solid_angle = false;
  call.options.check();
  for (const auto& [name, is_given] :
       {std::pair{"--angles", angles.has_value()}, {"--snake", snake}, {"--monitor", !call.monitor.empty()}})
    if (is_given && !call.sinograms) throw UsageError(concat(name, " needs --sinograms; add that, or leave it out"));
  if (call.sinograms) call.sinograms->is_snake = snake;
  if (angles && call.sinograms) call.sinograms->angles_deg = *angles;

  const PatternsInfo info = integrate_file(call, console_observer("frames", quiet));
  std::string summary =
      concat(call.settings.output, ": ", count_text(info.frames, "pattern"), " of ",
             count_text(std::ssize(info.radial), "bin"), ", ", info.radial_name, " from ",
             rounded_text(info.radial.front(), 4), " to ", rounded_text(info.radial.back(), 4), ' ', info.radial_unit);
  if (const auto scan = call.sinograms)
    summary += concat(", as sinograms over ", scan->angles_deg.low, ':', scan->angles_deg.high, " degrees");
  print_result(summary + '\n');
}

}  // namespace
}  // namespace hst

int main(int argc, char** argv) {
  return hst::run_command([&] { hst::run(argc, argv); });
}
