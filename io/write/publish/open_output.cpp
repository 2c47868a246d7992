#include "io/write/publish/open_output.hpp"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <random>

#include "filters/base/stopwatch.hpp"
#include "io/base/paths.hpp"
#include "io/write/publish/journal.hpp"
#include "io/write/publish/output_notes.hpp"
#include "io/write/publish/shared_output.hpp"
#include "io/write/publish/target.hpp"
#include "io/write/publish/work_folder.hpp"
#include "io/write/record/input_watch.hpp"
#include "io/write/record/record.hpp"

namespace hst {
namespace {

void check_present(const std::vector<StoredFile>& files) {
  for (const StoredFile& file : files)
    if (const auto status = paths::status_of(file.path); !status || status->bytes < file.bytes)
      throw Error(concat(file.path, status ? " has been cut short" : " has been removed"));
}

class StagedOutput : public Output {
 public:
  StagedOutput(OutputRequest request, Observer observer)
      : request_(std::move(request)),
        observer_(std::move(observer)),
        inputs_(request_.inputs),
        format_(format_for(request_.name, request_.asked && request_.asked->series)),
        path_(paths::resolved(request_.name)),
        work_(path_, request_.name, format_) {
    check_target(request_, format_, work_);
    work_.check_free();
    check_may_replace();
  }

  ~StagedOutput() override {
    try {
      abandon();
    } catch (const std::exception&) {
      // The error that ended the run is the one to report.
    }
  }

  EarlierRun earlier_run() const override {
    if (work_.is_publishing()) {
      const std::string record = format_.record_of(work_.volume_path());
      if (!record.empty()) return {record};
    } else if (const auto state = read_state(work_.state_path()); state && paths::exists(work_.volume_path())) {
      return {state->record, true};
    }
    return {format_.record_of(path_)};
  }

  void discard_kept_slices() override { may_keep_ = false; }

  void begin(const VolumeInfo& volume) override {
    if (&format_for(request_.name, volume.series.has_value()) != &format_)
      throw Error(concat("internal error: the request for ", request_.name, " and its volume differ about the series"));
    volume_ = volume;
    record_ = make_record(volume, request_);
    inputs_.check(request_.name);
    rows_written_ = std::vector<std::atomic<Index>>(volume.shape.planes);
    naming_the_output([&] {
      work_.lock(observer_);
      check_may_replace();
      if (work_.is_publishing()) {
        work_.finish_publishing();
        check_target(request_, format_, work_);
      }
      replaces_ = stamp();
      if (request_.resume && (resume_unfinished() || accept_finished())) return;
      start_afresh();
    });
  }

  bool has(Range slices) const override {
    // The scores of a sweep need every slice.
    if (!volume_.sweep.empty()) return false;
    const auto run =
        std::partition_point(kept_.begin(), kept_.end(), [&](Range kept) { return kept.end < slices.end; });
    return slices.empty() || (run != kept_.end() && run->contains(slices));
  }

  void write(Index slice, Range rows, std::span<const std::byte> samples) override {
    if (!Range{0, volume_.shape.planes}.contains(slice) || !Range{0, volume_.shape.rows}.contains(rows) ||
        std::ssize(samples) != rows.size() * volume_.row_bytes())
      throw Error(concat("rows ", rows.begin, ':', rows.end, " of slice ", slice, " do not fit ", request_.name));
    if (was_finished_ || has({slice, slice + 1})) return;
    naming_the_output([&] { store_->write(slice, rows, samples); });
    rows_written_[slice] += rows.size();
  }

  Delivery delivery() const override { return store_->delivery(); }

  void write_coarse(Index level, Index slice, Range rows, std::span<const std::byte> samples) override {
    if (!was_finished_) naming_the_output([&] { store_->write_coarse(level, slice, rows, samples); });
  }

