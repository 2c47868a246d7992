#include "io/write/whole_file.hpp"

#include "io/paths.hpp"
#include "io/write/target.hpp"
#include "io/write/work_folder.hpp"

namespace hst {

void write_whole_file(const OutputRequest& request, Index bytes,
                      const std::function<void(const std::string& path)>& write, const Observer& observer) {
  WorkFolder work(paths::resolved(request.name), request.name, nexus_format);
  const auto check_may_replace = [&] {
    if (!request.overwrite && (paths::exists(request.name) || paths::exists(work.state_path()) || work.is_publishing()))
      throw UsageError(concat(paths::exists(request.name) ? request.name : work.path(),
                              " exists; add --overwrite to replace it, or choose another output"));
  };
  check_target(request, nexus_format, work.path());
  check_may_replace();
  work.lock(observer);
  try {
    work.clear();
    check_space(request.name, work.path(), bytes, paths::exists(request.name));
    paths::make_folder(paths::folder_of(work.volume_path()));
    write(work.volume_path());
    paths::sync_files({work.volume_path()});
    check_may_replace();
    work.publish();
  } catch (...) {
    work.remove();
    throw;
  }
  work.remove();
}

}  // namespace hst
