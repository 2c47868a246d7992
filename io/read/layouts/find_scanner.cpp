#include "io/read/layouts/find_scanner.hpp"

#include <algorithm>
#include <set>

#include "io/base/paths.hpp"
#include "io/read/layouts/scanner.hpp"

namespace hst {
namespace {

const ScannerLayout* scanner_layout_of(const std::string& file) {
  for (const ScannerLayout* layout : {&nikon_layout, &skyscan_layout, &phoenix_layout}) {
    if (paths::extension_of(file) != layout->ending) continue;
    const std::optional<paths::Status> status = paths::status_of(file);
    if (status && status->kind == paths::Status::Kind::file && (layout->matches == nullptr || layout->matches(file)))
      return layout;
  }
  return nullptr;
}

struct ScannerFile {
  std::string path;
  const ScannerLayout* layout;

  ScannerFacts facts(const Settings& settings = {}) const { return layout->read(IniFile(path), settings); }
};

// The shortest names come first, since a reconstruction's copy adds to the name of the scan's own file.
std::vector<ScannerFile> scanner_files_in(const std::string& folder) {
  std::vector<ScannerFile> files;
  for (const std::string& name : file_names_in(folder))
    if (const ScannerLayout* const layout = scanner_layout_of(path_in(folder, name)))
      files.push_back({path_in(folder, name), layout});
  std::ranges::stable_sort(files, {}, [](const ScannerFile& file) { return file.path.size(); });
  return files;
}

// One file for each series of frames. Those that find their frames by name go before those that guess.
std::vector<ScannerFile> distinct_scans(const std::vector<ScannerFile>& files) {
  std::vector<ScannerFile> named, guessed;
  std::set<std::string> first_frames;
  for (const ScannerFile& file : files) {
    const PrefixedFrames frames = find_scanner_frames(file.facts());
    if (frames.is_renamed)
      guessed.push_back(file);
    else if (!frames.files.empty() && first_frames.insert(frames.files.begin()->second).second)
      named.push_back(file);
  }
  return !named.empty() ? named : !guessed.empty() ? guessed : std::vector{files[0]};
}

FoundScan refuse_several_scans(const std::string& folder, const std::vector<ScannerFile>& files) {
  std::vector<std::string> names;
  names.reserve(files.size());
  for (const ScannerFile& file : files) names.push_back(file.path);
  FoundScan scan{.layout = std::string(files[0].layout->name)};
  scan.projections.problem = scan.flats.problem = scan.darks.problem =
      concat(folder, " holds ", files.size(), " scans (", list_text(names), "); name the file of one");
  return scan;
}

// It lies beside the frames, or in the folder above if it names theirs.
std::optional<std::string> scanner_file_of(const std::string& frame) {
  const std::string folder = paths::folder_of(frame);
  if (const std::vector<ScannerFile> beside = scanner_files_in(folder); !beside.empty()) return beside[0].path;
  for (const ScannerFile& file : scanner_files_in(paths::folder_of(paths::resolved(folder))))
    if (const PrefixedFrames frames = find_scanner_frames(file.facts());
        !frames.files.empty() && paths::same_file(paths::folder_of(frames.files.begin()->second), folder))
      return file.path;
  return std::nullopt;
}

}  // namespace

bool is_scanner_file(const std::string& name) { return scanner_layout_of(name) != nullptr; }

std::optional<FoundScan> find_scanner_scan(const std::string& name, const Settings& settings) {
  std::vector<ScannerFile> files;
  if (const ScannerLayout* const layout = scanner_layout_of(name)) files = {{name, layout}};
  if (paths::is_folder(name)) files = scanner_files_in(name);
  if (files.empty()) return std::nullopt;
  if (files.size() > 1) files = distinct_scans(files);
  if (files.size() > 1) return refuse_several_scans(name, files);
  FoundScan scan = scan_of_scanner(files[0].facts(settings), settings);
  scan.layout = files[0].layout->name;
  return scan;
}

void warn_of_scanner_file(FoundScan& scan) {
  const StackPtr& stack = scan.projections.value.stack;
  if (!stack || stack->info().files.empty()) return;
  try {
    if (const std::optional<std::string> file = scanner_file_of(stack->info().files[0]))
      scan.warnings.push_back(concat(*file, " describes a cone beam, but these frames are taken as a parallel one; ",
                                     "name that file as the scan, or give --source-distance"));
  } catch (const Error&) {
    return;  // The folder above is not the user's input, and may be closed to them.
  }
}

}  // namespace hst
