// What made a volume, as one line of JSON. Every output and every unfinished run holds one.
#pragma once

#include <optional>
#include <string>

#include "hst/sink.hpp"
#include "io/write/record/request.hpp"

namespace hst {

// Of the record and of the layout of all output formats. Additions do not change it.
inline constexpr int output_format_version = 1;

// The volume's settings as they are stored: a run that repeats them is not thereby allowed to replace anything.
Settings settings_to_store(const VolumeInfo& volume);

// The option's name, such as "center"; empty unless the volume is a sweep.
std::string swept_name(const VolumeInfo& volume);

std::string make_record(const VolumeInfo& volume, const OutputRequest& request);

// For all files of an output but its first: a long record loses its lists, which could outweigh the samples.
std::string brief_record(const std::string& record);

bool is_of_series(const std::string& record);

// Whether hst made this text.
inline bool is_record(std::string_view text) { return text.starts_with(R"({"program":"hst",)"); }

// The version of hst that made a record.
std::string version_in(const std::string& record);

// Whether that hst may have read or computed otherwise than this one, from the same files and settings.
bool is_of_earlier_version(const std::string& record);

// Whether it was made from the files that the request reads, as they are now; and from a scan of the same name.
bool has_same_files(const std::string& record, const OutputRequest& request);
bool has_same_scan_name(const std::string& record, const OutputRequest& request);

// If the record is of the call `asked`: that call, with all that was left to hst as it was settled then. Else `asked`.
Settings settled_as_in(const std::string& record, const Settings& asked);

// Why a volume made as `earlier` says would not equal one made as `now` says, in words that follow "it was made".
// An earlier version of hst is no such reason.
std::optional<std::string> difference_between(const std::string& earlier, const std::string& now);

}  // namespace hst
