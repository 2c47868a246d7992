// hst-view: a scan or a volume in the browser, with every setting to tune.
#include <malloc.h>

#include <csignal>

#include "engine/devices/host.hpp"
#include "io/base/config.hpp"
#include "io/jobs/option_files.hpp"
#include "tools/common/console.hpp"
#include "tools/common/follow_options.hpp"
#include "tools/common/scan_list.hpp"
#include "tools/common/table_options.hpp"
#include "tools/view/scan_subject.hpp"
#include "tools/view/server.hpp"
#include "tools/view/volume_subject.hpp"

namespace hst::view {
namespace {

constexpr std::string_view loopback = "127.0.0.1";

struct ViewCall {
  std::string name, config, host{loopback};
  int port = 8642;
  Settings settings;
  FollowOptions follow;
  bool quiet = false;
};

// Changes only what the arguments name.
bool parse_into(ViewCall& call, int argc, const char* const* argv) {
  CommandLine line("hst-view", "Shows a scan in the browser while you tune its settings, or shows a finished volume.",
                   "  hst-view scan.h5\n"
                   "  hst-view growing.h5 --follow --center 1023.5\n"
                   "  hst-view volume.zarr\n"
                   "  ssh -t -L 8642:localhost:8642 gpu-machine hst-view /data/scan.h5");
  line.positional("SCAN", "A scan, named as for hst-recon, or a volume that hst made.", call.name);
  line.option("--port", "N", concat("0 takes any that is free. Default: ", call.port, '.'),
              [&](const std::string& text) { call.port = static_cast<int>(parse_integer(text, 0, 65535)); });
  line.option("--host", "ADDRESS", "Listen there, and not for this machine alone. Nothing is encrypted.", call.host);
  line.option("--config", "FILE.toml", "Take options from this file. Flags win.", call.config);
  line.flag("--quiet", "Print no notes.", call.quiet);
  add_options<FollowOptions>(line, follow_options, call.follow);
  add_options(line, settings_table(), call.settings);
  return line.parse(argc, argv);
}

std::unique_ptr<Subject> subject_of(const ViewCall& call, const Observer& observer) {
  const Settings& settings = call.settings;
  if (std::optional<VolumeFile> file = call.follow.is_on ? std::nullopt : open_volume(call.name);
      file && settings.angles.empty() && !is_scan(*file, call.name))
    return volume_subject(call.name, std::move(*file), static_cast<int>(settings.threads.value_or(usable_cores())));
  if (settings.sweep || settings.stitch || settings.product != Outcome::volume)
    throw UsageError("hst-view takes none of --sweep, --stitch and --product; use hst-recon for those");
  return scan_subject(call.name, with_option_files_read(settings), call.follow, observer);
}

// New pages for each picture would take longer than the GPU does to make it.
void keep_freed_memory() {
  ::mallopt(M_ARENA_MAX, 1);
  ::mallopt(M_MMAP_THRESHOLD, static_cast<int>(32 * mib));
  ::mallopt(M_TRIM_THRESHOLD, static_cast<int>(256 * mib));
}

void run(int argc, const char* const* argv) {
  keep_freed_memory();
  ViewCall call;
  if (!parse_into(call, argc, argv)) return;
  if (!call.config.empty()) {
    bool is_dry_run = false;
    apply_config(call.config, call.settings, {{"quiet", &call.quiet}, {"dry-run", &is_dry_run}});
    if (!parse_into(call, argc, argv)) return;
  }
  validate(call.follow);
  validate(call.settings);
  if (call.host.empty()) throw UsageError("--host: expected an address");
  call.settings = name_files({{call.name, call.settings}}).front().settings;
  const Observer console = console_observer("slices", call.quiet);

  Viewer viewer(subject_of(call, console), Form(call.name, call.settings));
  std::signal(SIGPIPE, SIG_IGN);  // A browser may go at any time.
  const Server server(viewer, call.host, call.port);
  print_result(concat("hst-view is at ", server.address(), '\n'));
  if (!call.host.starts_with("127.") && call.host != "localhost" && call.host != "::1")
    console.warn(
        "anyone on the network who sees that address can use the viewer, and nothing is encrypted; an SSH tunnel is "
        "safer");
  console.note("Ctrl-C ends it");
  while (!console.should_stop()) {
    viewer.keep_up();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

}  // namespace
}  // namespace hst::view

int main(int argc, char** argv) {
  return hst::run_command([&] { hst::view::run(argc, argv); });
}
