// The index of an HDF5 dataset's chunks: a B-tree of version 1, as the file format's specification gives it.
//
// The library takes chunks only under its global lock, and a kill leaves its index broken. So hst lays out the whole
// tree at the start. Only the sizes and addresses in its leaves are then left to fill in, and they have fixed places.
#pragma once

#include <string>
#include <vector>

#include "io/write/formats/deflated_planes.hpp"

namespace hst {

// The file is in the library's earliest format, and has one chunked dataset, of which it wrote one chunk.
void lay_out_chunk_index(const std::string& path, const std::vector<Index>& sizes, const std::vector<Index>& chunk);

// Makes what was appended to such a file a part of it.
void extend_hdf5_file(const std::string& path);

class ChunkIndex {
 public:
  ChunkIndex(const File& file, Index dimensions);

  // Chunks count in the order of their places. The file's number is left to the caller.
  StreamEntry entry_of(Index chunk) const;

 private:
  Index key_bytes_, first_leaf_;
};

}  // namespace hst
