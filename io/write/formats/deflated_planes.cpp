#include "io/write/formats/deflated_planes.hpp"

#include <algorithm>
#include <numeric>

#include "filters/base/ranges.hpp"
#include "io/base/little_endian.hpp"
#include "io/base/paths.hpp"
#include "io/codecs/deflate_blocks.hpp"

namespace hst {
namespace {

// The part of a file's table that holds some entries.
class TablePart {
 public:
  TablePart(const File& file, std::span<const StreamEntry> entries) : file_(file) {
    Range span{entries[0].offset.at, entries[0].offset.at};
    for (const StreamEntry& entry : entries)
      for (const FileField& field : {entry.offset, entry.size})
        if (field.bytes > 0) span = span_of(span, {field.at, field.at + field.bytes});
    first_ = span.begin;
    bytes_.resize(span.size());
    file.read_at(first_, bytes_);
  }

  Index get(const FileField& field) const {
    return field.bytes == 0 ? 0 : from_little_endian(std::span(bytes_).subspan(field.at - first_, field.bytes));
  }
  void set(const FileField& field, Index value) {
    if (field.bytes == 0) return;
    if (field.bytes < 8 && value >> 8 * field.bytes != 0)
      throw Error(file_.path() + " has grown past what its format can hold; start afresh, without --resume");
    std::ranges::copy(paths::bytes_of_text(little_endian(value, field.bytes)), &bytes_[field.at - first_]);
  }
  void store() const { file_.write_at(first_, bytes_); }

 private:
  const File& file_;
  Index first_ = 0;
  std::vector<std::byte> bytes_;
};

}  // namespace

void DeflatedPlanes::put_framed(std::span<const std::byte> stream, std::string& bytes) const {
  bytes.append(reinterpret_cast<const char*>(stream.data()), stream.size());
}

void DeflatedPlanes::append(Index plane, std::span<const StreamEntry> entries, DeliverySink::Streams streams) const {
  std::string bytes;
  bytes.reserve(std::transform_reduce(streams.begin(), streams.end(), std::size_t{0}, std::plus(),
                                      [&](const auto& stream) { return stream.size() + prefix_bytes() + 1; }));
  std::vector<Index> starts{0};
  for (const std::span<const std::byte> stream : streams) {
    put_framed(stream, bytes);
    starts.push_back(std::ssize(bytes));
  }

  const Index number = entries[0].file;
  File file(path_of(number), files_made_on_the_way() > 0 ? File::Mode::update_or_create : File::Mode::update);
  const std::lock_guard lock(file_locks_[number % std::ssize(file_locks_)]);
  if (file.size() == 0) file.write_at(0, paths::bytes_of_text(heading_of(number)));
  const Index end = file.size();
  TablePart table(file, entries);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    table.set(entries[i].offset, end + starts[i]);
    table.set(entries[i].size, starts[i + 1] - starts[i]);
  }
  file.write_at(end, paths::bytes_of_text(bytes));
  table.store();
  after_appending(file, plane, {end, end + std::ssize(bytes)});
  file.close();
}

void DeflatedPlanes::write_blocks(Index plane, Index first_block, DeliverySink::Streams streams) const {
  struct Share {
    std::vector<StreamEntry> entries;
    std::vector<std::span<const std::byte>> streams;
  };
  std::map<Index, Share> by_file;
  for (Index i = 0; i < std::ssize(streams); ++i) {
    const StreamEntry entry = entry_of(plane, first_block + i);
    by_file[entry.file].entries.push_back(entry);
    by_file[entry.file].streams.push_back(streams[i]);
  }
  // A file takes one writer at a time, so neighbouring planes start at different ones.
  auto next = std::next(by_file.begin(), by_file.empty() ? 0 : plane % std::ssize(by_file));
  for (std::size_t done = 0; done < by_file.size(); ++done, ++next) {
    if (next == by_file.end()) next = by_file.begin();
    append(plane, next->second.entries, next->second.streams);
  }
}

void DeflatedPlanes::write_block_row(Index plane, Index first_block, std::span<const std::byte> rows) const {
  const std::vector<std::vector<std::byte>> streams = deflate_blocks(grid_, first_block, rows);
  write_blocks(plane, first_block, std::vector<std::span<const std::byte>>(streams.begin(), streams.end()));
}

