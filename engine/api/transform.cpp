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

void check_call(const Settings& settings, std::initializer_list<std::string_view> geometry, const Shape& projections,
                Index size) {
  constexpr std::string_view taken[] = {"depth", "projector", "device", "threads"};
  for (const Setting& setting : settings_table())
    if (setting.get(settings) != setting.get({}) &&
        std::ranges::count(taken, setting.name) + std::ranges::count(geometry, setting.name) == 0)
      throw UsageError(concat("a transform", geometry.size() == 0 ? " of matrices" : "", " does not take the setting '",
                              setting.name, "'"));
  check_settings(settings);
  const auto [count, rows, columns] = projections;
  if (std::min(rows, columns) < 1 || std::max(rows, columns) > max_detector_side)
    throw UsageError(
        concat("shape: a detector has 1 to ", max_detector_side, " pixels a side, not ", rows, " x ", columns));
  if (size < 0 || size > max_detector_side)
    throw UsageError(concat("size: a slice has 1 to ", max_detector_side, " pixels a side, not ", size));
  if (count < 1 || count > max_projections)
    throw UsageError(
        concat(geometry.size() == 0 ? "matrices" : "angles", ": expected 1 to ", max_projections, ", not ", count));
}

Box box_of(Index side, Index depth) { return {Grid::centred(side), (1 - depth) / 2.0, (depth - 1) / 2.0}; }

PairSpec pair_for(std::span<const double> angles_deg, Index rows, Index columns, const Settings& settings, Index size) {
  check_call(settings, {"center", "center-row", "tilt", "roll", "source-distance", "pixel-size", "rotation", "pitch"},
             {std::ssize(angles_deg), rows, columns}, size);
  check_angles(angles_deg, std::ssize(angles_deg));
  const ScanInfo scan{.name = "the transform", .rows = rows, .columns = columns};
  const Detector detector{rows, columns, axis_of(scan, settings)};
  const double pitch = detector.axis.pitch;
  const Geometry geometry(detector, angles_of({angles_deg.begin(), angles_deg.end()}, pitch, settings));
  const Index side = size > 0 ? size : columns;
  const Index depth = pitch == 0 || settings.depth ? depth_of(rows, settings)
                                                   : helix_depth(geometry, {0, rows - 1.0, settings.tilt_deg == 0});
  if (depth > 4 * max_detector_side)
    throw UsageError(concat("the pitch gives a volume of ", depth, " slices; set the depth"));
  check_source(geometry, box_of(side, depth), scan, settings);
  return {detector, geometry, side, depth, rows_are_planes(detector, depth)};
}

// Scaled so that w is 1 at the volume's middle.
Pose checked_pose(const Transform::Matrix& matrix, Index number, const Box& box) {
  const auto refuse = [&](const char* why) { throw UsageError(concat("matrices: number ", number, ' ', why)); };
  if (!std::ranges::all_of(matrix, [](double value) { return std::isfinite(value); }))
    refuse("has a value that is not finite");
  const auto row = [&](int first) {
    return Pose::Row{}.plus(1 / matrix[11], {matrix[first], matrix[first + 1], matrix[first + 2], matrix[first + 3]});
  };
  const Pose pose{row(0), row(4), row(8)};
  if (matrix[11] == 0 ||
      !(Geometry(1, {pose}).least_depth(box) > std::max(0.02, 4 * std::hypot(pose.w.x, pose.w.y, pose.w.z))))
    refuse("has its source inside the volume or next to it; x, y and z count in voxels from the volume's middle");
  // The pixels that a step across the beam covers there.
  const Pose local = pose.from_pixel(pose.u.offset, pose.v.offset);
  const Pose::Row &u = local.u, &v = local.v;
  const double area = std::hypot(u.y * v.z - u.z * v.y, u.z * v.x - u.x * v.z, u.x * v.y - u.y * v.x);
  if (!(area > 1e-6) || std::max(std::hypot(u.x, u.y, u.z), std::hypot(v.x, v.y, v.z)) > 1e3 ||
      std::hypot(pose.u.offset, pose.v.offset) > 1e7)
    refuse("is singular, or far out of scale; it must take voxels to pixels");
  return pose;
}

PairSpec pair_for(std::span<const Transform::Matrix> matrices, Index rows, Index columns, const Settings& settings,
                  Index size) {
  check_call(settings, {}, {std::ssize(matrices), rows, columns}, size);
  const Index side = size > 0 ? size : columns, depth = settings.depth.value_or(rows);
  std::vector<Pose> poses(matrices.size());
  for (Index k = 0; k < std::ssize(poses); ++k) poses[k] = checked_pose(matrices[k], k, box_of(side, depth));
  return {{rows, columns}, {rows, std::move(poses)}, side, depth};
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
    : state_(std::make_shared<State>(pair_for(angles_deg, rows, columns, settings, size), settings, cuda_stream)) {}

Transform Transform::of_matrices(std::span<const Matrix> matrices, Index rows, Index columns, const Settings& settings,
                                 Index size, void* cuda_stream) {
  return Transform(std::make_shared<State>(pair_for(matrices, rows, columns, settings, size), settings, cuda_stream));
}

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
