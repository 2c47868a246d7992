// The groups, attributes and empty datasets of a NeXus volume.
#pragma once

#include <string>
#include <vector>

#include "io/write/formats/format.hpp"

namespace hst {

struct NexusPart {
  std::string path;  // From the master's folder.
  Steps slices;
};

// Makes the master and the parts. Without parts, the master holds the samples.
void create_nexus(const StoreRequest& request, const std::vector<NexusPart>& parts);

struct SampleBlock {
  std::string path;
  Index offset = 0;  // Of the first sample.
  Steps slices;
};

// Where the samples of each part lie, or those of a single file.
std::vector<SampleBlock> nexus_blocks(const std::string& master, Index planes);

std::vector<std::string> nexus_parts(const std::string& master);

// Empty if hst did not write the file.
std::string nexus_record(const std::string& master);

}  // namespace hst
