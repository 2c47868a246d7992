// hst-recon: reconstructs scans.
#include "engine/api/reconstruction.hpp"
#include "engine/settings/table.hpp"
#include "hst/reconstruct_file.hpp"
#include "io/jobs/file_job.hpp"
#include "io/picture/captions.hpp"
#include "io/ranks/team.hpp"
#include "io/write/record/record.hpp"
#include "tools/common/console.hpp"
#include "tools/recon/launcher.hpp"
#include "tools/recon/options.hpp"
#include "tools/recon/scan_table.hpp"

namespace hst {
namespace {

std::string result_text(const Report& report) {
  const VolumeInfo& volume = report.volume;
  std::string text = volume.series ? concat(count_text(volume.volumes(), "volume"), " of ") : "";
  text += concat(volume.slices_a_volume(), " x ", volume.shape.rows, " x ", volume.shape.columns, ' ',
                 name_of(volume.type), " in ", volume.units);
  if (volume.tolerance)
    text += *volume.tolerance > 0 ? concat(", compressed within ", *volume.tolerance) : ", compressed without loss";
  if (volume.settings && volume.settings->stitch)
    text += ", --stitch-offsets " + find_setting("stitch-offsets").get(*volume.settings);
  else if (const std::string axis = axis_text(report); !axis.empty())
    text += ", " + axis;
  if (report.best) text += concat(", best ", swept_name(volume), ' ', *report.best);
  if (!report.residuals.empty())
    text += concat(", ", count_text(std::ssize(report.residuals) - 1, "iteration"), " of ",
                   name_of(volume.settings->method), ", residual ", rounded_text(report.residuals.back(), 4));
  if (report.strength) text += concat(", strength ", *report.strength);
  text += concat(", ", volume.scan ? "" : concat(name_of(report.projector), " projector "), "on ", report.device);
  if (report.ranks > 1) text += concat(" and ", count_text(report.ranks - 1, "other rank"));
  if (!report.seconds.empty()) text += concat(", ", rounded_text(report.seconds.back().second, 2), " s");
  return text;
}

void stitch_scans(const ReconCall& call, const Leader* leader, const Observer& console) {
  if (call.follow.is_on || !call.table.empty() || !call.summary.empty())
    throw UsageError("--stitch goes with none of --follow, --table and --summary");
  // The first scan gives the files their names.
  const Settings settings = name_files({{call.scans.front(), call.settings}}).front().settings;
  if (leader != nullptr && leader->writers_for({}) > 1) console.note("rank 0 stitches alone");
  if (call.dry_run) return print_result(describe_file_plan(call.scans, settings, console));
  const Report report = stitch_files(call.scans, settings, console);
  print_result(concat(output_name(call.scans.front(), settings), ": ", result_text(report), '\n'));
}

std::vector<ScanCall> scans_of(const ReconCall& call) {
  if (!call.table.empty()) return name_files(read_scan_table(call.table, call.scans, call.settings));
  std::vector<ScanCall> patterns;
  patterns.reserve(call.scans.size());
  for (const std::string& scan : call.scans) patterns.push_back({scan, call.settings});
  return name_files(patterns);
}

// In any other call, a folder that does not exist is more likely a slip.
bool makes_folders(const ReconCall& call) {
  const std::string& output = call.settings.output;
  return call.scans.size() > 1 || !call.table.empty() || output.find("{scan}") != std::string::npos ||
         output.find("{folder}") != std::string::npos;
}

void describe_scans(const ReconCall& call, const std::vector<ScanCall>& scans, const Leader* leader,
                    const Observer& console) {
  for_each_scan(scans, console, [&](const ScanCall& one, const Observer& observer) {
    const Settings settings = makes_folders(call) ? without_new_folders(one.settings) : one.settings;
    std::string plan =
        describe_file_plan({one.scan}, settings, observer, leader != nullptr ? leader->writers_for(settings) : 1);
    if (settings.output != one.settings.output)
      plan = concat(plan.substr(0, plan.rfind("output: ")), "output: ", one.settings.output, ", in a new folder\n");
    print_result(plan);
  });
}

void run(int argc, const char* const* argv, Leader* leader) {
  const std::optional<ReconCall> call = parse_recon_call(argc, argv);
  if (!call) return;
  if (call->table.empty()) validate(call->settings);
  const Observer console = console_observer("slices", call->quiet);
  if (call->settings.stitch) return stitch_scans(*call, leader, console);
  const std::vector<ScanCall> scans = scans_of(*call);
  std::optional<Summary> summary;
  if (!call->summary.empty()) summary.emplace(call->summary);
  if (call->dry_run) return describe_scans(*call, scans, leader, console);
  if (summary) summary->begin();

  // A single scan opens its devices only when the call has been checked, unless it is still to be waited for.
  std::optional<DeviceList> devices;
  if (leader != nullptr)
    leader->open_devices(call->settings, scans.size() > 1, console);
  else if (scans.size() > 1 || call->follow.is_on)
    devices.emplace(call->settings, console).reuse();
  const auto on_open_devices = [&](const FileJob& job) {
    return Reconstruction(devices->all(), devices->begin_run(), job.source, job.settings, job.observer)
        .complete(job.sink);
  };
  const auto make = [&](const ScanCall& one, const Observer& observer) {
    if (makes_folders(*call)) make_folders_for(one.settings);
    const auto with = [&](const Settings& settings) {
      return leader != nullptr ? leader->reconstruct(one.scan, settings, observer)
             : devices         ? run_file_job({one.scan}, settings, observer, 1, on_open_devices)
                               : reconstruct_file(one.scan, settings, observer);
    };
    return call->follow.is_on ? follow_and_run(one.scan, one.settings, call->follow, observer, with)
                              : with(one.settings);
  };
  for_each_scan(scans, console, [&](const ScanCall& one, const Observer& observer) {
    Stopwatch watch;
    std::vector<std::string> warnings;
    Report report;
    try {
      report = make(one, collecting_warnings(observer, warnings));
    } catch (const std::exception& error) {
      if (summary) summary->add_failure(one, error.what(), watch.lap());
      throw;
    }
    print_result(concat(output_name(one.scan, one.settings), ": ", result_text(report), '\n'));
    report.warnings = warnings;
    if (summary) summary->add(one, report);
  });
}

}  // namespace
}  // namespace hst

int main(int argc, char** argv) {
  // They outlive the command, so that its error is printed before the launcher sees any rank end.
  std::unique_ptr<hst::Transport> transport;
  std::optional<hst::Leader> leader;
  return hst::run_command([&] {
    transport = hst::join_ranks();
    if (!transport) return hst::run(argc, argv, nullptr);
    std::string arguments;
    for (int i = 1; i < argc; ++i) arguments += hst::concat(argv[i], '\0');
    if (transport->place().rank > 0) return hst::follow(*transport, arguments, hst::console_observer("slices", true));
    hst::run(argc, argv, &leader.emplace(*transport, arguments));
  });
}