void DeflatedPlanes::write(Index plane, Range rows, std::span<const std::byte> samples) const {
  const Index row_bytes = grid_.columns * grid_.sample_bytes;
  for (Range rest = rows; !rest.empty();) {
    const Index block = rest.begin / grid_.block_rows * grid_.across();
    const Range whole = grid_.rows_of(block), part = whole.within(rest);
    const auto given = samples.subspan((part.begin - rows.begin) * row_bytes, part.size() * row_bytes);
    rest.begin = part.end;
    if (part == whole) {
      write_block_row(plane, block, given);
      continue;
    }
    std::unique_lock lock(mutex_);
    const auto gathered = unfinished_.try_emplace({plane, block}).first;
    lock.unlock();
    gathered->second.resize(whole.size() * row_bytes);
    std::ranges::copy(given, &gathered->second[(part.begin - whole.begin) * row_bytes]);
    if (part.end < whole.end) continue;
    write_block_row(plane, block, gathered->second);
    lock.lock();
    unfinished_.erase(gathered);
  }
}

Range DeflatedPlanes::last_stream_of(const File& file, std::span<const StreamEntry> entries) const {
  const TablePart table(file, entries);
  Range last;
  for (const StreamEntry& entry : entries) {
    const Index offset = table.get(entry.offset), size = table.get(entry.size);
    if (offset <= 0 || offset > INT64_MAX / 2 || size < 0 || size > INT32_MAX) throw Error(file.path() + " is damaged");
    if (offset > last.begin) last = {offset, offset + size};
  }
  if (prefix_bytes() == 0) return last;
  std::array<std::byte, 4> size{};
  last.begin += prefix_bytes();
  file.read_at(last.begin - std::ssize(size), size);
  return {last.begin, last.begin + from_little_endian(size)};
}

void DeflatedPlanes::read(Index plane, Range rows, std::span<std::byte> samples) const {
  Scratch scratch;
  for (Index block = rows.begin / grid_.block_rows * grid_.across();
       block < ceil_div(rows.end, grid_.block_rows) * grid_.across(); ++block) {
    const StreamEntry entry = entry_of(plane, block);
    const File file(path_of(entry.file), File::Mode::read);
    const Range place = last_stream_of(file, {&entry, 1});
    if (place.size() > 2 * grid_.most_stream_bytes()) throw Error(file.path() + " is damaged");
    const Bytes stream = scratch.stored.get(place.size());
    file.read_at(place.begin, stream);
    try {
      inflate_block(grid_, block, stream, rows, samples, scratch);
    } catch (const Error& error) {
      throw Error(concat(file.path(), " is damaged at byte ", place.begin, ": ", error.what()));
    }
  }
}

std::vector<StoredFile> DeflatedPlanes::files_of(Range planes) const {
  const Index planes_together = ceil_div(16384, grid_.count());
  std::map<Index, Index> ends;
  for (Index number = 0; number < ceil_div(planes.size(), planes_together); ++number) {
    const Range some = planes.piece(number, planes_together);
    std::map<Index, std::vector<StreamEntry>> by_file;
    for (Index plane = some.begin; plane < some.end; ++plane)
      for (Index block = 0; block < grid_.count(); ++block) {
        const StreamEntry entry = entry_of(plane, block);
        by_file[entry.file].push_back(entry);
      }
    for (const auto& [file, entries] : by_file) {
      const std::string path = path_of(file);
      if (!paths::exists(path)) throw Error(path + " has been removed");
      ends[file] = std::max(ends[file], last_stream_of(File(path, File::Mode::read), entries).end);
    }
  }
  std::vector<StoredFile> files;
  files.reserve(ends.size());
  for (const auto& [file, end] : ends) files.push_back({path_of(file), end});
  return files;
}

void DeflatedPlanes::drop_all_but(const std::vector<Range>& kept) const {
  std::map<std::string, Index> ends;
  for (const Range planes : kept)
    for (const StoredFile& file : files_of(planes)) ends[file.path] = std::max(ends[file.path], file.bytes);
  for (const auto& [path, end] : ends) File(path, File::Mode::update).resize(end);
  for (Index file = 0; file < files_made_on_the_way(); ++file)
    if (!ends.contains(path_of(file))) paths::remove_tree(path_of(file));
}

}  // namespace hst
