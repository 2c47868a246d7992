#include "tools/view/whole_run.hpp"

#include <nlohmann/json.hpp>

#include "hst/reconstruct_file.hpp"
#include "io/jobs/file_job.hpp"
#include "io/picture/captions.hpp"

namespace hst::view {

void WholeRun::start(const std::string& scan, const Settings& settings) {
  const std::lock_guard lock(mutex_);
  if (status_ == "running") throw UsageError("a volume is being made already");
  status_ = "running";
  message_.clear();
  warnings_.clear();
  done_ = total_ = 0;
  thread_ = std::jthread([=, this](const std::stop_token& stop) { run(scan, settings, stop); });
}

void WholeRun::run(const std::string& scan, const Settings& settings, const std::stop_token& stop) {
  std::string status = "done", message;
  const Observer observer{[&](Severity severity, const std::string& text) {
                            const std::lock_guard lock(mutex_);
                            severity == Severity::warning ? warnings_.push_back(text) : void(message_ = text);
                          },
                          [&](Index done, Index total) {
                            const std::lock_guard lock(mutex_);
                            done_ = done;
                            total_ = total;
                          },
                          [&] { return stop.stop_requested(); }};
  try {
    const Report report = reconstruct_file(scan, settings, observer);
    message = concat(output_name(scan, settings), ": ", shape_text(report.volume), ", in ",
                     rounded_text(report.seconds.back().second, 1), " s");
  } catch (const Cancelled&) {
    status = "cancelled";
    message = "Cancelled. With resume, the next run keeps the slices that were done.";
  } catch (const std::exception& error) {
    status = "failed";
    message = error.what();
  }
  const std::lock_guard lock(mutex_);
  status_ = status;
  message_ = message;
}

void WholeRun::cancel() {
  const std::lock_guard lock(mutex_);
  thread_.request_stop();
}

Json WholeRun::state() const {
  const std::lock_guard lock(mutex_);
  return {{"status", status_}, {"done", done_}, {"total", total_}, {"message", message_}, {"warnings", warnings_}};
}

}  // namespace hst::view
