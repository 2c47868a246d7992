// Names of files, and whole files and folders. Failures are SystemErrors that name the path.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hst/index.hpp"

namespace hst::paths {

// The parts of "folder/name.extension". A closing '/' is ignored.
std::string folder_of(const std::string& path);
std::string name_of(const std::string& path);
std::string stem_of(const std::string& path);
std::string extension_of(const std::string& path);  // In lower case, with its dot.

// Absolute and free of links, as far as the path exists.
std::string resolved(const std::string& path);
std::string relative_to(const std::string& folder, const std::string& path);
// Whether `path` is `other` or lies below it. Both are resolved.
bool is_within(const std::string& path, const std::string& other);

struct Status {
  enum class Kind { file, folder, other };
  Kind kind = Kind::file;
  Index bytes = 0, modified_ns = 0, device = 0, inode = 0;
  Index changed_ns = 0;  // Of the content or of any of the below. No program can set it back.
  Index links = 0, permissions = 0, owner = 0, group = 0;
};

// Empty if nothing can be found there. Links are followed.
std::optional<Status> status_of(const std::string& path);
inline bool exists(const std::string& path) { return status_of(path).has_value(); }
// Also by a link that leads nowhere.
bool is_taken(const std::string& path);
bool is_folder(const std::string& path);
// Whether both exist and are one file, by whatever links.
bool same_file(const std::string& one, const std::string& other);
bool can_create_in(const std::string& folder);
// Empty if the file system does not tell.
std::optional<Index> free_bytes(const std::string& folder);

// The disk space that a file, or all files below a folder, take now.
Index allocated_bytes(const std::string& path);

// Sorted. Empty if there is no such folder.
std::vector<std::string> names_in(const std::string& folder);
// Nothing happens if it exists.
void make_folder(const std::string& path);
// With those above it.
void make_folders(const std::string& path);
void move(const std::string& from, const std::string& to);
// The mode and the group, as far as the file system and the user's rights allow.
void give_permissions(const std::string& path, const Status& model);
void remove_tree(const std::string& path);
void remove_if_empty(const std::string& folder);

// Waits until these files, and their names, are on the disk.
void sync_files(const std::vector<std::string>& files);
void sync_folder(const std::string& folder);

std::string read_file(const std::string& path);
// The file gets its name only when it is whole, and then replaces any other, with that one's permissions.
void replace_file(const std::string& path, std::string_view content);
// Whether this is the name that such a file has until then.
inline bool is_temporary_name(std::string_view name) { return name.starts_with(".hst-") && name.ends_with(".partial"); }

inline std::span<const std::byte> bytes_of_text(std::string_view text) { return std::as_bytes(std::span(text)); }

}  // namespace hst::paths