  void write_blocks(Index level, Index slice, Index first_block, Streams streams) override {
    if (was_finished_ || (level == 0 && has({slice, slice + 1}))) return;
    naming_the_output([&] { store_->write_blocks(level, slice, first_block, streams); });
    if (level > 0) return;
    const BlockGrid grid = blocks_in(volume_, delivery().blocks.value());
    rows_written_.at(slice) += grid.rows_ended_by({first_block, first_block + std::ssize(streams)}).size();
  }

  void commit(Range slices) override {
    if (!journal_ || slices.empty()) return;
    check_written(slices);
    naming_the_output([&] { journal_->add(slices); });
    if (volume_.tolerance) check_room_at_this_rate(slices.size());
  }

  void finish() override {
    if (was_finished_) return;
    const Range all{0, volume_.shape.planes};
    check_written(all);
    naming_the_output([&] {
      if (journal_) close_journal();
      check_files({all});
      if (!journal_ || count_of(journal_->recorded()) != all.size()) sync_slices(*store_, {all});
      store_->complete(observer_);
      std::vector<std::string> added;
      for (const StoredFile& file : store_->completing_files()) added.push_back(file.path);
      paths::sync_files(added);
      observer_.throw_if_stopped();
      inputs_.check(request_.name);
      if (!request_.overwrite && stamp() != replaces_)
        throw Error(
            concat("something else has written ", request_.name, " during this run; move it away, and run again"));
      work_.publish();
    });
    journal_.reset();
    open_published();
    if (format_.form == OutputFormat::Form::numbered_files)
      tell_of_numbered_files(request_.name, *store_, volume_, observer_);
    tell_how_to_reconstruct(request_.name, volume_, observer_);
    try {
      work_.remove();
    } catch (const SystemError& error) {
      observer_.warn(concat(request_.name, " is whole, but hst ", error.what()));
    }
  }

  std::string checkpoint_folder() const override { return journal_ ? work_.solves_path() : ""; }

  void read(Index slice, Range rows, std::span<std::byte> samples) override { store_->read(slice, rows, samples); }

  Invitation invite() override {
    Invitation invitation{record_, to_text(std::random_device()())};
    naming_the_output([&] { paths::replace_file(work_.token_path(), invitation.token); });
    return invitation;
  }

  std::vector<std::vector<Range>> deal() const override {
    return deal_slices(
        store_->blocks(),
        [&](Index slice) {
          return !has({slice, slice + 1});
        },
        request_.writers);
  }

  void accept(Range slices) override {
    for (Index slice = slices.begin; slice < slices.end; ++slice) rows_written_.at(slice) = volume_.shape.rows;
    commit(slices);
  }

 private:
  // Users know the output by its name, not by its temporary files.
  template <class Work>
  void naming_the_output(const Work& work) const {
    try {
      work();
    } catch (const SystemError& error) {
      if (error.code() != ENOSPC && error.code() != EDQUOT && error.code() != EFBIG) throw;
      throw Error(concat(SystemError("cannot write " + request_.name, error.code()).what(),
                         "; make room, or write to another disk"));
    }
  }

  std::string stamp() const { return stamp_of_output(path_, format_, work_.path()); }

  void check_may_replace() const {
    if (request_.overwrite || request_.resume) return;
    if (work_.is_publishing())
      throw UsageError(
          concat("an interrupted run had all but finished ", request_.name, "; add --resume or --overwrite"));
    if (stamp().empty()) return;
    if (format_.form == OutputFormat::Form::numbered_files)
      throw UsageError(concat(format_.own_files(path_).front(), " exists; add --overwrite to replace that series, ",
                              "or choose another output"));
    throw UsageError(concat(request_.name, format_.is_folder() ? " exists and is not empty" : " exists",
                            "; add --overwrite to replace ", format_.is_folder() ? "what hst wrote there" : "it",
                            ", or choose another output"));
  }

