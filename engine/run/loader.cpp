#include "engine/run/loader.hpp"

#include <algorithm>

#include "engine/plan/footprint.hpp"
#include "filters/device/copy_view.hpp"

namespace hst {

Loader::Loader(WorkerGroup& group, Backend& backend, const Source& source, const Job& job, const Plan& plan)
    : group_(group),
      source_(source),
      on_gpu_(backend.device().is_gpu ? source.on_gpu() : std::nullopt),
      plan_(plan),
      row_bytes_(job.scan.columns * sample_bytes(job.scan.type)),
      slot_bytes_(load_bytes(plan, job)),
      load_count_(std::ssize(plan.bands) * plan.batch_count()),
      slots_(backend.allocate(plan.load_slots * slot_bytes_)),
      unfinished_(plan.load_slots) {
  for (Index number = 0; number < plan.batch_count(); ++number) {
    std::vector<Index>& batch = batches_.emplace_back(plan.batch(number));
    // An absent member has no weight, so any projection can stand in for it.
    Index last = 0;
    for (Index& position : batch) last = position = position == AngleGroups::absent ? last : job.projections[position];
  }
}

std::byte* Loader::slot_of(Index load) const { return slots_.as<std::byte>() + load % plan_.load_slots * slot_bytes_; }

// Pieces end where the source's blocks do, so that none is decoded twice for one load.
std::vector<Loader::Piece> Loader::pieces_of(Index load) const {
  const ScanInfo& scan = source_.info();
  const std::vector<Index>& batch = batches_[load % plan_.batch_count()];
  const Range rows = rows_of(load);
  if (on_gpu_) return {{load, {0, std::ssize(batch)}, rows}};
  const Index room = plan_.read_piece_bytes / row_bytes_, block = std::min(scan.block_projections, std::ssize(batch));
  const bool whole_rows = block * rows.size() <= room;
  const Index most_projections = whole_rows ? room / rows.size() : block;
  const Index most_rows = whole_rows ? rows.size() : room / block;

  std::vector<Piece> pieces;
  for (Range some{0, 0}; some.end < std::ssize(batch);) {
    some = {some.end, std::min(some.end + most_projections, std::ssize(batch))};
    const auto splits_block = [&](Index end) {
      return end < std::ssize(batch) && batch[end - 1] / scan.block_projections == batch[end] / scan.block_projections;
    };
    Index end = some.end;
    while (end > some.begin && splits_block(end)) --end;
    if (end > some.begin) some.end = end;
    for (Range part{rows.begin, rows.begin}; part.end < rows.end;) {
      const Index limit = part.end + most_rows, aligned = limit / scan.block_rows * scan.block_rows;
      part = {part.end, limit >= rows.end ? rows.end : aligned > part.end ? aligned : limit};
      pieces.push_back({load, some, part});
    }
  }
  std::reverse(pieces.begin(), pieces.end());
  return pieces;
}

std::optional<Loader::Piece> Loader::take_piece() {
  return group_.when(
      [&] { return !waiting_.empty() || begun_ == load_count_ || begun_ < released_ + plan_.load_slots; },
      [&]() -> std::optional<Piece> {
        if (waiting_.empty()) {
          if (begun_ == load_count_) return std::nullopt;
          waiting_ = pieces_of(begun_);
          unfinished_[begun_++ % plan_.load_slots] = std::ssize(waiting_);
        }
        const Piece piece = waiting_.back();
        waiting_.pop_back();
        return piece;
      });
}

// One copy for each run of projections that follow each other.
void Loader::copy_within_gpu(Backend& queue, const Piece& piece) const {
  const std::vector<Index>& batch = batches_[piece.load % plan_.batch_count()];
  const AnyView slot(slot_of(piece.load), on_gpu_->type,
                     {std::ssize(batch), piece.rows.size(), on_gpu_->shape.columns});
  for (Range run{0, 0}; run.end < std::ssize(batch);) {
    run = {run.end, run.end + 1};
    while (run.end < std::ssize(batch) && batch[run.end] == batch[run.end - 1] + 1) ++run.end;
    copy_view(queue, slot.planes(run),
              rows_in(on_gpu_->planes({batch[run.begin], batch[run.end - 1] + 1}), piece.rows));
  }
}

void Loader::read_all(Backend& queue, std::byte* staging, StageTimes& times) {
  double reading = 0, uploading = 0;
  while (const std::optional<Piece> piece = take_piece()) {
    Stopwatch watch;
    if (on_gpu_) {
      copy_within_gpu(queue, *piece);
    } else {
      const Range rows = rows_of(piece->load), some = piece->projections;
      const Index run_bytes = piece->rows.size() * row_bytes_, frame_bytes = rows.size() * row_bytes_;
      source_.read(std::span(batches_[piece->load % plan_.batch_count()]).subspan(some.begin, some.size()), piece->rows,
                   {staging, static_cast<std::size_t>(some.size() * run_bytes)});
      reading += watch.lap();
      std::byte* to = slot_of(piece->load) + some.begin * frame_bytes + (piece->rows.begin - rows.begin) * row_bytes_;
      queue.copy({to, staging, run_bytes, some.size(), frame_bytes, run_bytes});
    }
    queue.wait();
    uploading += watch.lap();
    group_.update([&] { return --unfinished_[piece->load % plan_.load_slots] == 0; });
  }
  times.add("read", reading / plan_.readers);
  times.add("upload", uploading / plan_.readers);
}

Load Loader::wait_for(Index number) {
  return group_.when([&] { return number < begun_ && unfinished_[number % plan_.load_slots] == 0; },
                     [&] {
                       return Load{slot_of(number), rows_of(number), number % plan_.batch_count()};
                     });
}

void Loader::release() {
  group_.update([&] { return ++released_ > 0; });
}

}  // namespace hst
