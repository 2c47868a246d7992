#include "tools/common/scan_list.hpp"

#include <algorithm>
#include <map>

#include "engine/settings/parse.hpp"
#include "io/base/paths.hpp"
#include "io/jobs/file_job.hpp"

namespace hst {
namespace {

struct FileOption {
  std::string_view flag, extension;
  std::string Settings::*name;
};
constexpr FileOption file_options[] = {{"--output", ".h5", &Settings::output},
                                       {"--preview", ".png", &Settings::preview},
                                       {"--report", ".json", &Settings::report}};

// In one pass, so that braces in a scan's own name stay as they are.
std::string filled_in(std::string_view pattern, const std::string& scan) {
  constexpr std::string_view scan_key = "{scan}", folder_key = "{folder}";
  std::string name;
  while (!pattern.empty()) {
    std::size_t used = 1;
    if (pattern.starts_with(scan_key)) {
      name += short_name_of_scan(scan);
      used = scan_key.size();
    } else if (pattern.starts_with(folder_key)) {
      name += paths::name_of(paths::resolved(paths::folder_of(file_of_scan(scan))));
      used = folder_key.size();
    } else {
      name += pattern.front();
    }
    pattern.remove_prefix(used);
  }
  return name;
}

// A name that cannot be reached fails only its own scan, later.
std::string identity_of(const std::string& path) {
  try {
    return paths::resolved(path);
  } catch (const Error&) {
    return path;
  }
}

void check_apart(const std::vector<ScanCall>& calls, const std::vector<ScanCall>& patterns) {
  std::map<std::string, std::string> read, written;  // Each file, with its scan.
  for (const ScanCall& call : calls) read.emplace(identity_of(file_of_scan(call.scan)), call.scan);
  for (std::size_t number = 0; number < calls.size(); ++number)
    for (const FileOption& option : file_options) {
      const ScanCall& call = calls[number];
      const std::string &name = call.settings.*option.name, &pattern = patterns[number].settings.*option.name;
      if (name.empty()) continue;
      if (const auto input = read.find(identity_of(name)); input != read.end())
        throw UsageError(concat(option.flag, ' ', name, ", for ", call.scan, ", is also one of the scans; leave ",
                                input->second, " out, or write to another folder"));
      const auto [earlier, is_new] = written.emplace(identity_of(name), call.scan);
      if (is_new) continue;
      const std::string folder = pattern.ends_with('/') ? pattern : "";
      const std::string advice =
          earlier->second == call.scan ? "name each scan once, and give each of its files its own name"
          : pattern.find("{scan}") == std::string::npos
              ? concat("put {scan} in the name, as in ", option.flag, " '", folder, "{scan}_rec", option.extension, "'")
              : concat("tell them apart, as in ", option.flag, " '{folder}_{scan}_rec", option.extension, "'");
      throw UsageError(concat(earlier->second, " and ", call.scan, " would both write ", name, "; ", advice));
    }
}

}  // namespace

std::string short_name_of_scan(const std::string& scan) {
  const std::string file = file_of_scan(scan);
  std::string name = stem_of_scan(scan);
  for (const std::string_view group : split(std::string_view(scan).substr(std::min(file.size() + 2, scan.size())), '/'))
    if (!group.empty()) name += concat('_', group);
  return name;
}

std::vector<ScanCall> name_files(std::vector<ScanCall> patterns) {
  std::vector<ScanCall> calls;
  for (ScanCall& pattern : patterns) {
    if (patterns.size() > 1 && pattern.settings.output.empty()) pattern.settings.output = "{scan}_rec.h5";
    ScanCall& call = calls.emplace_back(pattern);
    for (const FileOption& option : file_options)
      call.settings.*option.name = filled_in(pattern.settings.*option.name, call.scan);
  }
  if (calls.size() > 1) check_apart(calls, patterns);
  return calls;
}

void make_folders_for(const Settings& settings) {
  for (const FileOption& option : file_options) {
    const std::string& name = settings.*option.name;
    // An output that is a folder gets its name only when it is whole.
    if (!name.empty() && identity_of(paths::folder_of(name)) != identity_of(settings.output))
      paths::make_folders(paths::folder_of(name));
  }
}

Settings without_new_folders(Settings settings) {
  for (const FileOption& option : file_options) {
    std::string& name = settings.*option.name;
    std::string folder = paths::folder_of(name);
    if (name.empty() || paths::exists(folder)) continue;
    while (!paths::exists(folder) && folder != paths::folder_of(folder)) folder = paths::folder_of(folder);
    name = concat(folder, "/(new folder) ", paths::name_of(name), name.ends_with('/') ? "/" : "");
  }
  return settings;
}

void for_each_scan(const std::vector<ScanCall>& calls, const Observer& observer,
                   const std::function<void(const ScanCall&, const Observer&)>& work) {
  if (calls.size() == 1) return work(calls.front(), observer);
  Index number = 0, failed = 0;
  std::string failures;
  for (const ScanCall& call : calls) {
    observer.throw_if_stopped();
    observer.note(concat("scan ", ++number, " of ", calls.size(), ": ", call.scan));
    const auto named = [&](const std::string& text) {
      return text.starts_with(call.scan + ':') ? text : concat(call.scan, ": ", text);
    };
    const auto fail = [&](const std::string& why) {
      observer.warn(named(why) + " (this scan has failed)");
      failures += concat("\n  ", named(why));
      ++failed;
    };
    Observer own = observer;
    own.on_message = [&](Severity severity, const std::string& text) {
      severity == Severity::warning ? observer.warn(named(text)) : observer.note(text);
    };
    try {
      work(call, own);
    } catch (const Cancelled&) {
      throw;
    } catch (const std::bad_alloc&) {
      fail("out of host memory; close other programs, or lower --memory");
    } catch (const std::exception& error) {
      fail(error.what());
    }
  }
  if (failed > 0) throw Error(concat(failed, " of ", calls.size(), " scans failed:", failures));
  observer.note(concat("all ", calls.size(), " scans are done"));
}

}  // namespace hst
