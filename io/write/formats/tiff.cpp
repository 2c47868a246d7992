// A multi-page TIFF for each volume, or a folder with a TIFF for each slice.
#include <fmt/core.h>

#include <algorithm>

#include "io/base/paths.hpp"
#include "io/write/formats/format.hpp"
#include "io/write/formats/tiff_layout.hpp"
#include "io/write/record/record.hpp"

namespace hst {
namespace {

Index samples_offset_in(const std::string& path) {
  const TiffContents contents = read_tiff_contents(path);
  if (contents.record.empty()) throw Error(concat(path, paths::exists(path) ? " is damaged" : " has been removed"));
  return contents.samples_offset;
}

// All numbers up to `last` have the same width, so that names sort in order.
std::string padded_number(Index number, Index last, std::size_t least_digits) {
  return fmt::format("{:0{}}", number, std::max(to_text(last).size(), least_digits));
}

std::string volume_number(const VolumeInfo& series, Index volume) {
  return padded_number(volume, series.volumes() - 1, 4);
}

// Of the files of one output.
class TiffHeaders {
 public:
  TiffHeaders(const StoreRequest& request, Index pages, bool is_stack)
      : first_(tiff_header(request.volume, pages, is_stack, request.record)),
        others_(tiff_header(request.volume, pages, is_stack, brief_record(request.record))) {}

  const std::string& of(Index file) const { return file == 0 ? first_ : others_; }

 private:
  std::string first_, others_;
};

class TiffStore : public Store {
 public:
  explicit TiffStore(StoreRequest request) : request_(std::move(request)), volume_(request_.volume) {}

  Index bytes() const override {
    return volume_.shape.planes * (volume_.slice_bytes() + 300) + std::ssize(request_.record) + 16 * kib;
  }

  void create() override {
    const std::string header = tiff_header(volume_, volume_.shape.planes, !request_.single_image, request_.record);
    offset_ = std::ssize(header);
    file_.emplace(request_.path, File::Mode::create);
    file_->resize(offset_of(volume_.shape.planes, 0));
    file_->write_at(0, paths::bytes_of_text(header));
  }

  void open(File::Mode mode) override {
    offset_ = samples_offset_in(request_.path);
    file_.emplace(request_.path, mode);
  }

  void write(Index slice, Range rows, std::span<const std::byte> samples) const override {
    file_->write_at(offset_of(slice, rows.begin), samples);
  }

  void read(Index slice, Range rows, std::span<std::byte> samples) const override {
    file_->read_at(offset_of(slice, rows.begin), samples);
  }

  std::vector<StoredFile> files_of(Range /*slices*/) const override {
    return {{request_.path, offset_of(volume_.shape.planes, 0)}};
  }

  std::vector<Range> blocks() const override { return {{0, volume_.shape.planes}}; }

 private:
  Index offset_of(Index slice, Index row) const {
    return offset_ + slice * volume_.slice_bytes() + row * volume_.row_bytes();
  }

  StoreRequest request_;
  const VolumeInfo& volume_;
  std::optional<File> file_;
  Index offset_ = 0;
};

class NumberedTiffStore : public Store {
 public:
  explicit NumberedTiffStore(StoreRequest request)
      : request_(std::move(request)),
        volume_(request_.volume),
        depth_(volume_.slices_a_volume()),
        headers_(request_, depth_, true) {}

  Index bytes() const override {
    return std::ssize(headers_.of(0)) +
           volume_.volumes() * round_up(std::ssize(headers_.of(1)) + volume_bytes(), 4 * kib);
  }

  void create() override {
    paths::make_folder(request_.path);
    open(File::Mode::update);
    for (Index volume = 0; volume < volume_.volumes(); ++volume) {
      File file(path_of(volume), File::Mode::create);
      file.resize(std::ssize(headers_.of(volume)) + volume_bytes());
      file.write_at(0, paths::bytes_of_text(headers_.of(volume)));
      file.close();
    }
  }

  void open(File::Mode /*mode*/) override { is_staged_ = paths::is_folder(request_.path); }

