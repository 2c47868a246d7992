// Which slices of an unfinished output are safely on the disk.
#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "io/base/file.hpp"
#include "io/write/formats/format.hpp"

namespace hst {

// Stored as lines of text: a heading with the version, the record, the stamp, then "A:B" for each run of slices.
struct RunState {
  std::string record;
  std::string replaces;  // A stamp of the older output that the run was allowed to replace, or empty.
  std::vector<Range> slices;
};

// Empty if there is none. A line that a crash cut short is left out. A state of another version has no record.
std::optional<RunState> read_state(const std::string& path);

// Runs with different slabs record ranges that overlap. These give them in order and apart, and their slices' number.
std::vector<Range> merged_ranges(std::vector<Range> slices);
Index count_of(const std::vector<Range>& slices);

// Syncs and records slices on a thread of its own, so that the writers never wait for the disk.
class Journal {
 public:
  Journal(std::string path, const RunState& state, const Store& store);
  ~Journal();
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;

  // Throws if earlier slices could not be synced. The first call writes the state, even if it adds Range{}.
  void add(Range slices);
  // Waits for all that was added, and throws likewise. Nothing can be added afterwards.
  void close();
  // After close(), even a failed one: what the state says.
  const std::vector<Range>& recorded() const { return recorded_; }
  // Likewise: the share of its life in which it waited for the disk.
  double busy_share() const { return busy_seconds_ / (busy_seconds_ + idle_seconds_); }

 private:
  void run();
  void record(const std::vector<Range>& batch);
  void stop();

  std::string path_, heading_;
  const Store& store_;
  std::vector<Range> recorded_;
  std::optional<File> file_;
  double busy_seconds_ = 0, idle_seconds_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Range> pending_;
  bool closing_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

// Waits until these slices are on the disk.
void sync_slices(const Store& store, const std::vector<Range>& slices);

}  // namespace hst
