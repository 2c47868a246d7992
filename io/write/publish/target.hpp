// The name that an output is to have, and whether it may have it.
#pragma once

#include <string>

#include "io/write/formats/format.hpp"
#include "io/write/publish/open_output.hpp"
#include "io/write/publish/work_folder.hpp"

namespace hst {

bool is_hdf5_name(const std::string& name);

// Refuses a name that picks no format.
const OutputFormat& format_for(const std::string& name, bool is_series);

// Refuses a request that the format cannot meet, or that would harm an input or a file that hst did not write.
void check_target(const OutputRequest& request, const OutputFormat& format, const WorkFolder& work);

// Refuses to write `bytes` for the output `name` in a folder that lacks the room.
void check_space(const std::string& name, const std::string& folder, Index bytes, bool replaces_a_result);

// Changes when the output does. Empty if there is no output: an empty folder is none.
std::string stamp_of_output(const std::string& path, const OutputFormat& format, const std::string& work_folder);

}  // namespace hst