  std::unique_ptr<Store> make_store(const std::string& path) const {
    return format_.make_store({path, request_.name, parts_folder_name(path_), volume_, record_, request_.parts,
                               request_.single_image && volume_.shape.planes == 1, request_.writers});
  }

  void open_store(const std::string& path, File::Mode mode, const std::vector<Range>& slices) {
    store_ = make_store(path);
    store_->open(mode);
    check_files(slices);
  }

  void check_files(const std::vector<Range>& slices) const {
    for (const Range range : slices) {
      if (range.end > volume_.shape.planes) throw Error(work_.state_path() + " is damaged");
      check_present(store_->files_of(range));
    }
  }

  // As a reader will find it.
  void open_published() {
    open_store(path_, File::Mode::read, {{0, volume_.shape.planes}});
    check_present(store_->completing_files());
  }

  void check_written(Range slices) const {
    for (Index slice = slices.begin; slice < slices.end; ++slice)
      if (rows_written_.at(slice) < volume_.shape.rows && !has({slice, slice + 1}))
        throw Error(concat("slice ", slice, " of ", request_.name, " was never written in full"));
  }

  void check_room(Index slices_kept) const {
    // Slices that were written but never committed are written again in place.
    const Index present = std::max(slices_kept * volume_.slice_bytes(), paths::allocated_bytes(work_.path()));
    check_space(request_.name, work_.path(), store_->bytes() - present, !replaces_.empty());
  }

  // How far a volume shrinks shows only on the way. Later slices may shrink more, so only a wide miss ends the run.
  void check_room_at_this_rate(Index more_slices) {
    const Index all = volume_.shape.planes, done = slices_committed_ += more_slices;
    const Index free = paths::free_bytes(work_.path()).value_or(INT64_MAX);
    const auto is_first_past = [&](Index slices) { return done >= slices && done - more_slices < slices; };
    if (!is_first_past(ceil_div(all, 8)) || free > all * volume_.slice_bytes()) return;
    Index begun = 0;
    for (Index slice = 0; slice < all; ++slice) begun += rows_written_[slice] > 0 || has({slice, slice + 1}) ? 1 : 0;
    const Index needed = paths::allocated_bytes(work_.path()) / begun * (all - begun);
    // Other ranks' slices are on the disk before they are known here.
    if (request_.writers == 1 && needed / 2 > free)
      check_space(request_.name, work_.path(), needed, !replaces_.empty());
  }

  void close_journal() {
    Stopwatch watch;
    journal_->close();
    const double waited = watch.lap();
    if (!volume_.tolerance && waited > 1 && journal_->busy_share() > 0.5)
      observer_.note(concat("the disk held this run up, by ", rounded_text(waited, 1),
                            " s at its end alone; --compress noise writes a fraction of the bytes"));
  }

  bool resume_unfinished() {
    const std::optional<RunState> state = read_state(work_.state_path());
    if (!state || !paths::exists(work_.volume_path())) return false;
    const auto difference =
        state->record.empty() ? "by a later version of hst, or is damaged" : difference_between(state->record, record_);
    if (difference && may_keep_)
      throw UsageError(concat("cannot resume ", request_.name, ": what exists of it was made ", *difference,
                              "; repeat that run's call, or start afresh without --resume"));
    if (!request_.overwrite && !replaces_.empty() && replaces_ != state->replaces)
      throw UsageError(
          concat(request_.name, " has been written since the interrupted run; add --overwrite to replace it"));
    if (!may_keep_) {
      start_afresh();
      return true;
    }
    try {
      open_store(work_.volume_path(), File::Mode::update, state->slices);
    } catch (const Error& error) {
      observer_.warn(concat("cannot resume ", request_.name, " (", error.what(), "); starting afresh"));
      start_afresh();
      return true;
    }
    work_.check_can_publish();
    kept_ = merged_ranges(state->slices);
    store_->drop_all_but(kept_);
    check_room(volume_.tolerance ? 0 : count_of(kept_));
    observer_.note(concat("resuming ", request_.name, ": ", count_of(kept_), " of ",
                          count_text(volume_.shape.planes, "slice"), " are done"));
    warn_of_another_version(request_.name, state->record, record_, observer_);
    journal_.emplace(work_.state_path(), RunState{record_, replaces_, kept_}, *store_);
    return true;
  }

