// Which flats serve each projection, and how bright its beam is beside theirs.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "filters/stages/correct.hpp"
#include "hst/source.hpp"

namespace hst {

class FlatCourse {
 public:
  // The scan's monitor is trusted. Flats without readings count as 1.
  explicit FlatCourse(const ScanInfo& scan = {}) : monitor_(scan.monitor.projections) {
    auto reading = scan.monitor.flats.begin();
    for (const FlatSeries& series : scan.flats) {
      series_.push_back({series.position});
      if (scan.monitor.flats.empty()) continue;
      series_.back().monitor =
          std::accumulate(reading, reading + series.frames, 0.0) / static_cast<double>(series.frames);
      reading += series.frames;
    }
    if (series_.empty()) series_.emplace_back();
  }

  Index series_count() const { return std::ssize(series_); }
  void keep_only(const std::vector<Index>& ascending) {
    for (std::size_t i = 0; i < ascending.size(); ++i) series_[i] = series_[ascending[i]];
    series_.resize(ascending.size());
  }

  FlatMix mix_for(Index projection) const {
    const auto at = static_cast<double>(projection);
    const auto next = static_cast<int>(std::ranges::upper_bound(series_, at, {}, &Series::position) - series_.begin());
    const int before = std::max(next - 1, 0), after = std::min(next, static_cast<int>(series_count()) - 1);
    const Series &from = series_[before], &to = series_[after];
    const double share = before == after ? 0 : (at - from.position) / (to.position - from.position);
    if (monitor_.empty()) return {before, after, static_cast<float>(share)};
    // Each series is brought to the projection's beam, and then they are mixed.
    const double of_after = share * monitor_[projection] / to.monitor;
    const double gain = (1 - share) * monitor_[projection] / from.monitor + of_after;
    return {before, after, static_cast<float>(of_after / gain), static_cast<float>(gain)};
  }

 private:
  struct Series {
    double position = 0, monitor = 1;
  };

  std::vector<Series> series_;
  std::vector<double> monitor_;  // For each projection, or empty.
};

}  // namespace hst
