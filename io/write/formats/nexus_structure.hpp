// The groups, attributes and empty datasets of a NeXus volume.
#pragma once

#include <string>
#include <vector>

#include "io/write/formats/format.hpp"

namespace hst {

// These slices of each of these volumes.
struct PartShare {
  Steps volumes, slices;
};

struct NexusPart {
  std::string path;  // From the master's folder.
  PartShare share;
};

// Makes the master and the parts. Without parts, the master holds the samples.
void create_nexus(const StoreRequest& request, const std::vector<NexusPart>& parts);

struct SampleBlock {
  std::string path;
  Index offset = 0;  // Of the first sample, unless they are compressed.
  PartShare share;
};

// Where the samples of each part lie, or those of a single file.
std::vector<SampleBlock> nexus_blocks(const std::string& master, const VolumeInfo& volume);

std::vector<std::string> nexus_parts(const std::string& master);

// Empty if hst did not write the file.
std::string nexus_record(const std::string& master);

}  // namespace hst
