// One multi-page TIFF, or a folder with a TIFF for each slice.
#include <fmt/core.h>

#include "io/base/paths.hpp"
#include "io/write/formats/format.hpp"
#include "io/write/formats/tiff_layout.hpp"

namespace hst {
namespace {

Index samples_offset_in(const std::string& path) {
  const TiffContents contents = read_tiff_contents(path);
  if (contents.record.empty()) throw Error(concat(path, paths::exists(path) ? " is damaged" : " has been removed"));
  return contents.samples_offset;
}

class TiffStore : public Store {
 public:
  explicit TiffStore(StoreRequest request) : request_(std::move(request)), volume_(request_.volume) {}

  Index bytes() const override { return volume_.shape.planes * (volume_.slice_bytes() + 300) + 16 * kib; }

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

class SeriesStore : public Store {
 public:
  explicit SeriesStore(StoreRequest request)
      : request_(std::move(request)),
        volume_(request_.volume),
        header_(tiff_header(volume_, 1, false, request_.record)) {}

  Index bytes() const override {
    return volume_.shape.planes * round_up(std::ssize(header_) + volume_.slice_bytes(), 4 * kib);
  }

  void create() override { paths::make_folder(request_.path); }
  void open(File::Mode /*mode*/) override {}

  void write(Index slice, Range rows, std::span<const std::byte> samples) const override {
    File file(path_of(slice), rows.begin == 0 ? File::Mode::create : File::Mode::update);
    if (rows.begin == 0) file.write_at(0, paths::bytes_of_text(header_));
    file.write_at(std::ssize(header_) + rows.begin * volume_.row_bytes(), samples);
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
  // All numbers have the same width, so that the names sort in order.
  std::string path_of(Index slice) const {
    const std::size_t digits = to_text(volume_.slice_numbers[volume_.shape.planes - 1]).size();
    return fmt::format("{}/slice_{:0{}}.tif", request_.path, volume_.slice_numbers[slice],
                       std::max<std::size_t>(digits, 5));
  }

  StoreRequest request_;
  const VolumeInfo& volume_;
  std::string header_;
};

bool is_slice_name(std::string_view name) {
  constexpr std::string_view start = "slice_";
  const std::size_t end = name.find_first_not_of("0123456789", start.size());
  return name.starts_with(start) && end != std::string_view::npos && end > start.size() && name.substr(end) == ".tif";
}

std::string file_record(const std::string& path) { return read_tiff_contents(path).record; }

std::string series_record(const std::string& folder) {
  for (const std::string& name : paths::names_in(folder))
    if (is_slice_name(name)) return file_record(concat(folder, '/', name));
  return "";
}

std::vector<std::string> own_slices(const std::string& folder) {
  std::vector<std::string> slices;
  for (const std::string& name : paths::names_in(folder)) {
    if (!is_slice_name(name)) continue;
    slices.push_back(concat(folder, '/', name));
    if (file_record(slices.back()).empty())
      throw UsageError(concat("hst did not write ", slices.back(),
                              ", so it will not replace it or add slices beside it; "
                              "move it away, or choose another output"));
  }
  return slices;
}

}  // namespace

const OutputFormat tiff_format{false, make_store<TiffStore>, file_record,
                               [](const std::string&) { return std::vector<std::string>(); }};
const OutputFormat tiff_series_format{true, make_store<SeriesStore>, series_record, own_slices};

}  // namespace hst
