#include "engine/references/references.hpp"

#include <algorithm>
#include <numeric>

#include "engine/references/averager.hpp"
#include "engine/references/bad_pixels.hpp"
#include "filters/base/ranges.hpp"

namespace hst {
namespace {

// Turns a flat into the beam during one projection, with 0 where there is none. Gives its mean, or 0 if it shows none.
double subtract_dark(std::span<float> flat, std::span<const float> dark, double exposure, Index rows,
                     ThreadPool& threads) {
  const Index columns = std::ssize(flat) / rows;
  const auto scale = static_cast<float>(1 / exposure);
  std::vector<double> sums(rows), lit_sums(rows);
  threads.for_each(rows, [&](Index row, int) {
    double sum = 0, lit_sum = 0;
    for (Index i = row * columns; i < (row + 1) * columns; ++i) {
      const float beam = (flat[i] - dark[i]) * scale, usable = is_finite(beam) ? beam : 0;
      sum += usable;
      lit_sum += flat[i] = std::max(usable, 0.0F);
    }
    sums[row] = sum;
    lit_sums[row] = lit_sum;
  });
  // Noise about the dark lights half of the pixels, and its mean is nothing beside that of its positive half.
  const double sum = std::accumulate(sums.begin(), sums.end(), 0.0);
  return sum > std::accumulate(lit_sums.begin(), lit_sums.end(), 0.0) / 2 ? sum / static_cast<double>(flat.size()) : 0;
}

// The pixels that are too far from a good one to be filled.
Index count_stranded(const std::vector<float>& beam, Index columns) {
  Index stranded = 0;
  for (Range row{0, columns}; row.end <= std::ssize(beam); row = row.shifted(columns))
    for_each_run(
        row, [&](Index i) { return beam[i] == 0; },
        [&](Range run) {
          const Index good_sides = (run.begin > row.begin ? 1 : 0) + (run.end < row.end ? 1 : 0);
          stranded += std::max<Index>(run.size() - good_sides * fill_reach, 0);
        });
  return stranded;
}

// The planes of `images` are the dark and then the beams. The host holds only two at a time.
class ReferenceLoading {
 public:
  ReferenceLoading(Backend& queue, const Source& source, Range rows, View<float> images, const Observer& observer)
      : queue_(queue), source_(source), scan_(source.info()), rows_(rows), images_(images), observer_(observer) {}

  // Both give the series in use.
  std::vector<Index> neutral() {
    put(0, dark_ = std::vector<float>(pixels(), 0));
    beam_.assign(pixels(), 1);
    return {0};
  }

  std::vector<Index> averaged(Average average, bool repairs, const Machine& machine) {
    Averager averager(source_, rows_, average, machine, observer_);
    put(0, dark_ = averager.of(Reference::dark, {0, scan_.darks}));
    std::vector<double> levels;
    Range frames;
    for (const FlatSeries& series : scan_.flats) {
      frames = {frames.end, frames.end + series.frames};
      beam_ = {};
      beam_ = averager.of(Reference::flat, frames);
      levels.push_back(subtract_dark(beam_, dark_, series.exposure, rows_.size(), averager.threads()));
      if (repairs) mark_weak_pixels({rows_, dark_, beam_}, averager.threads());
      if (scan_.flats.size() > 1) put(std::ssize(levels), beam_);
    }
    std::vector<Index> lit = lit_series(levels);
    if (repairs)
      mark_faulty_pixels(source_, {rows_, dark_, beam_}, machine.host_bytes / 8, averager.threads(), observer_);
    return lit;
  }

  // Between a live series and a dead one, the flat would fade to nothing and the transmission soar.
  void share_bad_pixels(Index series_count, bool repairs) {
    const Index first = rows_.begin * scan_.columns;
    Index listed = 0;
    for (const Index pixel : scan_.bad_pixels) {
      if (!Range{0, pixels()}.contains(pixel - first)) continue;
      beam_[pixel - first] = 0;
      ++listed;
    }
    put(1, beam_);
    const Index bad = std::count(beam_.begin(), beam_.end(), 0.0F);
    for (Index plane = 2; bad > 0 && plane <= series_count; ++plane) {
      std::vector<float> other = get(plane);
      for (Index i = 0; i < pixels(); ++i) other[i] = beam_[i] == 0 ? 0 : other[i];
      put(plane, other);
    }
    if (bad > 0) tell_of(bad, listed, repairs);
  }

