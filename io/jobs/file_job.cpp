#include "io/jobs/file_job.hpp"

#include "engine/settings/table.hpp"
#include "hst/reconstruct.hpp"
#include "io/base/json_text.hpp"
#include "io/base/paths.hpp"
#include "io/jobs/option_files.hpp"
#include "io/jobs/resume.hpp"
#include "io/picture/preview.hpp"
#include "io/read/input/names.hpp"
#include "io/read/input/pattern.hpp"
#include "io/read/layouts/stage_heights.hpp"
#include "io/write/publish/side_file.hpp"

namespace hst {
namespace {

struct OpenScans {
  OpenScans(const std::vector<std::string>& names, const Settings& settings, const Observer& observer) {
    if (settings.stitch && names.size() < 2)
      throw UsageError(concat("--stitch needs two scans or more", names.empty() ? "" : ", but only ", list_text(names),
                              names.empty() ? "" : " is named"));
    for (const std::string& name : names) {
      sources.push_back(open_scan(name, settings, observer));
      if (settings.stitch) stack.push_back({sources.back().get(), read_stage_heights(name, settings)});
    }
  }

  std::vector<std::unique_ptr<FileScan>> sources;
  std::vector<StackedScan> stack;
};

OutputRequest checked_request(const std::vector<std::string>& names, const OpenScans& scans, const Settings& settings) {
  OutputRequest request = request_for_scan(output_name(names[0], settings), names[0], *scans.sources[0]);
  const auto append = [](auto& list, const auto& more) { list.insert(list.end(), more.begin(), more.end()); };
  for (std::size_t k = 1; k < names.size(); ++k) {
    const OutputRequest more = request_for_scan(request.name, names[k], *scans.sources[k]);
    request.scan += " + " + more.scan;
    append(request.inputs, more.inputs);
    append(request.angles_deg, more.angles_deg);
    append(request.bad_pixels, more.bad_pixels);
  }
  request.overwrite = settings.overwrite;
  request.resume = settings.resume;
  request.parts = settings.parts;
  request.asked = settings;
  if (!settings.preview.empty()) check_side_file("--preview", settings.preview, ".png", request);
  if (!settings.report.empty()) check_side_file("--report", settings.report, ".json", request);
  return request;
}

}  // namespace

std::string file_of_scan(const std::string& scan) {
  return paths::exists(scan) ? scan : scan.substr(0, scan.find("::"));
}

std::string stem_of_scan(const std::string& scan) {
  if (names_a_pattern(scan)) return FilePattern(scan).stem();
  const std::string file = file_of_scan(scan);
  return paths::is_folder(file) ? paths::name_of(paths::resolved(file)) : paths::stem_of(file);
}

std::string output_name(const std::string& scan, const Settings& settings) {
  return settings.output.empty() ? stem_of_scan(scan) + "_rec.h5" : settings.output;
}

OutputRequest request_for_scan(const std::string& output, const std::string& name, const FileScan& scan) {
  return {.name = output,
          .inputs = scan.files(),
          .scan = name,
          .angles_deg = scan.info().angles_deg,
          .bad_pixels = scan.info().bad_pixels};
}

Report run_file_job(const std::vector<std::string>& scans, const Settings& given, const Observer& observer,
                    Index writers, const std::function<Report(const FileJob&)>& compute) {
  const Settings settings = with_option_files_read(given);
  validate(settings);
  // The report is to hold the warnings of reading and writing too.
  std::vector<std::string> warnings;
  const Observer listener = collecting_warnings(observer, warnings);

  const OpenScans open(scans, settings, listener);
  const FileScan& source = *open.sources.front();
  OutputRequest request = checked_request(scans, open, settings);
  request.writers = writers;
  const std::unique_ptr<Output> output = open_output(request, listener);
  PreviewSink previewed(*output);
  Sink& sink = settings.preview.empty() ? *output : static_cast<Sink&>(previewed);
  Report report = compute(
      {source, settings_to_run(source, request, *output, listener), request, *output, sink, listener, open.stack});

  try {
    for (const std::string& name : {settings.report, settings.preview})
      if (!name.empty()) set_foreign_file_aside(name, listener);
    report.warnings = warnings;
    if (!settings.report.empty()) paths::replace_file(settings.report, report_text(report, request.scan, request.name));
    std::string title;
    for (const std::string& scan : scans)
      title += concat(title.empty() ? "" : " + ", paths::name_of(file_of_scan(scan)));
    if (!settings.preview.empty()) previewed.draw(title, report, observer).write_png(settings.preview);
  } catch (const Cancelled&) {
    observer.note(request.name + " is whole");
    throw;
  } catch (const Error& error) {
    throw Error(concat(error.what(), "; the volume ", request.name, " is whole"));
  }
  return report;
}

std::string describe_file_plan(const std::vector<std::string>& scans, const Settings& given, const Observer& observer,
                               Index writers) {
  const Settings settings = with_option_files_read(given);
  validate(settings);
  const OpenScans open(scans, settings, observer);
  OutputRequest request = checked_request(scans, open, settings);
  request.overwrite = true;
  request.writers = writers;
  open_output(request, observer);
  std::string plan = settings.stitch ? describe_stitching(open.stack, settings, observer)
                                     : describe_plan(*open.sources.front(), settings, observer);
  if (!plan.ends_with('\n')) plan += '\n';
  if (writers > 1)
    plan += concat("ranks:     ", writers, " share the slices; the lines above are for one process alone\n");
  const bool is_in_the_way = paths::exists(request.name) && !settings.overwrite && !settings.resume;
  return concat(plan, "output: ", request.name, is_in_the_way ? " (it exists, so a run needs --overwrite)" : "", '\n');
}

}  // namespace hst
