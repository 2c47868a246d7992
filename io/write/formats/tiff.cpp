// A multi-page TIFF for each volume, or a folder with a TIFF for each slice.
#include <fmt/format.h>

#include <algorithm>

#include "io/base/paths.hpp"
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

enum class TiffFiles { one, for_each_volume, for_each_slice };

template <TiffFiles kind>
class TiffStore : public Store, private DeflatedPlanes {
 public:
  explicit TiffStore(StoreRequest request)
      : DeflatedPlanes(blocks_in(request.volume, BlockForm::strips)),
        request_(std::move(request)),
        volume_(request_.volume),
        depth_(volume_.slices_a_volume()),
        pages_(kind == TiffFiles::for_each_slice ? 1 : depth_),
        first_header_(header_with(request_.record)),
        other_header_(file_count() > 1 ? header_with(brief_record(request_.record)) : TiffHeader{}) {}

  Index bytes() const override {
    const Index samples = is_deflated() ? least_bytes(plain_bytes()) : plain_bytes();
    return std::ssize(first_header_.bytes) + volume_.volumes() * 4 * kib +
           file_count() * round_up(std::ssize(other_header_.bytes) + samples, 4 * kib);
  }

  void create() override {
    if (kind == TiffFiles::for_each_volume) paths::make_folder(request_.path);
    open(File::Mode::update);
    for (Index file = files_made_on_the_way(); file < file_count(); ++file) create_file(file);
  }

  void open(File::Mode mode) override {
    is_staged_ = paths::is_folder(request_.path);
    if (kind != TiffFiles::for_each_slice || mode == File::Mode::read) return;
    paths::make_folder(request_.path);
    for (Index volume = 0; volume < volume_.volumes(); ++volume) paths::make_folder(folder_of(volume));
  }

  // There may be more files than a process may keep open.
  void write(Index slice, Range rows, std::span<const std::byte> samples) const override {
    if (is_deflated()) return DeflatedPlanes::write(slice, rows, samples);
    if (kind == TiffFiles::for_each_slice && rows.begin == 0) create_file(slice);
    File file(path_of(slice / pages_), File::Mode::update);
    file.write_at(offset_in(file, slice, rows.begin), samples);
    file.close();
  }

  void read(Index slice, Range rows, std::span<std::byte> samples) const override {
    if (is_deflated()) return DeflatedPlanes::read(slice, rows, samples);
    const File file(path_of(slice / pages_), File::Mode::read);
    file.read_at(offset_in(file, slice, rows.begin), samples);
  }

  Delivery delivery() const override { return {is_deflated() ? std::optional(grid().form) : std::nullopt}; }

  void write_blocks(Index /*level*/, Index slice, Index first_block, DeliverySink::Streams streams) override {
    DeflatedPlanes::write_blocks(slice, first_block, streams);
  }

  void drop_all_but(const std::vector<Range>& kept) const override {
    if (is_deflated()) DeflatedPlanes::drop_all_but(kept);
  }

  std::vector<StoredFile> files_of(Range slices) const override {
    if (is_deflated()) return DeflatedPlanes::files_of(slices);
    std::vector<StoredFile> files;
    for (Index file = slices.begin / pages_; file * pages_ < slices.end; ++file)
      files.push_back({path_of(file), samples_offset_in(path_of(file)) + plain_bytes()});
    return files;
  }

  std::vector<Range> blocks() const override { return blocks_of(volume_, pages_); }

 private:
  bool is_deflated() const { return volume_.tolerance.has_value(); }
  Index file_count() const { return volume_.shape.planes / pages_; }
  Index plain_bytes() const { return pages_ * volume_.slice_bytes(); }

  TiffHeader header_with(const std::string& record) const {
    return tiff_header(volume_, pages_, kind != TiffFiles::for_each_slice && !request_.single_image, record);
  }

  void create_file(Index number) const {
    const std::string heading = heading_of(number);
    File file(path_of(number), File::Mode::create);
    if (!is_deflated()) file.resize(std::ssize(heading) + plain_bytes());
    file.write_at(0, paths::bytes_of_text(heading));
    file.close();
  }

  // An earlier run's header may be of another size, but the samples always end the file.
  Index offset_in(const File& file, Index slice, Index row) const {
    const Index header_bytes = file.size() - plain_bytes();
    if (header_bytes <= 0) throw Error(file.path() + " has been cut short");
    return header_bytes + slice % pages_ * volume_.slice_bytes() + row * volume_.row_bytes();
  }

  std::string volume_number(Index volume) const { return padded_number(volume, volume_.volumes() - 1, 4); }

  std::string folder_of(Index volume) const {
    return volume_.series ? concat(request_.path, "/volume_", volume_number(volume)) : request_.path;
  }

  std::string path_of(Index file) const override {
    if (kind == TiffFiles::one) return request_.path;
    if (kind == TiffFiles::for_each_volume)
      return is_staged_ ? concat(request_.path, '/', volume_number(file))
                        : numbered_file(request_.path, volume_number(file));
    const Steps& numbers = volume_.slice_numbers;
    return concat(folder_of(file / depth_), volume_.scan ? "/projection_" : "/slice_",
                  padded_number(numbers[file % depth_], numbers[depth_ - 1], 5), ".tif");
  }

  Index files_made_on_the_way() const override { return kind == TiffFiles::for_each_slice ? file_count() : 0; }
  std::string heading_of(Index file) const override { return (file == 0 ? first_header_ : other_header_).bytes; }

  StreamEntry entry_of(Index slice, Index strip) const override {
    const FileField &offset = first_header_.strips[slice % pages_].offset,
                    &size = first_header_.strips[slice % pages_].size;
    return {
        slice / pages_, {offset.at + strip * offset.bytes, offset.bytes}, {size.at + strip * size.bytes, size.bytes}};
  }

  StoreRequest request_;
  const VolumeInfo& volume_;
  Index depth_, pages_;
  TiffHeader first_header_, other_header_;
  bool is_staged_ = false;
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

const OutputFormat tiff_format{OutputFormat::Form::file, make_store<TiffStore<TiffFiles::one>>, file_record,
                               [](const std::string&) { return std::vector<std::string>(); }};
const OutputFormat numbered_tiff_format{OutputFormat::Form::numbered_files,
                                        make_store<TiffStore<TiffFiles::for_each_volume>>, numbered_record,
                                        own_numbered_files};
const OutputFormat tiff_series_format{OutputFormat::Form::folder, make_store<TiffStore<TiffFiles::for_each_slice>>,
                                      folder_record, own_slices_and_volumes};

std::string numbered_file(const std::string& path, std::string_view number) {
  const std::string stem = paths::stem_of(path);
  return concat(paths::folder_of(path), '/', stem, '_', number, paths::name_of(path).substr(stem.size()));
}

}  // namespace hst
