#include "io/write/publish/work_folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "io/base/paths.hpp"

#ifndef F_OFD_GETLK  // Linux has them since 3.15, and glibc names them since 2.20.
#define F_OFD_GETLK 36
#define F_OFD_SETLK 37
#endif

namespace hst {
namespace {

constexpr std::string_view moves_heading = "hst moves 1";

// A rename cannot cross into another file system, so a folder that is a mount point holds its own work.
std::string place_for(const std::string& output) {
  const std::string parent = paths::folder_of(output);
  const auto outside = paths::status_of(parent), inside = paths::status_of(output);
  const bool is_apart = paths::is_folder(output) && outside && inside &&
                        (outside->device != inside->device || !paths::can_create_in(parent));
  return output + (is_apart ? "/.partial" : ".partial");
}

// Such a lock belongs to the open file, so it also parts two runs in one process, and it works over NFS.
struct flock whole_file_lock() {
  struct flock lock {};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  return lock;
}

bool is_at(const File& file, const std::string& path) {
  struct stat opened {};
  const auto named = paths::status_of(path);
  return ::fstat(file.descriptor(), &opened) == 0 && named && named->inode == static_cast<Index>(opened.st_ino);
}

}  // namespace

WorkFolder::WorkFolder(std::string output, std::string name, const OutputFormat& format)
    : output_(std::move(output)), name_(std::move(name)), path_(place_for(output_)), format_(format) {}

void WorkFolder::refuse_as_busy() const {
  throw Error(concat("another run is writing ", name_, "; wait for it to end, or choose another output"));
}

void WorkFolder::check_free() const {
  try {
    const File file(lock_path(), File::Mode::read);
    struct flock lock = whole_file_lock();
    if (::fcntl(file.descriptor(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK) refuse_as_busy();
  } catch (const SystemError&) {
    const bool is_foreign = paths::is_folder(path_) ? !paths::names_in(path_).empty() : paths::exists(path_);
    if (is_foreign && !paths::exists(lock_path()))
      throw UsageError(concat("hst needs the name ", path_, " while it writes ", name_,
                              ", but something else has it; move that away, or choose another output"));
  }
}

void WorkFolder::lock(const Observer& observer) {
  // A run that is just ending may take the folder or the lock file away at any step.
  for (int attempt = 0; attempt < 8; ++attempt) {
    check_free();
    const bool was_used = paths::exists(lock_path());
    paths::make_folder(path_);
    try {
      File file(lock_path(), File::Mode::update_or_create);
      struct flock lock = whole_file_lock();
      if (::fcntl(file.descriptor(), F_OFD_SETLK, &lock) != 0) {
        if (errno == EAGAIN || errno == EACCES) refuse_as_busy();
        if (was_used)
          observer.warn(concat("this file system has no locks, so make sure that no other run is writing ", name_));
      }
      if (!is_at(file, lock_path())) continue;
      lock_ = std::move(file);
      return;
    } catch (const SystemError& error) {
      if (error.code() == ENOENT) continue;
      paths::remove_if_empty(path_);
      throw;
    }
  }
  refuse_as_busy();
}

void WorkFolder::clear() const {
  // The state goes first, so that it never speaks of files that are gone.
  if (paths::exists(state_path())) {
    paths::remove_tree(state_path());
    paths::sync_folder(path_);
  }
  for (const std::string& name : paths::names_in(path_))
    if (name == "moves" || name == "new" || name == "old" || name == "solves" || name == "token" ||
        paths::is_temporary_name(name))
      paths::remove_tree(concat(path_, '/', name));
}

void WorkFolder::remove() {
  clear();
  // Beside files that a user has put here, the lock file shows later runs that the folder is still theirs to use.
  if (paths::names_in(path_).size() == 1) paths::remove_tree(lock_path());
  lock_.reset();
  paths::remove_if_empty(path_);
}

void WorkFolder::carry_out(const std::vector<Move>& moves) const {
  // From here on, a later run has only the moves to finish.
  if (is_publishing()) paths::remove_tree(state_path());
  std::string last_folder;
  for (const Move& move : moves) {
    const bool is_done = !paths::exists(move.from) || (paths::is_within(move.to, path_) && paths::exists(move.to));
    if (is_done) continue;
    const std::string folder = paths::folder_of(move.to);
    if (folder != last_folder) {
      // After a power cut, no master may be there without its parts.
      if (!last_folder.empty() && !paths::is_within(last_folder, path_)) paths::sync_folder(last_folder);
      paths::make_folder(last_folder = folder);
    }
    paths::move(move.from, move.to);
  }
  if (!last_folder.empty()) paths::sync_folder(last_folder);
  const std::string parts = parts_folder_of(output_);
  const auto took_a_part = [&](const Move& move) { return paths::folder_of(move.from) == parts; };
  if (std::any_of(moves.begin(), moves.end(), took_a_part)) paths::remove_if_empty(parts);
  paths::remove_tree(moves_path());
}

void WorkFolder::publish() const {
  if (!paths::exists(volume_path())) throw Error(concat(path_, " was removed while hst wrote ", name_, "; run again"));
  const Replacement change = replacement();
  const std::vector<Move> moves = change.moves();
  change.pass_on_permissions();
  if (moves.size() > 1) {
    std::string text = concat(moves_heading, '\0');
    for (const Move& move : moves)
      text += concat(paths::relative_to(paths::folder_of(output_), move.from), '\0',
                     paths::relative_to(paths::folder_of(output_), move.to), '\0');
    paths::replace_file(moves_path(), text);
  }
  carry_out(moves);
}

bool WorkFolder::is_publishing() const { return paths::exists(moves_path()); }

std::vector<Move> WorkFolder::stored_moves() const {
  const std::string text = paths::read_file(moves_path());
  std::vector<std::string> words;
  for (std::size_t at = 0; at < text.size(); at += words.back().size() + 1) words.emplace_back(text.c_str() + at);
  if (words.size() % 2 == 0 || words[0] != moves_heading)
    throw Error(concat(path_, " was left by another version of hst; finish the run with that, or remove the folder"));
  std::vector<Move> moves;
  const std::string parent = paths::folder_of(output_) == "/" ? "" : paths::folder_of(output_);
  for (std::size_t i = 1; i < words.size(); i += 2)
    moves.push_back({concat(parent, '/', words[i]), concat(parent, '/', words[i + 1])});
  return moves;
}

void WorkFolder::finish_publishing() const {
  const std::vector<Move> moves = stored_moves();
  for (const Move& move : moves) {
    const bool comes_in = paths::is_within(move.from, path_);
    if (!comes_in && !paths::is_within(move.to, path_))
      throw Error(concat(path_, " had another name when its run was interrupted; give it that name again to finish"));
    if (comes_in && !paths::exists(move.from) && !paths::exists(move.to))
      throw Error(
          concat(move.from, " has been removed, so ", name_, " cannot be finished; remove ", path_, ", and run again"));
  }
  carry_out(moves);
}

}  // namespace hst
