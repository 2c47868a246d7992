#include "tools/recon/options.hpp"

#include <utility>

#include "engine/settings/table.hpp"
#include "hst/text.hpp"
#include "io/base/config.hpp"
#include "tools/common/follow_options.hpp"
#include "tools/common/table_options.hpp"

namespace hst {
namespace {

constexpr const char* purpose = "Reconstructs tomography and laminography scans.";
constexpr const char* examples = R"(  hst-recon scan.h5 --center 295.8 --preview look.png
  hst-recon scan.h5 --sweep center=285:305:1 --preview centers.png -o centers.h5
  hst-recon scan.nx::/entry0001 --center 1023.5 --dtype uint16 -o volume.zarr
  hst-recon chip.h5 --tilt 20 --align center,tilt,roll --depth 200 -o slices/
  hst-recon scan.h5 --config beamline.toml --resume
  hst-recon raw/*.h5 -o 'volumes/{scan}.h5' --device cuda:0,1
  hst-recon --table scans.csv -o 'volumes/{scan}.h5' --summary done.csv
  hst-recon growing.h5 --follow
  hst-recon top.h5 middle.h5 bottom.h5 --stitch -o tall.h5
  mpirun -n 4 --bind-to none hst-recon scan.h5 -o volume.h5)";

struct OwnOption {
  std::string_view name, values, help;
};

constexpr std::string_view own_group = "Command";
constexpr OwnOption config{"--config", "FILE.toml",
                           "Take options from this file, with the same names as keys. Flags win."};
constexpr OwnOption table{"--table", "FILE.csv",
                          "A row for each scan, with a column scan and one for each option. Its cells win over flags."};
constexpr OwnOption summary_file{"--summary", "FILE.csv",
                                 "Write a row for each scan, with its centre, time and warnings, or its error."};
constexpr OwnOption dry_run{"--dry-run", "", "Check the call, print the plan and stop."};
constexpr OwnOption quiet{"--quiet", "", "Print no progress and no notes, only warnings and the result."};

std::string table_cell(std::string_view text, bool is_code) {
  std::string cell;
  for (const char letter : text) {
    if (letter == '|' || (!is_code && (letter == '<' || letter == '*'))) cell += '\\';
    cell += letter;
  }
  return is_code && !text.empty() ? concat('`', cell, '`') : cell;
}

std::string reference() {
  std::string text =
      "# Options of hst-recon\n\n"
      "    hst-recon SCAN... [OPTIONS]\n\n"
      "Each option above \"Following\" is also a key of a `--config` file. Positions are in raw detector pixels, and "
      "angles in degrees.\n"
      "`hst-recon --reference` prints this page.";
  std::string_view last_group;
  const auto add = [&](std::string_view group, const OwnOption& option, const std::string& preset) {
    if (group != std::exchange(last_group, group))
      text += concat("\n\n## ", group, "\n\n| Option | Default | Meaning |\n|-|-|-|");
    text += concat("\n| ", table_cell(concat(option.name, option.values.empty() ? "" : " ", option.values), true),
                   " | ", table_cell(preset, true), " | ", table_cell(option.help, false), " |");
  };
  for (const Setting& setting : settings_table())
    add(setting.group, {flag_names(setting), setting.values, setting.help}, default_of(setting));
  for (const auto& option : follow_options)
    add(option.group, {flag_names(option), option.values, option.help}, default_of(option));
  for (const OwnOption& option : {config, table, summary_file, dry_run, quiet}) add(own_group, option, "");
  return text;
}

// Changes only what the arguments name.
bool parse_into(ReconCall& call, int argc, const char* const* argv) {
  CommandLine line("hst-recon", purpose, examples);
  line.printing_flag("--reference", "Print the options as a Markdown page.", reference);
  line.positional("SCAN",
                  "An HDF5 file, FILE::/entry, FILE::/dataset, a scanner's .xtekct, .log or .pca, a folder of TIFF, "
                  "EDF or FITS frames, or a pattern "
                  "such as 'raw/tomo_*.tif'. With several, {scan} in the name of the output, the preview and the "
                  "report stands for each one's name.",
                  call.scans);
  add_options(line, settings_table(), call.settings);
  add_options<FollowOptions>(line, follow_options, call.follow);
  line.group(own_group);
  line.option(config.name, config.values, config.help, call.config);
  line.option(table.name, table.values, table.help, call.table);
  line.option(summary_file.name, summary_file.values, summary_file.help, call.summary);
  line.flag(dry_run.name, dry_run.help, call.dry_run);
  line.flag(quiet.name, quiet.help, call.quiet);
  return line.parse(argc, argv);
}

}  // namespace

std::optional<ReconCall> parse_recon_call(int argc, const char* const* argv) {
  ReconCall call;
  if (!parse_into(call, argc, argv)) return std::nullopt;
  if (call.scans.empty() && call.table.empty())
    throw UsageError("SCAN is required; --help shows how to call hst-recon");
  validate(call.follow);
  if (call.config.empty()) return call;
  // Flags win, so they are read once more, over the file's values.
  apply_config(call.config, call.settings, {{"quiet", &call.quiet}, {"dry-run", &call.dry_run}});
  return parse_into(call, argc, argv) ? std::optional(call) : std::nullopt;
}

}  // namespace hst
