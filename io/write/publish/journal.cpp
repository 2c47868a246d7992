#include "io/write/publish/journal.hpp"

#include <algorithm>
#include <set>

#include "engine/settings/parse.hpp"
#include "filters/base/stopwatch.hpp"
#include "io/base/paths.hpp"

namespace hst {
namespace {

constexpr std::string_view state_heading = "hst state 1";

std::string lines_for(const std::vector<Range>& slices) {
  std::string text;
  for (const Range range : slices) text += concat(range.begin, ':', range.end, '\n');
  return text;
}

}  // namespace

std::vector<Range> merged_ranges(std::vector<Range> slices) {
  std::sort(slices.begin(), slices.end(), [](Range one, Range other) { return one.begin < other.begin; });
  std::vector<Range> runs;
  for (const Range range : slices) {
    if (runs.empty() || runs.back().end < range.begin) runs.push_back(range);
    runs.back().end = std::max(runs.back().end, range.end);
  }
  return runs;
}

Index count_of(const std::vector<Range>& slices) {
  Index count = 0;
  for (const Range run : merged_ranges(slices)) count += run.size();
  return count;
}

std::optional<RunState> read_state(const std::string& path) {
  if (!paths::exists(path)) return std::nullopt;
  const std::string text = paths::read_file(path);
  std::vector<std::string_view> lines = split(text, '\n');
  lines.pop_back();
  if (lines.size() < 3 || lines[0] != state_heading) return RunState{};
  RunState state{std::string(lines[1]), std::string(lines[2]), {}};
  try {
    for (std::size_t i = 3; i < lines.size(); ++i) state.slices.push_back(parse_range(lines[i]));
  } catch (const UsageError&) {
    // The slices of a damaged line, and of all after it, are computed again.
  }
  return state;
}

void sync_slices(const Store& store, const std::vector<Range>& slices) {
  std::set<std::string> files;
  for (const Range range : slices)
    for (const StoredFile& file : store.files_of(range)) files.insert(file.path);
  paths::sync_files({files.begin(), files.end()});
}

Journal::Journal(std::string path, const RunState& state, const Store& store)
    : path_(std::move(path)),
      heading_(concat(state_heading, '\n', state.record, '\n', state.replaces, '\n')),
      store_(store),
      recorded_(state.slices),
      thread_([this] { run(); }) {}

Journal::~Journal() { stop(); }

void Journal::add(Range slices) {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  pending_.push_back(slices);
  changed_.notify_one();
}

void Journal::close() {
  stop();
  if (failure_) std::rethrow_exception(failure_);
}

void Journal::stop() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    changed_.notify_one();
  }
  if (thread_.joinable()) thread_.join();
  file_.reset();
}

void Journal::run() {
  try {
    for (Stopwatch watch;; busy_seconds_ += watch.lap()) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return closing_ || !pending_.empty(); });
      idle_seconds_ += watch.lap();
      if (pending_.empty()) return;
      std::vector<Range> batch = std::exchange(pending_, {});
      lock.unlock();
      std::erase(batch, Range{});
      record(batch);
    }
  } catch (...) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
  }
}

void Journal::record(const std::vector<Range>& batch) {
  sync_slices(store_, batch);
  if (file_) {
    // A line that a crash loses only costs time, so this needs no sync.
    file_->write_at(file_->size(), paths::bytes_of_text(lines_for(batch)));
  } else {
    paths::replace_file(path_, concat(heading_, lines_for(recorded_), lines_for(batch)));
    file_.emplace(path_, File::Mode::update);
  }
  recorded_.insert(recorded_.end(), batch.begin(), batch.end());
}

}  // namespace hst