 private:
  Index pixels() const { return rows_.size() * scan_.columns; }
  std::vector<float> get(Index plane) const { return queue_.download(images_.row(plane, 0), pixels()); }
  void put(Index plane, const std::vector<float>& image) const {
    queue_.copy({images_.row(plane, 0), image.data(), pixels() * bytes_of<float>});
    queue_.wait();
  }

  // Moves them to the first planes, and leaves the first in `beam_`, with the bad pixels of all.
  std::vector<Index> lit_series(const std::vector<double>& levels) {
    const double brightest = *std::max_element(levels.begin(), levels.end());
    if (brightest <= 0)
      throw Error(concat(scan_.name, ": the flats are no brighter than the darks in rows ", rows_.begin, " to ",
                         rows_.end - 1, ", so they show no beam; give others with --flats or --darks"));
    if (levels.size() == 1) return {0};
    std::vector<Index> lit;
    for (Index series = 0; series < std::ssize(levels); ++series) {
      if (levels[series] < brightest / 10) {
        observer_.warn(concat("flat series ", series + 1, " of ", levels.size(), " has ",
                              rounded_text(100 * levels[series] / brightest, 1),
                              " % of the brightest one's beam, as if taken with none; it is left out"));
        continue;
      }
      lit.push_back(series);
      const std::vector<float> own = get(series + 1);
      if (std::ssize(lit) != series + 1) put(std::ssize(lit), own);
      if (lit.size() == 1) beam_ = own;
      for (Index i = 0; i < pixels(); ++i) beam_[i] = own[i] == 0 ? 0 : beam_[i];
    }
    return lit;
  }

  void tell_of(Index bad, Index listed, bool repairs) const {
    if (!repairs)
      return observer_.warn(
          concat(count_text(bad, "dead pixel"), ", where a flat is not above the dark: taken as full transmission"));
    if (listed > 0) observer_.note(concat(count_text(listed, "pixel"), " listed as bad: filled from the neighbours"));
    if (bad > listed)
      observer_.warn(
          concat(count_text(bad - listed, "bad pixel"), " (dead, stuck or marked): filled from the neighbours"));
    if (const Index stranded = count_stranded(beam_, scan_.columns); stranded > 0)
      observer_.warn(concat(count_text(stranded, "bad pixel"), " with no good one within ", fill_reach,
                            " columns: taken as full transmission"));
  }

  Backend& queue_;
  const Source& source_;
  const ScanInfo& scan_;
  Range rows_;
  View<float> images_;
  const Observer& observer_;
  std::vector<float> dark_, beam_;
};

}  // namespace

References::References(Arena& arena, const ScanInfo& scan, InputKind input, Range rows)
    : rows_(rows), has_flats_(input == InputKind::counts) {
  const Shape image{1, rows.size(), scan.columns};
  if (has_flats_ || !scan.bad_pixels.empty()) {
    images_ = arena.take<float>((1 + (has_flats_ ? std::ssize(scan.flats) : 1)) * image.size());
    // The dark, a flat, and the flat's sums in double precision.
    averaging_bytes_ = 4 * image.size() * bytes_of<float> + scan.bytes_per_reader;
    return;
  }
  const auto all = [&](float value) {
    return View<const float>{arena.upload<float>(scan.columns, [&] { return std::vector(scan.columns, value); }).data,
                             image};
  };
  dark_ = all(0);
  beam_ = all(1);
}

void References::load(Backend& queue, const Source& source, Average average, bool repairs, const Machine& machine,
                      const Observer& observer) {
  const ScanInfo& scan = source.info();
  course_ = FlatCourse(scan);
  if (!has_flats_) course_.keep_only({0});
  if (images_.count == 0) return;
  const View<float> images = images_.view({images_.count / (rows_.size() * scan.columns), rows_.size(), scan.columns});
  ReferenceLoading loading(queue, source, rows_, images, observer);
  course_.keep_only(has_flats_ ? loading.averaged(average, repairs, machine) : loading.neutral());
  loading.share_bad_pixels(course_.series_count(), repairs);
  dark_ = images.planes({0, 1});
  beam_ = images.planes({1, 1 + course_.series_count()});
}

}  // namespace hst