  // Whether the output is there already, just as this run would make it.
  bool accept_finished() {
    if (replaces_.empty()) return false;
    std::string earlier;
    try {
      earlier = format_.record_of(path_);
      if (earlier.empty()) throw Error("it is damaged or cut short, or hst did not write it");
      if (const auto difference = difference_between(earlier, record_)) throw Error("it was made " + *difference);
      open_published();
    } catch (const Error& error) {
      if (request_.overwrite) return false;
      throw UsageError(concat("cannot resume ", request_.name, ": ", error.what(),
                              "; add --overwrite to replace it, or choose another output"));
    }
    kept_ = {{0, volume_.shape.planes}};
    was_finished_ = true;
    work_.remove();
    observer_.note(concat(request_.name, " is already whole"));
    warn_of_another_version(request_.name, earlier, record_, observer_);
    return true;
  }

  void start_afresh() {
    store_ = make_store(work_.volume_path());
    const std::optional<RunState> state = read_state(work_.state_path());
    // The files of an interrupted run may be what fills the disk, so they go first.
    if (state && !request_.resume && !request_.overwrite)
      observer_.warn(concat("discarding ", count_text(count_of(state->slices), "slice"),
                            " that an interrupted run left in ", work_.path(), "; --resume would have kept them"));
    work_.clear();
    check_room(0);
    paths::make_folder(paths::folder_of(work_.volume_path()));
    store_->create();
    work_.check_can_publish();
    // Without settings, nothing could tell a later run that these slices are the ones it wants.
    if (volume_.settings && volume_.sweep.empty())
      journal_.emplace(work_.state_path(), RunState{record_, replaces_, {}}, *store_);
    // A solve has something to keep long before its first slice.
    if (journal_ && volume_.settings->method != MethodKind::fbp) journal_->add({});
  }

  // Keeps what a later run can use, and else leaves nothing.
  void abandon() {
    if (!work_.is_locked()) return;
    const bool has_run = journal_.has_value();
    journal_.reset();
    store_.reset();
    const std::optional<RunState> state = read_state(work_.state_path());
    const bool has_solve = paths::exists(work_.solves_path());
    const bool has_work =
        state && (has_solve || !state->slices.empty() || !has_run) && paths::exists(work_.volume_path());
    if (!work_.is_publishing() && !has_work) return work_.remove();
    if (!state || !has_run) return;
    if (const auto input = inputs_.changed(); input && !work_.is_publishing()) {
      work_.remove();
      return observer_.note(concat("no slice is kept, since ", *input, " has changed"));
    }
    observer_.note(concat(count_of(state->slices), " of ", count_text(volume_.shape.planes, "slice"),
                          has_solve ? ", and the state of the solve," : "", " are kept in ", work_.path(),
                          "; run again with --resume to finish, or remove that folder"));
  }

  OutputRequest request_;
  Observer observer_;
  InputWatch inputs_;
  const OutputFormat& format_;
  std::string path_;
  WorkFolder work_;

  VolumeInfo volume_;
  std::string record_, replaces_;
  std::vector<Range> kept_;  // From earlier runs; in order, and apart.
  bool may_keep_ = true, was_finished_ = false;
  std::vector<std::atomic<Index>> rows_written_;
  std::atomic<Index> slices_committed_ = 0;
  std::unique_ptr<Store> store_;
  std::optional<Journal> journal_;
};

}  // namespace

std::unique_ptr<Output> open_output(const OutputRequest& request, const Observer& observer) {
  return std::make_unique<StagedOutput>(request, observer);
}

}  // namespace hst
