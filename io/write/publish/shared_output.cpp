#include "io/write/publish/shared_output.hpp"

#include <algorithm>

#include "io/base/paths.hpp"
#include "io/write/publish/journal.hpp"
#include "io/write/publish/target.hpp"
#include "io/write/publish/work_folder.hpp"
#include "io/write/record/record.hpp"

namespace hst {

std::vector<std::vector<Range>> deal_slices(const std::vector<Range>& blocks,
                                            const std::function<bool(Index slice)>& is_missing, Index writers) {
  struct Task {
    std::vector<Range> runs;
    Index slices = 0;
  };
  std::vector<Task> tasks;
  Index left = 0;
  for (const Range block : blocks) {
    Task task;
    for (Index slice = block.begin; slice < block.end; ++slice) {
      if (!is_missing(slice)) continue;
      if (task.runs.empty() || task.runs.back().end < slice) task.runs.push_back({slice, slice});
      ++task.runs.back().end;
      ++task.slices;
    }
    left += task.slices;
    if (task.slices > 0) tasks.push_back(std::move(task));
  }

  std::vector<std::vector<Range>> shares(writers);
  auto task = tasks.begin();
  for (Index writer = 0; writer < writers; ++writer) {
    std::vector<Range>& share = shares[writer];
    const Index later_writers = writers - writer - 1, fair = ceil_div(left, later_writers + 1);
    for (Index taken = 0; task != tasks.end(); taken += task->slices, left -= task->slices, ++task) {
      if (taken > 0 && (tasks.end() - task <= later_writers || taken + task->slices / 2 >= fair)) break;
      for (const Range run : task->runs) {
        if (share.empty() || share.back().end < run.begin) share.push_back(run);
        share.back().end = run.end;
      }
    }
  }
  return shares;
}

GuestOutput::GuestOutput(OutputRequest request, Invitation invitation)
    : request_(std::move(request)), invitation_(std::move(invitation)) {}

void GuestOutput::begin(const VolumeInfo& volume) {
  const OutputFormat& format = format_for(request_.name, volume.series.has_value());
  const std::string path = paths::resolved(request_.name);
  const WorkFolder work(path, request_.name, format);
  if (!paths::exists(work.token_path()) || paths::read_file(work.token_path()) != invitation_.token)
    throw Error(concat(work.path(),
                       " is not the folder that rank 0 writes in; put the output on a file system that "
                       "all machines share, and start all ranks in the same folder"));
  if (const auto difference = difference_between(invitation_.record, make_record(volume, request_)))
    throw Error(concat("rank 0 began ", request_.name, ' ', *difference,
                       "; all ranks need the same hst and the same input files"));
  store_ = format.make_store({work.volume_path(), request_.name, parts_folder_name(path), volume, invitation_.record});
  store_->open(File::Mode::update);
}

void GuestOutput::write(Index slice, Range rows, std::span<const std::byte> samples) {
  store_->write(slice, rows, samples);
}

void GuestOutput::commit(Range slices) {
  const std::lock_guard lock(mutex_);
  committed_.push_back(slices);
}

std::vector<Range> GuestOutput::sync() {
  std::unique_lock lock(mutex_);
  std::vector<Range> slices = std::exchange(committed_, {});
  lock.unlock();
  if (!slices.empty()) sync_slices(*store_, slices);
  return slices;
}

}  // namespace hst
