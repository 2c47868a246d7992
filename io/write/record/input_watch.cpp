#include "io/write/record/input_watch.hpp"

#include <tuple>

#include "hst/error.hpp"

namespace hst {
namespace {

bool was_written(const paths::Status& then, const paths::Status& now) {
  const auto content = [](const paths::Status& file) { return std::tuple(file.bytes, file.modified_ns, file.inode); };
  const auto access = [](const paths::Status& file) {
    return std::tuple(file.links, file.permissions, file.owner, file.group);
  };
  // A copy may bring the old time with it. It still shows as a change of status that nothing else explains.
  return content(then) != content(now) || (then.changed_ns != now.changed_ns && access(then) == access(now));
}

}  // namespace

InputWatch::InputWatch(const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs)
    if (const auto status = paths::status_of(input); status && status->kind == paths::Status::Kind::file)
      files_.emplace_back(input, *status);
}

std::optional<std::string> InputWatch::changed() const {
  for (const auto& [path, then] : files_)
    if (const auto now = paths::status_of(path); now && was_written(then, *now)) return path;
  return std::nullopt;
}

void InputWatch::check(const std::string& output) const {
  if (const auto path = changed())
    throw Error(concat(*path, " has changed during the run, so ", output,
                       " would mix old and new data; run again when nothing writes to it"));
}

}  // namespace hst