  // A series may have more volumes than a process may keep open.
  void write(Index slice, Range rows, std::span<const std::byte> samples) const override {
    File file(path_of(slice / depth_), File::Mode::update);
    file.write_at(offset_in(file, slice, rows.begin), samples);
    file.close();
  }

  void read(Index slice, Range rows, std::span<std::byte> samples) const override {
    const File file(path_of(slice / depth_), File::Mode::read);
    file.read_at(offset_in(file, slice, rows.begin), samples);
  }

  std::vector<StoredFile> files_of(Range slices) const override {
    std::vector<StoredFile> files;
    for (Index volume = slices.begin / depth_; volume * depth_ < slices.end; ++volume)
      files.push_back({path_of(volume), samples_offset_in(path_of(volume)) + volume_bytes()});
    return files;
  }

  std::vector<Range> blocks() const override { return blocks_of(volume_, depth_); }

 private:
  Index volume_bytes() const { return depth_ * volume_.slice_bytes(); }

  // An earlier run's header may be of another size, but the samples always end the file.
  Index offset_in(const File& file, Index slice, Index row) const {
    return file.size() - volume_bytes() + slice % depth_ * volume_.slice_bytes() + row * volume_.row_bytes();
  }

  std::string path_of(Index volume) const {
    const std::string number = volume_number(volume_, volume);
    return is_staged_ ? concat(request_.path, '/', number) : numbered_file(request_.path, number);
  }

  StoreRequest request_;
  const VolumeInfo& volume_;
  Index depth_;
  TiffHeaders headers_;
  bool is_staged_ = false;
};

class TiffFolderStore : public Store {
 public:
  explicit TiffFolderStore(StoreRequest request)
      : request_(std::move(request)), volume_(request_.volume), headers_(request_, 1, false) {}

  Index bytes() const override {
    return std::ssize(headers_.of(0)) + volume_.volumes() * 4 * kib +
           volume_.shape.planes * round_up(std::ssize(headers_.of(1)) + volume_.slice_bytes(), 4 * kib);
  }

  void create() override {
    paths::make_folder(request_.path);
    for (Index volume = 0; volume < volume_.volumes(); ++volume) paths::make_folder(folder_of(volume));
  }

  void open(File::Mode mode) override {
    if (mode != File::Mode::read) create();
  }

  void write(Index slice, Range rows, std::span<const std::byte> samples) const override {
    const std::string& header = headers_.of(slice);
    File file(path_of(slice), rows.begin == 0 ? File::Mode::create : File::Mode::update);
    if (rows.begin == 0) file.write_at(0, paths::bytes_of_text(header));
    file.write_at(std::ssize(header) + rows.begin * volume_.row_bytes(), samples);
    file.close();
  }

  // An earlier run's header may be of another size, but the samples always end the file.
  void read(Index slice, Range rows, std::span<std::byte> samples) const override {
    const File file(path_of(slice), File::Mode::read);
    file.read_at(file.size() - volume_.slice_bytes() + rows.begin * volume_.row_bytes(), samples);
  }

  std::vector<StoredFile> files_of(Range slices) const override {
    std::vector<StoredFile> files;
    for (Index slice = slices.begin; slice < slices.end; ++slice)
      files.push_back({path_of(slice), samples_offset_in(path_of(slice)) + volume_.slice_bytes()});
    return files;
  }

  std::vector<Range> blocks() const override { return blocks_of(volume_, 1); }

 private:
  std::string folder_of(Index volume) const {
    return volume_.series ? concat(request_.path, "/volume_", volume_number(volume_, volume)) : request_.path;
  }

  std::string path_of(Index slice) const {
    const Index depth = volume_.slices_a_volume();
    const Steps& numbers = volume_.slice_numbers;
    return concat(folder_of(slice / depth), volume_.scan ? "/projection_" : "/slice_",
                  padded_number(numbers[slice % depth], numbers[depth - 1], 5), ".tif");
  }

