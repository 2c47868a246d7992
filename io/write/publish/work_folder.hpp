// The folder in which an output grows until it is whole.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/base/file.hpp"
#include "io/write/publish/replacement.hpp"

namespace hst {

// It lies beside the output, as <output>.partial, and holds:
//   hst-lock  locked by the run that works here
//   state     see journal.hpp
//   token     a random number, in a run of several processes
//   solves/   unfinished solves; see engine/methods/checkpoint.hpp
//   new/      the volume or the folder of its files, and the folder of its parts
//   moves     the renames that put a whole volume in place, if it takes several; a later run can finish them
//   old/      what those renames replaced
class WorkFolder {
 public:
  // Touches nothing. `output` is resolved, and `name` is how the user calls it.
  WorkFolder(std::string output, std::string name, const OutputFormat& format);

  const std::string& path() const { return path_; }
  std::string volume_path() const { return path_ + "/new/volume"; }
  std::string state_path() const { return path_ + "/state"; }
  std::string solves_path() const { return path_ + "/solves"; }
  std::string token_path() const { return path_ + "/token"; }

  // Refuses a folder that another run holds, or that is not hst's.
  void check_free() const;
  // Makes the folder if need be, and holds it as long as this object lives.
  void lock(const Observer& observer);
  bool is_locked() const { return lock_.has_value(); }

  // Leaves room for a new volume.
  void clear() const;
  void remove();

  // Refuses, once the volume's files are laid out, what would stop publish().
  void check_can_publish() const { replacement().moves(); }
  // Gives the whole volume the output's name, in place of what hst wrote there before.
  void publish() const;
  bool is_publishing() const;
  void finish_publishing() const;

 private:
  std::string lock_path() const { return path_ + "/hst-lock"; }
  std::string moves_path() const { return path_ + "/moves"; }
  Replacement replacement() const { return {volume_path(), output_, path_ + "/old", format_}; }
  [[noreturn]] void refuse_as_busy() const;
  std::vector<Move> stored_moves() const;
  void carry_out(const std::vector<Move>& moves) const;

  std::string output_, name_, path_;
  const OutputFormat& format_;
  std::optional<File> lock_;
};

}  // namespace hst
