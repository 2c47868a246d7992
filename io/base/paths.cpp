#include "io/base/paths.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <random>
#include <set>
#include <tuple>

#include "engine/settings/parse.hpp"
#include "filters/base/thread_pool.hpp"
#include "io/base/file.hpp"

namespace hst::paths {
namespace {

namespace fs = std::filesystem;

fs::path without_slash(std::string path) {
  while (path.size() > 1 && path.back() == '/') path.pop_back();
  return path;
}

void check(const std::error_code& error, const std::string& what) {
  if (error) throw SystemError(what, error.value());
}

}  // namespace

std::string folder_of(const std::string& path) {
  const fs::path folder = without_slash(path).parent_path();
  return folder.empty() ? "." : folder.string();
}

std::string name_of(const std::string& path) { return without_slash(path).filename(); }
std::string stem_of(const std::string& path) { return without_slash(path).stem(); }

std::string extension_of(const std::string& path) { return lower_case(without_slash(path).extension().string()); }

std::string resolved(const std::string& path) {
  std::error_code error;
  fs::path whole = fs::absolute(without_slash(path), error);
  if (!error) whole = fs::weakly_canonical(whole, error);
  check(error, "cannot reach " + path);
  return without_slash(whole);
}

std::string relative_to(const std::string& folder, const std::string& path) {
  return fs::path(path).lexically_relative(folder);
}

bool is_within(const std::string& path, const std::string& other) {
  return path == other || path.starts_with(other + '/');
}

std::optional<Status> status_of(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  using Kind = Status::Kind;
  const Kind kind = S_ISREG(status.st_mode) ? Kind::file : S_ISDIR(status.st_mode) ? Kind::folder : Kind::other;
  const auto nanoseconds = [](const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; };
  return Status{kind,
                status.st_size,
                nanoseconds(status.st_mtim),
                static_cast<Index>(status.st_dev),
                static_cast<Index>(status.st_ino),
                nanoseconds(status.st_ctim),
                static_cast<Index>(status.st_nlink),
                status.st_mode & 07777,
                status.st_uid,
                status.st_gid};
}

bool is_taken(const std::string& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0;
}

bool is_folder(const std::string& path) {
  const auto status = status_of(path);
  return status && status->kind == Status::Kind::folder;
}

bool same_file(const std::string& one, const std::string& other) {
  const auto first = status_of(one), second = status_of(other);
  return first && second && first->device == second->device && first->inode == second->inode;
}

bool can_create_in(const std::string& folder) { return ::access(folder.c_str(), W_OK | X_OK) == 0; }

std::optional<Index> free_bytes(const std::string& folder) {
  struct statvfs space {};
  if (::statvfs(folder.c_str(), &space) != 0 || space.f_blocks == 0) return std::nullopt;
  return static_cast<Index>(
      std::min(static_cast<double>(space.f_bavail) * static_cast<double>(space.f_frsize), 0x1p62));
}

Index allocated_bytes(const std::string& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0) return 0;
  if (!S_ISDIR(status.st_mode)) return status.st_blocks * 512;
  Index bytes = 0;
  for (const std::string& name : names_in(path)) bytes += allocated_bytes(concat(path, '/', name));
  return bytes;
}

std::vector<std::string> names_in(const std::string& folder) {
  std::vector<std::string> names;
  if (!is_folder(folder)) return names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error))
    names.push_back(entry->path().filename());
  check(error, "cannot read " + folder);
  std::sort(names.begin(), names.end());
  return names;
}

void make_folder(const std::string& path) {
  if (::mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) fail_with_errno("cannot create " + path);
}

void make_folders(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw SystemError("cannot create the folder " + path, error.value());
}

void move(const std::string& from, const std::string& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) fail_with_errno(concat("cannot move ", from, " to ", to));
}

void give_permissions(const std::string& path, const Status& model) {
  const auto now = status_of(path);
  if (!now) return;
  if (now->group != model.group) std::ignore = ::chown(path.c_str(), -1, static_cast<gid_t>(model.group));
  // A folder that its owner cannot write in can be neither moved nor emptied.
  const Index mode = model.permissions | (now->kind == Status::Kind::folder ? S_IRWXU : 0);
  if (now->permissions != mode) ::chmod(path.c_str(), static_cast<mode_t>(mode));
}

void remove_tree(const std::string& path) {
  std::error_code error;
  fs::remove_all(path, error);
  check(error, "cannot remove " + path);
}

void remove_if_empty(const std::string& folder) { ::rmdir(folder.c_str()); }

void sync_files(const std::vector<std::string>& files) {
  // Only a hint: many files reach the disk sooner together than one by one.
  for (const std::string& file : files)
    ::sync_file_range(File(file, File::Mode::update).descriptor(), 0, 0, SYNC_FILE_RANGE_WRITE);
  // Where that is ignored, as on network file systems, several waits at once do the same.
  ThreadPool(static_cast<int>(std::clamp<Index>(std::ssize(files), 1, 16)))
      .for_each(std::ssize(files), [&](Index k, int) { File(files[k], File::Mode::update).sync(); });
  std::set<std::string> folders;
  for (const std::string& file : files) folders.insert(folder_of(file));
  for (const std::string& folder : folders) sync_folder(folder);
}

void sync_folder(const std::string& folder) {
  // A folder may be writable yet not readable, and some file systems cannot sync one.
  if (::access(folder.c_str(), R_OK) != 0) return;
  const File opened(folder, File::Mode::read);
  if (::fsync(opened.descriptor()) != 0 && errno != EINVAL && errno != EOPNOTSUPP)
    fail_with_errno("cannot write " + folder);
}

std::string read_file(const std::string& path) {
  const File file(path, File::Mode::read);
  std::string content(file.size(), '\0');
  file.read_at(0, std::as_writable_bytes(std::span(content)));
  return content;
}

void replace_file(const std::string& path, std::string_view content) {
  const std::string target = resolved(path);
  const std::string temporary = concat(folder_of(target), "/.hst-", std::random_device()(), ".partial");
  try {
    File file(temporary, File::Mode::create);
    if (const auto old = status_of(target)) give_permissions(temporary, *old);
    file.write_at(0, bytes_of_text(content));
    file.sync();
    file.close();
    move(temporary, target);
  } catch (const SystemError& error) {
    ::unlink(temporary.c_str());
    throw SystemError("cannot write " + path, error.code());
  }
}

}  // namespace hst::paths
