// Planes whose blocks lie in files as zlib streams. Every format has a table of where its streams are, with a fixed
// entry for each. So a stream is appended whenever it comes, by any thread, and its entry is then filled in: what is
// synced is whole, and a later run can add to it.
#pragma once

#include <array>
#include <map>
#include <mutex>

#include "io/write/formats/format.hpp"

namespace hst {

struct FileField {
  Index at = 0, bytes = 0;
};

// Unwritten, an offset is 0 or all ones. The entries of a plane's blocks in one file have no others between them.
struct StreamEntry {
  Index file = 0;
  FileField offset, size;  // Without a size, a stream has a prefix.
};

class DeflatedPlanes {
 public:
  explicit DeflatedPlanes(const BlockGrid& grid) : grid_(grid) {}
  virtual ~DeflatedPlanes() = default;

  const BlockGrid& grid() const { return grid_; }
  // No deflate stream is a thousand times smaller than its samples.
  static Index least_bytes(Index sample_bytes) { return sample_bytes / 1000; }

  void write_blocks(Index plane, Index first_block, DeliverySink::Streams streams) const;
  // The rows of a block come in order, from one thread.
  void write(Index plane, Range rows, std::span<const std::byte> samples) const;
  void read(Index plane, Range rows, std::span<std::byte> samples) const;

  // A plane that was not written is an Error.
  std::vector<StoredFile> files_of(Range planes) const;
  // Frees what an interrupted run appended after these planes.
  void drop_all_but(const std::vector<Range>& kept) const;

 private:
  virtual StreamEntry entry_of(Index plane, Index block) const = 0;
  virtual std::string path_of(Index file) const = 0;

  // Of a format whose files are made by the first write: how many there are, and how each begins.
  virtual Index files_made_on_the_way() const { return 0; }
  virtual std::string heading_of(Index /*file*/) const { return {}; }

  // What goes before a stream, which ends in the stream's size as four bytes. It may add to that size.
  virtual Index prefix_bytes() const { return 0; }
  virtual void put_framed(std::span<const std::byte> stream, std::string& bytes) const;
  // The file's other notes of a plane's streams, which are now at these bytes.
  virtual void after_appending(const File& /*file*/, Index /*plane*/, Range /*bytes*/) const {}

  void append(Index plane, std::span<const StreamEntry> entries, DeliverySink::Streams streams) const;
  void write_block_row(Index plane, Index first_block, std::span<const std::byte> rows) const;
  // The bytes of the stream, of these, that lies last in the file.
  Range last_stream_of(const File& file, std::span<const StreamEntry> entries) const;

  BlockGrid grid_;
  mutable std::array<std::mutex, 61> file_locks_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<Index, Index>, std::vector<std::byte>> unfinished_;  // Rows of blocks, by plane and block.
};

}  // namespace hst
