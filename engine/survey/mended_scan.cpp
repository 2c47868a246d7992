#include "engine/survey/mended_scan.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/settings/values.hpp"
#include "filters/base/ranges.hpp"
#include "filters/device/markers.hpp"
#include "hst/error.hpp"

namespace hst {
namespace {

std::vector<Index> frames_left(Index count, const std::vector<Index>& lost) {
  std::vector<Index> left;
  std::ranges::set_difference(positions_in({0, count}), lost, std::back_inserter(left));
  return left;
}

std::vector<double> values_at(const std::vector<double>& values, const std::vector<Index>& places) {
  std::vector<double> some;
  if (places.empty() || places.back() >= std::ssize(values)) return some;
  some.resize(places.size());
  std::ranges::transform(places, some.begin(), [&](Index place) { return values[place]; });
  return some;
}

void keep_only(const std::vector<Index>& projections, ScanInfo& scan) {
  if (std::ssize(projections) == scan.projections) return;
  scan.projections = std::ssize(projections);
  scan.numbers = projections;
  scan.angles_deg = values_at(scan.angles_deg, projections);
  scan.times_s = values_at(scan.times_s, projections);
  for (ScanInfo::Translation& translation : scan.translations)
    translation.pixels = values_at(translation.pixels, projections);
}

Range span_within(const ScanInfo& scan, std::string_view option, const SliceChoice& choice) {
  const Range span{choice.begin, choice.end.value_or(scan.projections)};
  if (span.end > scan.projections || span.empty())
    throw UsageError(concat(option, ' ', to_text(choice), " passes the end: ", scan.name, " has ",
                            count_text(scan.projections, "projection"), ", numbered from 0"));
  return span;
}

Index count_below(const std::vector<Index>& ascending, double limit) {
  return std::ranges::partition_point(ascending, [&](Index one) { return static_cast<double>(one) < limit; }) -
         ascending.begin();
}

// Frames, flats and darks are mixed alike, so the transmission lies between those of the two rows.
template <class Sample>
Sample mixed(Sample above, Sample below, double share_below) {
  const auto is_marked = [](Sample one) { return is_marker(one) || is_marker_as_float(static_cast<float>(one)); };
  if (is_marked(above) || is_marked(below)) return is_marked(above) ? above : below;
  const double from = static_cast<float>(above), value = from + share_below * (static_cast<float>(below) - from);
  if constexpr (std::is_integral_v<Sample>) return static_cast<Sample>(std::llround(value));
  return static_cast<Sample>(static_cast<float>(value));
}

// A patched pixel is as good as the two that it is made of.
void relist(std::vector<Index>& bad_pixels, const std::vector<RowPatch>& patches, Index columns) {
  if (bad_pixels.empty() || patches.empty()) return;
  const auto is_listed = [&](Index row, Index u) { return std::ranges::binary_search(bad_pixels, row * columns + u); };
  std::vector<Index> mended, spoilt, rest;
  for (const RowPatch& patch : patches)
    for (Index u = patch.columns.begin; u < patch.columns.end; ++u)
      (is_listed(patch.above, u) || is_listed(patch.below, u) ? spoilt : mended).push_back(patch.row * columns + u);
  std::ranges::set_difference(bad_pixels, mended, std::back_inserter(rest));
  bad_pixels.clear();
  std::ranges::set_union(rest, spoilt, std::back_inserter(bad_pixels));
}

}  // namespace

std::vector<Index> projections_left_out(const ScanInfo& scan, const Settings& settings) {
  std::vector<bool> is_left_out(scan.projections, settings.projections.has_value());
  const auto mark = [&](std::string_view option, const SliceChoice& choice, bool value) {
    const Range span = span_within(scan, option, choice);
    for (Index k = span.begin; k < span.end; k += choice.step) is_left_out[k] = value;
  };
  if (settings.projections) mark("--projections", *settings.projections, false);
  for (const SliceChoice& choice : settings.exclude) mark("--exclude", choice, true);
  std::vector<Index> left_out = positions_in({0, scan.projections});
  std::erase_if(left_out, [&](Index k) { return !is_left_out[k]; });
  return left_out;
}

ScanInfo chosen_part(ScanInfo scan, const Settings& settings) {
  keep_only(frames_left(scan.projections, projections_left_out(scan, settings)), scan);
  if (settings.projections) scan.name += concat(" with --projections ", to_text(*settings.projections));
  if (!settings.exclude.empty()) scan.name += concat(" with --exclude ", to_text(settings.exclude));
  return scan;
}

MendedScan::MendedScan(const ScanInfo& scan, const Source& reader, Mends mends)
    : reader_(&reader),
      info_(scan),
      projections_(frames_left(scan.projections, mends.lost_projections)),
      flats_(frames_left(scan.flat_frames(), mends.lost_flats)),
      darks_(frames_left(scan.darks, mends.lost_darks)),
      patches_(std::move(mends.patches)) {
  keep_only(projections_, info_);
  info_.darks = std::ssize(darks_);
  info_.monitor = {};
  stated_monitor_ = {scan.monitor.name, values_at(scan.monitor.projections, projections_),
                     values_at(scan.monitor.flats, flats_)};
  double first = 0;
  for (FlatSeries& series : info_.flats) {
    const double end = first + static_cast<double>(series.frames);
    series.frames = count_below(flats_, end) - count_below(flats_, first);
    series.position -= static_cast<double>(count_below(mends.lost_projections, series.position));
    first = end;
  }
  std::erase_if(info_.flats, [](const FlatSeries& series) { return series.frames == 0; });
  if (!mends.lists_bad_pixels) info_.bad_pixels.clear();
  relist(info_.bad_pixels, patches_, scan.columns);
}

template <class Sample, class ReadRow>
void MendedScan::patch(View<Sample> frames, Range rows, const ReadRow& read_row) const {
  std::map<Index, std::vector<Sample>> outside;
  const auto row_of = [&](Index frame, Index row) -> const Sample* {
    if (rows.contains(row)) return frames.row(frame, row - rows.begin);
    const auto [entry, is_new] = outside.try_emplace(row, frames.shape.planes * info_.columns);
    if (is_new) read_row(Range{row, row + 1}, std::span(entry->second));
    return &entry->second[frame * info_.columns];
  };
  for (auto patch = std::ranges::lower_bound(patches_, rows.begin, {}, &RowPatch::row);
       patch != patches_.end() && patch->row < rows.end; ++patch) {
    const double share = static_cast<double>(patch->row - patch->above) /
                         static_cast<double>(std::max<Index>(patch->below - patch->above, 1));
    for (Index frame = 0; frame < frames.shape.planes; ++frame) {
      const Sample *above = row_of(frame, patch->above), *below = row_of(frame, patch->below);
      for (Index u = patch->columns.begin; u < patch->columns.end; ++u)
        frames(frame, patch->row - rows.begin, u) = mixed(above[u], below[u], share);
    }
  }
}

std::vector<Index> MendedScan::numbers_of(std::span<const Index> projections) const {
  std::vector<Index> numbers(projections.size());
  std::ranges::transform(projections, numbers.begin(), [&](Index k) { return projections_.at(k); });
  return numbers;
}

bool MendedScan::read_coded(std::span<const Index> projections, Range rows, const AnyView& out,
                            BlockDecoder& decoder) const {
  const auto patch = std::ranges::lower_bound(patches_, rows.begin, {}, &RowPatch::row);
  return (patch == patches_.end() || patch->row >= rows.end) &&
         reader_->read_coded(numbers_of(projections), rows, out, decoder);
}

void MendedScan::read(std::span<const Index> projections, Range rows, std::span<std::byte> out) const {
  const std::vector<Index> numbers = numbers_of(projections);
  reader_->read(numbers, rows, out);
  visit_type(info_.type, [&]<class Sample>(Sample) {
    patch(dense_view(reinterpret_cast<Sample*>(out.data()), {std::ssize(numbers), rows.size(), info_.columns}), rows,
          [&](Range row, std::span<Sample> to) { reader_->read(numbers, row, std::as_writable_bytes(to)); });
  });
}

void MendedScan::read_reference(Reference kind, Index frame, Range rows, std::span<float> out) const {
  const auto read_rows = [&, number = (kind == Reference::flat ? flats_ : darks_).at(frame)](
                             Range some, std::span<float> to) { reader_->read_reference(kind, number, some, to); };
  read_rows(rows, out);
  patch(dense_view(out.data(), {1, rows.size(), info_.columns}), rows, read_rows);
}

std::optional<AnyConstView> MendedScan::on_gpu() const {
  return patches_.empty() && info_.projections == reader_->info().projections ? reader_->on_gpu() : std::nullopt;
}

}  // namespace hst
