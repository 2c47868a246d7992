#include "io/write/publish/staged_file.hpp"

#include "io/base/paths.hpp"
#include "io/write/publish/target.hpp"

namespace hst {

StagedFile::StagedFile(OutputRequest request, Observer observer)
    : request_(std::move(request)),
      observer_(std::move(observer)),
      inputs_(request_.inputs),
      work_(paths::resolved(request_.name), request_.name, nexus_format) {
  check_target(request_, nexus_format, work_);
  work_.check_free();
  check_may_replace();
}

StagedFile::~StagedFile() {
  try {
    if (owns_work_ && !work_.is_publishing()) work_.remove();
  } catch (const std::exception&) {
    // The result, or the error that ended the run, matters more.
  }
}

std::string StagedFile::begin(Index bytes) {
  work_.lock(observer_);
  // Another run may have come and gone since the first check, and what it left is not ours to remove.
  owns_work_ = request_.overwrite || !has_interrupted_run();
  check_may_replace();
  if (work_.is_publishing()) work_.finish_publishing();
  work_.clear();
  check_space(name(), work_.path(), bytes, paths::exists(name()));
  paths::make_folder(paths::folder_of(work_.volume_path()));
  return work_.volume_path();
}

void StagedFile::publish() const {
  paths::sync_files({work_.volume_path()});
  inputs_.check(name());
  check_may_replace();
  work_.publish();
}

bool StagedFile::has_interrupted_run() const { return paths::exists(work_.state_path()) || work_.is_publishing(); }

void StagedFile::check_may_replace() const {
  if (request_.overwrite) return;
  if (paths::exists(name()))
    throw UsageError(concat(name(), " exists; add --overwrite to replace it, or choose another output"));
  if (has_interrupted_run())
    throw UsageError(concat(
        work_.path(), " holds an interrupted reconstruction; add --overwrite to discard it, or choose another output"));
}

}  // namespace hst
