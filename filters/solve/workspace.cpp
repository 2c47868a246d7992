#include "filters/solve/workspace.hpp"

#include <numeric>

#include "filters/project/fill.hpp"

namespace hst {
namespace {

// An odd number of cache lines between arrays keeps their rows from evicting each other.
Index stride_for(const Shape& shape) { return round_up(shape.size(), 64) + 96; }

PairSpec placed(PairSpec spec, const Machine& machine, Index volumes, Index sinograms) {
  const Index bytes = (volumes * spec.volume().size() + sinograms * spec.projections().size()) * bytes_of<float>;
  if (machine.device.is_gpu && !spec.upright && bytes > machine.device_bytes / 4 * 3)
    spec.relay_bytes = std::max<Index>(machine.device_bytes / 4, 1);
  return spec;
}

}  // namespace

Workspace::Workspace(Arena& arena, const PairSpec& spec, Index volumes, Index sinograms)
    : backend_(arena.backend()),
      pair_(arena, placed(spec, arena.machine(), volumes, sinograms)),
      volume_count_(volumes),
      sinogram_count_(sinograms),
      volume_stride_(stride_for(spec.volume())),
      sinogram_stride_(stride_for(spec.projections())),
      planes_(spec.depth) {
  const Index floats = volumes * volume_stride_ + sinograms * sinogram_stride_;
  memory_ = is_on_host()
                ? Allocation<float>{reinterpret_cast<float*>(arena.take_staging(floats * bytes_of<float>).data), floats}
                : arena.take<float>(floats);
  const Shape projections = spec.projections();
  const Index planes = std::max(spec.depth, projections.rows);
  partial_ = arena.take<float>(planes * partial_rows * std::max(spec.side, projections.columns));
  totals_ = arena.take<Statistics>(planes);
  factors_ = arena.take<float>(planes);
}

void Workspace::begin_with(Index planes) {
  if (planes > spec().depth) throw Error("internal error: a solve is larger than was planned");
  planes_ = planes;
  if (!is_on_host()) return backend_->zero(memory_.data, memory_.count * bytes_of<float>);
  backend_->wait();
  std::fill_n(memory_.data, memory_.count, 0.0F);
}

View<float> Workspace::volume(Index number) const {
  return dense_view(memory_.data + number * volume_stride_, {planes_, spec().side, spec().side});
}

View<float> Workspace::sinogram(Index number) const {
  const Shape shape = spec().projections();
  return dense_view(memory_.data + volume_count_ * volume_stride_ + number * sinogram_stride_,
                    {spec().upright ? planes_ : shape.rows, shape.planes, shape.columns});
}

std::vector<View<float>> Workspace::arrays() const {
  std::vector<View<float>> all(volume_count_ + sinogram_count_);
  for (Index i = 0; i < std::ssize(all); ++i) all[i] = i < volume_count_ ? volume(i) : sinogram(i - volume_count_);
  return all;
}

void Workspace::forward(View<const float> volume, View<float> sinogram) const {
  pair_.forward(volume, sinogram.transposed(), stop_);
  if (stop_.stop_requested()) throw Cancelled();
}

void Workspace::adjoint(View<const float> sinogram, View<float> volume) const {
  pair_.adjoint(sinogram.transposed(), volume, stop_);
  if (stop_.stop_requested()) throw Cancelled();
}

void Workspace::fill(View<float> out, float value) const { backend_->map({Fill{out, value}}); }

std::vector<double> Workspace::totals_of(View<const float> partial) const {
  backend_->statistics(partial, totals_.data);
  std::vector<double> totals;
  for (const Statistics& plane : backend_->download(totals_.data, partial.shape.planes))
    totals.push_back(plane.non_finite > 0 ? NAN : plane.sum);
  return totals;
}

std::vector<double> Workspace::by_part(std::vector<double> by_plane) const {
  if (spec().upright) return by_plane;
  return {std::accumulate(by_plane.begin(), by_plane.end(), 0.0)};
}

Factor Workspace::factor_by_part(const std::vector<double>& values) const {
  if (values.size() == 1) return {static_cast<float>(values.front())};
  const std::vector<float> floats(values.begin(), values.end());
  backend_->copy({factors_.data, floats.data(), std::ssize(floats) * bytes_of<float>});
  backend_->wait();
  return {.each = factors_.data, .by_plane = 1};
}

}  // namespace hst
