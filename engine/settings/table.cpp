#include "engine/settings/table.hpp"

#include <algorithm>
#include <utility>

#include "engine/settings/parse.hpp"
#include "engine/settings/values.hpp"
#include "hst/error.hpp"
#include "hst/source.hpp"

namespace hst {
namespace {

struct Words {
  std::string_view group, name, values, help;
};

template <class T>
std::string field_text(const T& value) {
  return to_text(value);
}
template <class T>
std::string field_text(const std::optional<T>& value) {
  return value ? to_text(*value) : "";
}
std::string field_text(bool value) { return value ? "true" : "false"; }

template <auto field, auto parse_value>
constexpr Setting row(const Words& words, Scope scope = Scope::live, Affects affects = Affects::volume) {
  const auto parse = [](Settings& settings, std::string_view text, const Setting& setting) {
    const bool is_default = text.empty() || (text == "auto" && setting.values.starts_with("auto|"));
    settings.*field = is_default ? Settings{}.*field : parse_value(text);
  };
  const auto print = [](const Settings& settings, const Setting&) { return field_text(settings.*field); };
  return {words.group, words.name, words.values, words.help, parse, print, affects, scope};
}

// For an enum whose values are in the order of `words.values`.
template <auto field>
constexpr Setting choice(const Words& words, Scope scope = Scope::live) {
  const auto parse = [](Settings& settings, std::string_view text, const Setting& setting) {
    using Enum = std::remove_reference_t<decltype(settings.*field)>;
    settings.*field = text.empty() ? Settings{}.*field : parse_enum<Enum>(text, setting.values);
  };
  const auto print = [](const Settings& settings, const Setting& setting) {
    const auto names = split(setting.values, '|');
    const auto position = static_cast<std::size_t>(settings.*field);
    return position < names.size() ? to_text(names[position]) : to_text(position);
  };
  return {words.group, words.name, words.values, words.help, parse, print, Affects::volume, scope};
}

std::string as_typed(std::string_view text) { return std::string(text); }

template <Index max>
Index parse_count(std::string_view text) {
  return parse_integer(text, 1, max);
}

constexpr std::string_view scan = "Scan", cleaning = "Cleaning", geometry = "Geometry", method = "Method",
                           output = "Output", machine = "Machine";

constexpr Setting table[] = {
    choice<&Settings::input>({scan, "input", "counts|transmission|attenuation",
                              "What the frames hold. Counts get flat and dark correction and the logarithm, "
                              "transmission the logarithm only, attenuation neither."}),
    row<&Settings::flats, as_typed>(
        {scan, "flats", "FILE|NUMBER",
         "Take the flats from this file, FILE::/dataset, folder or pattern, or take this value for every pixel."},
        Scope::files),
    row<&Settings::darks, as_typed>({scan, "darks", "FILE|NUMBER", "Likewise for the darks."}, Scope::files),
    row<&Settings::angles, as_typed>({scan, "angles", "FROM:TO|FILE",
                                      "Angles in degrees, in place of the scan's: evenly spread with the end left out, "
                                      "or listed in a text file or FILE::/dataset."},
                                     Scope::files),
    row<&Settings::skip_missing, parse_boolean>(
        {scan, "skip-missing", "", "Reconstruct a scan that was cut short from the frames that exist."}, Scope::files),
    row<&Settings::projections, parse_slices>(
        {scan, "projections", "A:B[:STEP]", "Only these projections, counted from 0 and without B."},
        Scope::whole_scans),
    row<&Settings::exclude, parse_exclusions>(
        {scan, "exclude", "N,A:B,...", "Leave these projections out, counted from 0 and without B."},
        Scope::whole_scans),
    row<&Settings::series, parse_time_windows>(
        {scan, "series", "WINDOW[:STEP]",
         "A time series: one volume for each WINDOW degrees, every STEP degrees. By default the step is the window."},
        Scope::whole_scans),
    row<&Settings::stitch, parse_boolean>(
        {scan, "stitch", "", "The scans named are vertical steps of one sample, and become one volume."},
        Scope::whole_scans),
    row<&Settings::stitch_offsets, parse_stitch_offsets>(
        {scan, "stitch-offsets", "SLICE[:ROW:COLUMN[:GAIN[:CENTER]]],...",
         "Where each of those scans lies in the volume, in raw pixels, and the factor for its values. By default they "
         "are found, and printed in this form."},
        Scope::whole_scans),
    row<&Settings::pixel_size_um, parse_quantity>(
        {scan, "pixel-size", "MICRONS", "Size of a detector pixel at the sample, in place of the scan's."}),
    row<&Settings::bin, parse_count<64>>(
        {scan, "bin", "F", "Average F x F pixels before the logarithm. What is left at the far edges is dropped."}),

    choice<&Settings::repair>({cleaning, "repair", "on|off",
                               "Fill bad pixels from their neighbours, floor counts at half a count, and leave out "
                               "frames that are blank or unlike their series. off takes them all as they are."}),
    row<&Settings::bad_pixels, as_typed>(
        {cleaning, "bad-pixels", "FILE",
         "More pixels to fill: an image that is not 0 there, or a text file with a row and a column on each line."},
        Scope::files),
    choice<&Settings::normalize>(
        {cleaning, "normalize", "auto|none|monitor|air",
         "Undo changes of the beam, by the scan's monitor or by columns that the sample never covers. auto takes a "
         "monitor that the frames bear out."},
        Scope::whole_scans),
    choice<&Settings::flat_average>(
        {cleaning, "flat-average", "mean|median",
         "How each series of flats or darks becomes one image. The median rejects zingers."},
        Scope::whole_scans),
    row<&Settings::dynamic_flats, parse_count<16>>(
        {cleaning, "dynamic-flats", "N",
         "For a beam whose pattern moves: fit N principal components of the flats to each projection."},
        Scope::whole_scans),
    row<&Settings::distortion, parse_distortion>(
        {cleaning, "distortion", "FILE|X,Y,F0,...",
         "Undo a lens's radial distortion, by Discorpy's centre and factors."}),
    row<&Settings::zingers, parse_positive>({cleaning, "zingers", "T",
                                             "Replace a pixel whose transmission is more than T above its 3 x 3 "
                                             "median. 0.04 is usual; keep it above five times the noise."}),
    choice<&Settings::stripes>(
        {cleaning, "stripes", "none|vo|wavelet|auto|sort|mean",
         "Remove the stripes that become rings. auto needs no tuning, and keeps walls about the axis."},
        Scope::whole_scans),
    row<&Settings::stripe_width, parse_stripe_widths>(
        {cleaning, "stripe-width", "N[,WIDE]",
         "The windows of ring removal, in binned columns: about three times the width of the stripes."},
        Scope::whole_scans),
    row<&Settings::stripe_snr, parse_quantity>(
        {cleaning, "stripe-snr", "X", "How far a stripe must stand out to be taken for one. Lower removes more."},
        Scope::whole_scans),
    row<&Settings::stripe_sigma, parse_quantity>(
        {cleaning, "stripe-sigma", "X",
         "How strongly wavelet damps, and over how many binned columns mean smooths. Higher removes more."},
        Scope::whole_scans),
    row<&Settings::paganin, parse_quantity>(
        {cleaning, "paganin", "DELTA_BETA", "Retrieve phase by Paganin's method. The result is still attenuation."}),
    row<&Settings::ctf, parse_quantity>(
        {cleaning, "ctf", "DELTA_BETA",
         "Retrieve phase by the contrast transfer function, for weak samples whose many fringes --paganin blurs."}),
    row<&Settings::unsharp, parse_unsharp>(
        {cleaning, "unsharp", "AMOUNT,SIGMA",
         "Sharpen the projections after that, such as 0.5,1. Sigma is in binned pixels."}),
    row<&Settings::energy_kev, parse_quantity>({cleaning, "energy", "KEV", "Photon energy, in place of the scan's."}),
    row<&Settings::distance_m, parse_quantity>(
        {cleaning, "distance", "METRES", "From the sample to the detector, in place of the scan's."}),
    row<&Settings::hardening, parse_hardening>(
        {cleaning, "hardening", "C2[,C3]|auto",
         "Undo beam hardening: a line integral p becomes p + C2 p^2 + C3 p^3. auto finds and prints the two."}),
    row<&Settings::sample_diameter, parse_quantity>(
        {cleaning, "sample-diameter", "PIXELS",
         "For a sample wider than the view: continue each row as the chord of a cylinder this wide, in raw pixels."},
        Scope::whole_scans),

    row<&Settings::center, parse_position>(
        {geometry, "center", "auto|COLUMN", "Column of the rotation axis. The detector's middle is (columns-1)/2."}),
    row<&Settings::tilt_deg, parse_tilt>(
        {geometry, "tilt", "DEGREES", "Laminographic tilt of the axis towards the beam; 0 is tomography."}),
    row<&Settings::roll_deg, parse_roll>(
        {geometry, "roll", "DEGREES",
         "Turn of the axis on the detector. Above 0, it passes lower columns at higher row numbers."}),
    row<&Settings::center_row, parse_position>({geometry, "center-row", "ROW",
                                                "Row that the volume's middle falls on, and a cone's central ray; by "
                                                "default the scanner's, or the detector's middle."}),
    row<&Settings::source_distance_m, parse_quantity>(
        {geometry, "source-distance", "METRES",
         "From the source to the axis, for a cone beam. It needs the pixel size. By default a laboratory scanner's; "
         "else the beam is parallel."}),
    choice<&Settings::rotation>({geometry, "rotation", "auto|forward|reverse",
                                 "reverse negates the angles. The wrong sense mirrors the slices of a parallel beam, "
                                 "and blurs those of a cone, for which auto takes what the frames show."}),
    row<&Settings::pitch, parse_pitch>(
        {geometry, "pitch", "auto|ROWS",
         "How far the sample moves to higher rows as the angle grows by 360 degrees. auto takes the scan's "
         "translation, and 0 ignores that."},
        Scope::whole_scans),
    row<&Settings::shifts, parse_shifts>(
        {geometry, "shifts", "auto|none|FILE|DU:DV,...",
         "How far each projection lies towards higher columns and rows: a table, FILE::/dataset, or an earlier run's "
         "report or volume. auto takes the scan's translations, if the frames follow them."},
        Scope::whole_scans),
    choice<&Settings::half_acquisition>(
        {geometry, "half-acquisition", "auto|on|off|blend",
         "A full turn with the axis near one edge. on grows the slice to the covered diameter, and blend keeps its "
         "size. For an untilted full turn, auto is on if the axis is more than a tenth of the width from the middle, "
         "and else blend if the sample passes the near edge."}),
    row<&Settings::depth, parse_count<4 * max_detector_side>>(
        {geometry, "depth", "SLICES",
         "Slices of the full volume; by default rows / cos(tilt), and all that a helix sees whole."}),
    row<&Settings::slices, parse_slices>(
        {geometry, "slices", "A:B[:STEP]", "Only these slices of the full volume, without B. One number is one slice."},
        Scope::whole_scans),
    row<&Settings::region, parse_region>(
        {geometry, "region", "I0:I1,J0:J1", "Only these rows and columns of each slice."}),
    row<&Settings::rotate_deg, parse_rotation>({geometry, "rotate", "DEGREES", "Turn the slices anticlockwise."},
                                               Scope::whole_scans),
    row<&Settings::mask, parse_mask>(
        {geometry, "mask", "RATIO", "Zero outside the circle about the axis that spans this share of a slice's width."},
        Scope::whole_scans),
    row<&Settings::sweep, parse_sweep>(
        {geometry, "sweep", "NAME=FROM:TO:STEP",
         "Reconstruct one slice (--slices, else the middle one) for each value, TO "
         "included. NAME is an option that takes a number, such as paganin. For center, tilt, roll, center-row and "
         "source-distance, it names the sharpest."},
        Scope::whole_scans),
    row<&Settings::align, parse_axis_parameters>(
        {geometry, "align", "center,tilt,roll,shifts",
         "Refine the values named, starting from the given ones, which may be 5 degrees off. shifts finds how the "
         "sample has moved in each projection."},
        Scope::whole_scans),

    choice<&Settings::method>({method, "method", "fbp|sirt|cgls|mlem|tv",
                               "Filtered backprojection, or a solver. tv is for few views, a low dose or a missing "
                               "wedge, and needs no tuning."},
                              Scope::whole_scans),
    row<&Settings::iterations, parse_count<1'000'000>>(
        {method, "iterations", "N",
         "Of a solver, unless it converges sooner. By default 100 for sirt, 20 for cgls, 50 for mlem, and for tv 40, "
         "or 100 with a wedge or a tilt."},
        Scope::whole_scans),
    row<&Settings::strength, parse_strength>({method, "strength", "auto|X",
                                              "How much tv smooths, mostly between 0.003 and 3. auto takes what best "
                                              "predicts projections that it has left out."},
                                             Scope::whole_scans),
    choice<&Settings::positive>({method, "positive", "auto|on|off",
                                 "Whether sirt and tv keep every voxel at 0 or above. auto is on, unless the "
                                 "projections have negative values."},
                                Scope::whole_scans),
    choice<&Settings::filter>(
        {method, "filter", "ramp|shepp-logan|cosine|hamming|hann|parzen|butterworth", "Window on the ramp filter."}),
    row<&Settings::cutoff, parse_cutoff>({method, "cutoff", "X", "End of the window, as a fraction of Nyquist."}),
    choice<&Settings::padding>({method, "padding", "edge|zero",
                                "What lies beside the detector. Edge values tame a sample wider than the view."}),
    choice<&Settings::fft_layout>(
        {method, "fft-layout", "interleaved|planar", "Filter two rows with one complex FFT, or each with a real one."}),
    choice<&Settings::projector>({method, "projector", "auto|tensor|texture|exact",
                                  "How to project. auto takes the fastest that fits; the CPU has only exact."}),
    row<&Settings::burst, parse_count<2048>>(
        {method, "burst", "N", "Projections that the texture projector sums in one launch, at most."},
        Scope::whole_scans),

    row<&Settings::output, as_typed>({output, "output", "FILE",
                                      "The volume; by default <scan>_rec.h5. The name picks the format: .h5, .hdf5, "
                                      ".nx or .nxs, .tif or .tiff, .zarr, or a folder ending in / for a TIFF a slice."},
                                     Scope::files, Affects::run),
    choice<&Settings::product>(
        {output, "product", "volume|projections", "projections writes the cleaned scan, in place of a volume."},
        Scope::whole_scans),
    choice<&Settings::units>({output, "units", "auto|pixel|cm",
                              "Attenuation per raw pixel or per cm. auto is cm if the pixel size is known."}),
    row<&Settings::dtype, parse_dtype>({output, "dtype", "float32|float16|uint16|uint8", "Number type of the volume."},
                                       Scope::whole_scans),
    row<&Settings::range, parse_value_range>(
        {output, "range", "LO:HI", "Values that an integer type spans; by default taken from the data."}),
    row<&Settings::compress, parse_compression>(
        {output, "compress", "none|lossless|noise|TOLERANCE",
         "Deflate the volume, after rounding its values by up to TOLERANCE. noise adds at most 1 % to the noise, and "
         "leaves about a fifth of float32."},
        Scope::files),
    choice<&Settings::zarr_version>({output, "zarr-version", "0.4|0.5",
                                     "Of OME-Zarr. 0.5 has shards, and so far fewer files; more programs read 0.4."},
                                    Scope::files),
    row<&Settings::parts, parse_count<256>>(
        {output, "parts", "N", "Part files of an HDF5 volume, written side by side; 1 is a single file."}, Scope::files,
        Affects::run),
    row<&Settings::preview, as_typed>(
        {output, "preview", "FILE.png", "Also draw three orthogonal slices, or a labelled sheet of a sweep."},
        Scope::files, Affects::run),
    row<&Settings::report, as_typed>(
        {output, "report", "FILE.json", "Also write the values used, the warnings and the time by stage."},
        Scope::files, Affects::run),
    row<&Settings::overwrite, parse_boolean>(
        {output, "overwrite", "", "Replace an existing output, once the new one is whole."}, Scope::files,
        Affects::run),
    row<&Settings::resume, parse_boolean>(
        {output, "resume", "", "Finish a run that was interrupted, or start afresh if there is none."}, Scope::files,
        Affects::run),

    row<&Settings::device, as_typed>({machine, "device", "auto|cpu|cuda[:N,...]",
                                      "Where to compute. auto takes the GPUs if there are any, and cuda the first. "
                                      "Only a reconstruction uses several, which share its slabs."},
                                     Scope::live, Affects::run),
    row<&Settings::memory_bytes, parse_size>(
        {machine, "memory", "SIZE", "Host memory for buffers, such as 512M or 8G; by default what is free."},
        Scope::live, Affects::run),
    row<&Settings::gpu_memory_bytes, parse_size>(
        {machine, "gpu-memory", "SIZE", "GPU memory for buffers; by default what is free."}, Scope::live, Affects::run),
    row<&Settings::threads, parse_count<1024>>(
        {machine, "threads", "N", "Host threads; by default one for each core that the process may use."}, Scope::live,
        Affects::run),
};

}  // namespace

FftLayout default_fft_layout() { return HST_FILTER2 ? FftLayout::interleaved : FftLayout::planar; }

std::span<const Setting> settings_table() { return table; }

const Setting& find_setting(std::string_view name) {
  if (const Setting* setting = option_named(settings_table(), name)) return *setting;
  throw UsageError(concat("there is no setting named '", name, "'; hst-recon --help lists them"));
}

bool is_given(const Settings& settings, std::string_view name) { return !agree_in(settings, {}, {name}); }

void restore_defaults(Settings& settings, SettingNames names) {
  for (const std::string_view name : names) find_setting(name).set(settings, "");
}

bool agree_in(const Settings& first, const Settings& second, SettingNames names) {
  return std::ranges::all_of(names, [&](std::string_view name) {
    const Setting& setting = find_setting(name);
    return setting.get(first) == setting.get(second);
  });
}

Settings with_swept_value(Settings settings, double value) {
  const Sweep sweep = std::exchange(settings.sweep, std::nullopt).value();
  const Setting& setting = find_setting(name_of(sweep));
  const std::string given = setting.get(settings);
  const std::string_view others = given.empty() && sweep.option == "unsharp"
                                      ? ",1"
                                      : std::string_view(given).substr(std::min(given.find(','), given.size()));
  setting.set(settings, concat(value, others));
  return settings;
}

void check_scope(const Settings& settings, Scope scope) {
  for (const Setting& setting : table) {
    if (setting.scope >= scope || setting.get(settings) == setting.get({})) continue;
    if (setting.scope == Scope::files)
      throw UsageError(concat("the setting '", setting.name, "' is for files, and means nothing for data in memory"));
    throw UsageError(concat("live reconstruction does not take the setting '", setting.name, "'"));
  }
}

std::string_view name_of(AxisParameter parameter) {
  if (parameter == AxisParameter::shifts) return "shifts";
  return split(axis_parameter_names, '|').at(static_cast<std::size_t>(parameter));
}

std::string_view name_of(const Sweep& sweep) { return sweep.option.empty() ? name_of(sweep.parameter) : sweep.option; }

std::string_view name_of(MethodKind kind) {
  return split(find_setting("method").values, '|').at(static_cast<std::size_t>(kind));
}

std::string_view name_of(Projector projector) {
  return split(find_setting("projector").values, '|').at(static_cast<std::size_t>(projector));
}

}  // namespace hst
