#include "engine/pipeline/loader.hpp"

#include <algorithm>

#include "engine/pipeline/device_decoder.hpp"
#include "filters/device/copy_view.hpp"

namespace hst {

Loader::Loader(WorkerGroup& group, const Source& source, LoadList list, const Ring& ring, std::byte* slots, bool to_gpu)
    : group_(group),
      source_(source),
      on_gpu_(to_gpu ? source.on_gpu() : std::nullopt),
      list_(std::move(list)),
      ring_(ring),
      slots_(slots),
      row_bytes_(source.info().columns * sample_bytes(source.info().type)),
      unfinished_(ring.slots) {
  for (const Range batches : list_.bands) band_ends_.push_back(load_count_ += batches.size());
}

AnyView Loader::slot_of(Index load) const {
  const ScanInfo& scan = source_.info();
  return {slots_ + load % ring_.slots * ring_.slot_bytes,
          scan.type,
          {std::ssize(batch_of(load)), rows_of(load).size(), scan.columns}};
}

// Pieces end where the source's blocks do, so that none is decoded twice for one load.
std::vector<Loader::Piece> Loader::pieces_of(Index load) const {
  const ScanInfo& scan = source_.info();
  const std::vector<Index>& batch = batch_of(load);
  const Range rows = rows_of(load);
  if (on_gpu_) return {{load, {0, std::ssize(batch)}, rows}};
  const Index room = ring_.piece_bytes / row_bytes_, block = std::min(scan.block_projections, std::ssize(batch));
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
  return group_.when([&] { return !waiting_.empty() || begun_ == load_count_ || begun_ < released_ + ring_.slots; },
                     [&]() -> std::optional<Piece> {
                       if (waiting_.empty()) {
                         if (begun_ == load_count_) return std::nullopt;
                         waiting_ = pieces_of(begun_);
                         unfinished_[begun_++ % ring_.slots] = std::ssize(waiting_);
                       }
                       const Piece piece = waiting_.back();
                       waiting_.pop_back();
                       return piece;
                     });
}

// One copy for each run of projections that follow each other.
void Loader::copy_within_gpu(Backend& queue, const Piece& piece) const {
  const std::vector<Index>& batch = batch_of(piece.load);
  const AnyView slot = slot_of(piece.load);
  for (Range run{0, 0}; run.end < std::ssize(batch);) {
    run = {run.end, run.end + 1};
    while (run.end < std::ssize(batch) && batch[run.end] == batch[run.end - 1] + 1) ++run.end;
    copy_view(queue, slot.planes(run),
              rows_in(on_gpu_->planes({batch[run.begin], batch[run.end - 1] + 1}), piece.rows));
  }
}

void Loader::read_all(Backend& queue, std::byte* staging, std::byte* coded, StageTimes& times) {
  DeviceDecoder decoder(queue, staging, coded, ring_.piece_bytes);
  double reading = 0, uploading = 0;
  while (const std::optional<Piece> piece = take_piece()) {
    const ProfiledRange range(queue, "read");
    Stopwatch watch;
    const Range some = piece->projections;
    const auto projections = std::span(batch_of(piece->load)).subspan(some.begin, some.size());
    const AnyView to = rows_in(slot_of(piece->load).planes(some), piece->rows.shifted(-rows_of(piece->load).begin));
    // What the device refuses goes to the host, which says what is wrong with it.
    const auto decode_on_device = [&] {
      const bool is_offered = source_.read_coded(projections, piece->rows, to, decoder);
      reading += watch.lap();
      return decoder.finish() && is_offered;
    };
    if (on_gpu_) {
      copy_within_gpu(queue, *piece);
    } else if (!ring_.decodes || !decode_on_device()) {
      std::byte* read_to = ring_.staged ? staging : static_cast<std::byte*>(to.data);
      source_.read(projections, piece->rows,
                   {read_to, static_cast<std::size_t>(some.size() * piece->rows.size() * row_bytes_)});
      reading += watch.lap();
      if (ring_.staged) copy_view(queue, to, {staging, to.type, to.shape});
    }
    queue.wait();
    uploading += watch.lap();
    group_.update([&] { return --unfinished_[piece->load % ring_.slots] == 0; });
  }
  times.add("read", reading / ring_.threads);
  times.add("upload", uploading / ring_.threads);
}

AnyConstView Loader::wait_for(Index load) {
  return group_.when([&] { return load < begun_ && unfinished_[load % ring_.slots] == 0; },
                     [&] { return read_only(slot_of(load)); });
}

void Loader::release() {
  group_.update([&] { return ++released_ > 0; });
}

}  // namespace hst
