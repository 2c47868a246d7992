#include "hst/reconstruct_file.hpp"

#include "hst/reconstruct.hpp"
#include "io/jobs/file_job.hpp"

namespace hst {

Report reconstruct_file(const std::string& scan, const Settings& settings, const Observer& observer) {
  return run_file_job({scan}, settings, observer, 1,
                      [](const FileJob& job) { return reconstruct(job.source, job.sink, job.settings, job.observer); });
}

Report stitch_files(const std::vector<std::string>& scans, const Settings& given, const Observer& observer) {
  Settings settings = given;
  settings.stitch = true;
  return run_file_job(scans, settings, observer, 1,
                      [](const FileJob& job) { return stitch(job.stack, job.sink, job.settings, job.observer); });
}

}  // namespace hst