  StoreRequest request_;
  const VolumeInfo& volume_;
  TiffHeaders headers_;
};

bool has_number_between(std::string_view name, std::string_view start, std::string_view end) {
  return name.size() > start.size() + end.size() && name.starts_with(start) && name.ends_with(end) &&
         name.substr(start.size(), name.size() - start.size() - end.size()).find_first_not_of("0123456789") ==
             std::string_view::npos;
}

bool is_slice_name(std::string_view name) {
  return has_number_between(name, "slice_", ".tif") || has_number_between(name, "projection_", ".tif");
}

// What a link leads to is not the output's.
bool is_volume_folder(const std::string& path) {
  return has_number_between(paths::name_of(path), "volume_", "") && paths::is_folder(path) &&
         paths::folder_of(paths::resolved(path)) == paths::resolved(paths::folder_of(path));
}

std::string file_record(const std::string& path) { return read_tiff_contents(path).record; }

std::string folder_record(const std::string& folder) {
  for (const std::string& name : paths::names_in(folder)) {
    const std::string path = concat(folder, '/', name);
    if (is_slice_name(name)) return file_record(path);
    if (std::string record = is_volume_folder(path) ? folder_record(path) : ""; !record.empty()) return record;
  }
  return "";
}

std::vector<std::string> own_slices(const std::string& folder, bool are_of_series) {
  std::vector<std::string> own;
  for (const std::string& name : paths::names_in(folder)) {
    if (!is_slice_name(name)) continue;
    own.push_back(concat(folder, '/', name));
    const std::string record = file_record(own.back());
    // Users also write single volumes into folders of such names, and those are other outputs.
    if (are_of_series && own.size() == 1 && !is_of_series(record)) return {};
    if (record.empty())
      throw UsageError(concat("hst did not write ", own.back(),
                              ", so it will not replace it or add slices beside it; "
                              "move it away, or choose another output"));
  }
  return own;
}

std::vector<std::string> own_slices_and_volumes(const std::string& folder) {
  std::vector<std::string> own = own_slices(folder, false);
  for (const std::string& name : paths::names_in(folder)) {
    const std::string path = concat(folder, '/', name);
    const std::vector<std::string> slices =
        is_volume_folder(path) ? own_slices(path, true) : std::vector<std::string>();
    if (!slices.empty() && slices.size() == paths::names_in(path).size())
      own.push_back(path);
    else
      own.insert(own.end(), slices.begin(), slices.end());
  }
  return own;
}

// Single volumes often have such names too.
std::vector<std::string> own_numbered_files(const std::string& path) {
  const std::string stem = paths::stem_of(path), extension = paths::name_of(path).substr(stem.size());
  std::vector<std::string> own;
  for (const std::string& name : paths::names_in(paths::folder_of(path))) {
    if (!has_number_between(name, stem + '_', extension)) continue;
    std::string file = concat(paths::folder_of(path), '/', name);
    if (is_of_series(file_record(file))) own.push_back(std::move(file));
  }
  return own;
}

std::string numbered_record(const std::string& path) {
  if (const std::vector<std::string> staged = paths::names_in(path); !staged.empty())
    return file_record(concat(path, '/', staged.front()));
  const std::vector<std::string> files = own_numbered_files(path);
  return files.empty() ? "" : file_record(files.front());
}

}  // namespace

const OutputFormat tiff_format{OutputFormat::Form::file, make_store<TiffStore>, file_record,
                               [](const std::string&) { return std::vector<std::string>(); }};
const OutputFormat numbered_tiff_format{OutputFormat::Form::numbered_files, make_store<NumberedTiffStore>,
                                        numbered_record, own_numbered_files};
const OutputFormat tiff_series_format{OutputFormat::Form::folder, make_store<TiffFolderStore>, folder_record,
                                      own_slices_and_volumes};

std::string numbered_file(const std::string& path, std::string_view number) {
  const std::string stem = paths::stem_of(path);
  return concat(paths::folder_of(path), '/', stem, '_', number, paths::name_of(path).substr(stem.size()));
}

}  // namespace hst
