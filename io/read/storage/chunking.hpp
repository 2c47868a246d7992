// What HDF5 says of a dataset's chunks.
#pragma once

#include "io/codecs/filters.hpp"
#include "io/read/storage/dataset.hpp"

namespace hst {

struct Chunking {
  std::vector<hsize_t> dimensions;
  Shape shape;  // Of one chunk.
  Shape grid;   // Chunks along each axis.
  Index bytes = 0;
  FilterPipeline filters;
  bool plain_edges = false;  // Chunks that reach past the dataset are unfiltered, though their masks do not say so.
  bool by_address = false;
  // Decoded, of the blocks of the first chunk, if a read fetches and decodes only those that it needs; else 0.
  Index block_bytes = 0;

  // The origin of the chunk at a place in the grid.
  std::vector<hsize_t> origin(const Dataset& dataset, const Shape& at) const {
    return dataset.coordinates(at.planes * shape.planes, at.rows * shape.rows, at.columns * shape.columns);
  }
};

// For chunks that hst can decode.
StackPtr chunked_stack(Dataset dataset, Chunking chunking);

}  // namespace hst
