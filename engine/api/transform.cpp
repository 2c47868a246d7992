#include "hst/transform.hpp"

#include <algorithm>
#include <mutex>

#include "engine/api/reachable.hpp"
#include "engine/devices/open_device.hpp"
#include "engine/plan/make_chain.hpp"
#include "engine/settings/table.hpp"
#include "filters/project/pair.hpp"

namespace hst {
namespace {

const Settings& checked_for_transform(const Settings& settings) {
  constexpr std::string_view taken[] = {"center", "center-row", "tilt",   "roll",
                                        "depth",  "projector",  "device", "threads"};
  for (const Setting& setting : settings_table())
    if (setting.get(settings) != setting.get({}) && std::ranges::count(taken, setting.name) == 0)
      throw UsageError(concat("a transform does not take the setting '", setting.name, "'"));
  check_settings(settings);
  return settings;
}

PairSpec pair_for(std::span<const double> angles_deg, Index rows, Index columns, const Settings& settings, Index size) {
  if (std::min(rows, columns) < 1 || std::max(rows, columns) > max_detector_side)
    throw UsageError(
        concat("shape: a detector has 1 to ", max_detector_side, " pixels a side, not ", rows, " x ", columns));
  if (size < 0 || size > max_detector_side)
    throw UsageError(concat("size: a slice has 1 to ", max_detector_side, " pixels a side, not ", size));
  if (angles_deg.empty() || std::ssize(angles_deg) > max_projections)
    throw UsageError(concat("angles: expected 1 to ", max_projections, ", not ", angles_deg.size()));
  check_angles(angles_deg, std::ssize(angles_deg));
  const Detector detector{rows,
                          columns,
                          {settings.center.value_or((columns - 1) / 2.0),
                           settings.center_row.value_or((rows - 1) / 2.0), settings.tilt_deg, settings.roll_deg}};
  const Index depth = depth_of(rows, settings);
  return {detector,
          {detector, {angles_deg.begin(), angles_deg.end()}},
          size > 0 ? size : columns,
          depth,
          rows_are_planes(detector, depth)};
}

// The texture unit's weights are too coarse for a default that gradients rely on.
PairSpec with_projector(PairSpec spec, const DeviceInfo& device, Projector asked) {
  spec.projector = choose_projector(device, {asked}, spec.upright, spec.depth).projector;
  if (spec.projector == Projector::texture && asked == Projector::automatic) spec.projector = Projector::exact;
  return spec;
}

}  // namespace

class Transform::State {
 public:
  State(const PairSpec& spec, const Settings& settings, void* cuda_stream)
      : backend_(open_backend(settings.device, static_cast<int>(settings.threads.value_or(0)), {}, cuda_stream)),
        stream_(cuda_stream),
        arena_(machine_of(std::array{backend_.get()}, {}), backend_.get()),
        pair_(arena_, with_projector(spec, backend_->device(), settings.projector)) {
    backend_->wait();
  }

  const PairSpec& spec() const { return pair_.spec(); }
  const DeviceInfo& device() const { return backend_->device(); }

  void run(View<const float> in, View<float> out, bool is_forward) {
    const std::lock_guard lock(mutex_);
    const char *in_name = is_forward ? "volume" : "projections", *out_name = is_forward ? "projections" : "volume";
    const Memory from = memory_of(device(), in_name, in), to = memory_of(device(), out_name, out);
    check_shape(in_name, in.shape, is_forward ? spec().volume() : spec().projections());
    check_shape(out_name, out.shape, is_forward ? spec().projections() : spec().volume());
    check_apart(in, out);
    const auto apply = [&](View<const float> one, View<float> other) {
      is_forward ? pair_.forward(one, other) : pair_.adjoint(one, other);
    };
    const bool on_gpu = from == Memory::device && to == Memory::device;
    if (on_gpu && stream_ != nullptr) return apply(in, out);
    if (from == Memory::device || to == Memory::device) wait_for_stream(device().ordinal, stream_);

    // Upright slices come from the host a few at a time, so the arrays may be larger than the GPU's memory.
    const Range slices{0, spec().depth};
    const Index together = spec().upright && device().is_gpu && !on_gpu ? 128 : slices.size();
    for (Index i = 0; i < ceil_div(slices.size(), together); ++i) {
      const auto part_of = [&](auto array, bool is_volume) {
        return !spec().upright ? array
               : is_volume     ? array.planes(slices.piece(i, together))
                               : array.rows(slices.piece(i, together));
      };
      const Reachable source(*backend_, from, part_of(in, is_forward));
      const Reachable result(*backend_, to, part_of(out, !is_forward));
      apply(source.uploaded(), result.view());
      result.download();
    }
  }

 private:
  std::unique_ptr<Backend> backend_;
  void* stream_;
  Arena arena_;
  ProjectorPair pair_;
  std::mutex mutex_;
};

Transform::Transform(std::span<const double> angles_deg, Index rows, Index columns, const Settings& settings,
                     Index size, void* cuda_stream)
    : state_(std::make_shared<State>(pair_for(angles_deg, rows, columns, checked_for_transform(settings), size),
                                     settings, cuda_stream)) {}

Shape Transform::volume_shape() const { return state_->spec().volume(); }
Shape Transform::projections_shape() const { return state_->spec().projections(); }
std::string Transform::device() const { return state_->device().name(); }

void Transform::forward(View<const float> volume, View<float> projections) const {
  state_->run(volume, projections, true);
}
void Transform::adjoint(View<const float> projections, View<float> volume) const {
  state_->run(projections, volume, false);
}

}  // namespace hst
