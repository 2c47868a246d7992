// The files of a reconstruction, for callers that choose how it is computed.
#pragma once

#include <functional>
#include <string>

#include "hst/observer.hpp"
#include "hst/report.hpp"
#include "hst/settings.hpp"
#include "hst/stitch.hpp"
#include "io/read/scan/open_scan.hpp"
#include "io/write/publish/open_output.hpp"

namespace hst {

// The file or folder that a scan's name, such as FILE::/entry, points into.
std::string file_of_scan(const std::string& scan);

// "a" for x/a.h5, x/a.h5::/entry, the folder x/a/ and the pattern x/a_*.tif.
std::string stem_of_scan(const std::string& scan);

// The settings' output, or else <scan stem>_rec.h5 in the current folder.
std::string output_name(const std::string& scan, const Settings& settings);

// With what tells this scan from any other.
OutputRequest request_for_scan(const std::string& output, const std::string& name, const FileScan& scan);

// A reconstruction whose files are open. The volume goes to `sink`, which passes it on to `output`.
struct FileJob {
  const Source& source;
  const Settings& settings;
  const OutputRequest& request;
  Output& output;
  Sink& sink;
  const Observer& observer;
  std::span<const StackedScan> stack;  // With --stitch, all scans. `source` is the first.
};

// Like reconstruct_file, with the computing left to `compute`, which has the volume written by that many processes.
// Only --stitch takes several scans.
Report run_file_job(const std::vector<std::string>& scans, const Settings& settings, const Observer& observer,
                    Index writers, const std::function<Report(const FileJob&)>& compute);

// Makes the same checks, and describes the work in a few lines. It changes no file.
std::string describe_file_plan(const std::vector<std::string>& scans, const Settings& settings,
                               const Observer& observer = {}, Index writers = 1);

}  // namespace hst
