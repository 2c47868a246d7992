#include "engine/axis/blended_views.hpp"

#include <algorithm>
#include <mutex>

#include "engine/axis/axis_search.hpp"

namespace hst {
namespace {

// The sums are doubles, so that the order in which the threads come does not show.
class BlendSums final : public Sink {
 public:
  BlendSums(std::span<const Blend> views, const Shape& shape, Index rows_a_line)
      : rows_a_line_(rows_a_line),
        storage_(shape.size()),
        sums_(dense_view(storage_.data(), shape)),
        locks_(shape.planes) {
    for (const Blend& view : views) projections_.insert(projections_.end(), {view.first, view.second});
    std::ranges::sort(projections_);
    projections_.erase(std::unique(projections_.begin(), projections_.end()), projections_.end());
    uses_.resize(projections_.size());
    for (Index view = 0; view < shape.rows; ++view) {
      const auto use = [&](Index projection, double share) {
        uses_[std::ranges::lower_bound(projections_, projection) - projections_.begin()].emplace_back(
            view, share / static_cast<double>(rows_a_line));
      };
      use(views[view].first, 1 - views[view].share_of_second);
      use(views[view].second, views[view].share_of_second);
    }
  }

  const std::vector<Index>& projections() const { return projections_; }
  View<const double> sums() const { return sums_; }

 private:
  void begin(const VolumeInfo& /*volume*/) override {}

  void write(Index row, Range projections, std::span<const std::byte> samples) override {
    const auto* values = reinterpret_cast<const float*>(samples.data());
    const std::lock_guard lock(locks_[row / rows_a_line_]);
    for (Index k = projections.begin; k < projections.end; ++k, values += sums_.shape.columns)
      for (const auto& [view, share] : uses_[k]) {
        double* sums = sums_.row(row / rows_a_line_, view);
        for (Index u = 0; u < sums_.shape.columns; ++u) sums[u] += share * values[u];
      }
  }

  Index rows_a_line_;
  std::vector<double> storage_;
  View<double> sums_;
  std::vector<Index> projections_;
  std::vector<std::vector<std::pair<Index, double>>> uses_;  // For each projection: a view, and its share in it.
  std::vector<std::mutex> locks_;
};

}  // namespace

BlendedViews::BlendedViews(ScanSession& session, const Job& job, const std::vector<Blend>& views, Range rows,
                           Index rows_a_line, Index bin)
    : shape_{rows.size() / rows_a_line, std::ssize(views), session.scan().columns / bin},
      held_(session, {.host = std::max<Index>(shape_.size() * bytes_of<float> - unbudgeted_view_bytes, 0)}),
      values_(shape_.size()) {
  const Index view_bytes = shape_.planes * shape_.columns * bytes_of<double>;
  const Index together = std::clamp<Index>(session.machine().host_bytes / 8 / view_bytes, 1, shape_.rows);
  const Range used{rows.begin, rows.begin + shape_.planes * rows_a_line};
  for (Index part = 0; part < ceil_div(shape_.rows, together); ++part) {
    const Range some = Range{0, shape_.rows}.piece(part, together);
    const ScanSession::Hold held(session, {.host = together > 1 ? some.size() * view_bytes : 0});
    BlendSums blends({views.begin() + some.begin, views.begin() + some.end},
                     {shape_.planes, some.size(), shape_.columns}, rows_a_line);
    session.run_aside(session.plan_aside(search_job(job, bin, blends.projections(), used)), &blends);
    for (Index line = 0; line < shape_.planes; ++line)
      std::copy_n(blends.sums().row(line, 0), some.size() * shape_.columns, view().row(line, some.begin));
  }
}

}  // namespace hst
