#include "io/write/publish/target.hpp"

#include <algorithm>

#include "io/base/paths.hpp"

namespace hst {
namespace {

bool is_tiff(const std::string& name) {
  const std::string extension = paths::extension_of(name);
  return extension == ".tif" || extension == ".tiff";
}

[[noreturn]] void refuse_as_input(const std::string& option, const std::string& name, const std::string& input) {
  throw UsageError(
      concat(option, ' ', name, " would overwrite or mix with the input ", input, "; choose another name"));
}

void check_can_write(const std::string& option, const std::string& name, bool is_folder,
                     const std::vector<std::string>& inputs) {
  using Kind = paths::Status::Kind;
  const std::string path = paths::resolved(name), what = concat(option, ' ', name, ": ");
  if (const auto status = paths::status_of(path)) {
    for (const std::string& input : inputs)
      if (paths::same_file(path, input)) refuse_as_input(option, name, input);
    if (status->kind != (is_folder ? Kind::folder : Kind::file))
      throw UsageError(
          concat(what, "it exists, and is not a ", is_folder ? "folder" : "file", "; choose another name"));
  }
  const std::string folder = paths::is_folder(path) ? path : paths::folder_of(path);
  if (!paths::is_folder(folder))
    throw UsageError(concat(what, "there is no folder ", folder, "; create it, or choose another name"));
  if (!paths::can_create_in(folder))
    throw UsageError(concat(what, "you may not write in the folder ", folder, "; choose another"));
}

std::string stamp_of_entry(const std::string& path, const std::string& work_folder) {
  const auto status = paths::status_of(path);
  if (!status) return "";
  if (status->kind != paths::Status::Kind::folder) return concat(status->bytes, ' ', status->modified_ns);
  std::vector<std::string> names = paths::names_in(path);
  if (paths::folder_of(work_folder) == path) std::erase(names, paths::name_of(work_folder));
  return names.empty() ? "" : concat(names.size(), ' ', stamp_of_entry(concat(path, '/', names.back()), ""));
}

}  // namespace

bool is_hdf5_name(const std::string& name) {
  const std::string extension = paths::extension_of(name);
  return !name.ends_with('/') &&
         (extension == ".h5" || extension == ".hdf5" || extension == ".nx" || extension == ".nxs");
}

const OutputFormat& format_for(const std::string& name, bool is_series) {
  const std::string extension = paths::extension_of(name);
  if (extension == ".zarr") return zarr_format;
  if (name.ends_with('/')) return tiff_series_format;
  if (is_tiff(name)) return is_series ? numbered_tiff_format : tiff_format;
  if (is_hdf5_name(name)) return nexus_format;
  throw UsageError(concat("--output '", name,
                          "' names no format; end it in .h5, .hdf5, .nx or .nxs for NeXus, .tif or "
                          ".tiff for one TIFF, / for a folder of TIFFs, or .zarr for OME-Zarr"));
}

void check_target(const OutputRequest& request, const OutputFormat& format, const WorkFolder& work) {
  if (request.parts > 1 && &format != &nexus_format)
    throw UsageError(concat("--parts is for HDF5 volumes, and ", request.name, " is none; leave it out"));
  if (request.asked && request.asked->zarr_version != ZarrVersion::v0_4 && &format != &zarr_format)
    throw UsageError(concat("--zarr-version is for OME-Zarr volumes, and ", request.name, " is none; leave it out"));
  if (request.writers > 1 && &format == &tiff_format)
    throw UsageError(concat("--output ", request.name, " is one file, which ", request.writers,
                            " ranks cannot safely write together; use .h5, .zarr or a folder ending in /"));
  if (request.parts && *request.parts < request.writers && &format == &nexus_format)
    throw UsageError(concat("--parts ", *request.parts, " is too few: each of the ", request.writers,
                            " ranks needs a file of its own; raise it, or leave it out"));
  check_can_write("--output", request.name, format.is_folder(), request.inputs);

  const std::string path = paths::resolved(request.name);
  if (format.form != OutputFormat::Form::numbered_files && !paths::exists(path) && !paths::exists(work.path())) return;
  // Between two renames, an output lacks what shows it to be hst's.
  std::vector<std::string> doomed = work.is_publishing() ? std::vector<std::string>() : format.own_files(path);
  doomed.push_back(work.path());
  for (const std::string& input : request.inputs) {
    const std::string file = paths::resolved(input);
    const auto holds_it = [&](const std::string& other) { return paths::is_within(file, other); };
    if (std::any_of(doomed.begin(), doomed.end(), holds_it) || (is_tiff(file) && paths::folder_of(file) == path))
      refuse_as_input("--output", request.name, input);
  }
}

void check_side_file(const std::string& option, const std::string& name, const std::string& extension,
                     const OutputRequest& request) {
  const std::string path = paths::resolved(name), output = paths::resolved(request.name);
  for (const std::string& input : request.inputs)
    if (paths::same_file(path, input)) refuse_as_input(option, name, input);
  if (path == output || paths::same_file(path, output))
    throw UsageError(concat(option, ' ', name, " would overwrite the output; choose another name"));
  // The extension keeps a slip of the hand from replacing some other scan or volume.
  if (name.ends_with('/') || paths::extension_of(name) != extension || paths::extension_of(path) != extension)
    throw UsageError(concat(option, ' ', name, ": the file's name must end in ", extension));
  const bool folder_will_come =
      paths::folder_of(path) == output && !paths::exists(output) && format_for(request.name, false).is_folder();
  if (!folder_will_come) check_can_write(option, name, false, {});
}

void check_space(const std::string& name, const std::string& folder, Index bytes, bool replaces_a_result) {
  const auto free = paths::free_bytes(folder);
  if (!free || *free >= bytes) return;
  throw Error(concat("cannot write ", name, ": No space left on device: it needs ", size_text(bytes), ", and ",
                     size_text(*free), " are free", replaces_a_result ? " beside the old result" : "",
                     "; make room, or write to another disk"));
}

std::string stamp_of_output(const std::string& path, const OutputFormat& format, const std::string& work_folder) {
  if (format.form != OutputFormat::Form::numbered_files) return stamp_of_entry(path, work_folder);
  const std::vector<std::string> files = format.own_files(path);
  return files.empty() ? "" : concat(files.size(), ' ', stamp_of_entry(files.front(), ""));
}

}  // namespace hst
