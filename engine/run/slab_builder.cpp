#include "engine/run/slab_builder.hpp"

#include "engine/plan/footprint.hpp"
#include "filters/stages/quantize.hpp"
#include "filters/stages/resample.hpp"

namespace hst {

SlabBuilder::SlabBuilder(Backend& backend, const Job& job, const Plan& plan, const References& references,
                         const IntegerScale& scale, Inspector inspector, StageTimes& times)
    : backend_(backend),
      job_(job),
      plan_(plan),
      scale_(scale),
      inspector_(std::move(inspector)),
      times_(times),
      stages_(backend, job, plan, references),
      clipped_(backend.upload(std::vector<Counter>{0})) {
  if (plan.projector) projector_ = backend.make_backprojector(*plan.projector);
  if (job.settings.dtype != SampleType::float32)
    unconverted_ = backend.allocate(slab_bytes(plan, job, SampleType::float32));
}

View<float> SlabBuilder::values_of(const Slab& slab, std::byte* slot) const {
  const Shape shape{slab.planes.size(), job_.shape().rows, job_.shape().columns};
  return unconverted_.bytes() > 0 ? unconverted_.view<float>(shape) : dense_view(reinterpret_cast<float*>(slot), shape);
}

void SlabBuilder::add(const Load& load, const Slab& slab, std::byte* slot, const std::stop_token& stop) {
  Stopwatch watch;
  const View<const float> batch = stages_.run(load, slab);
  const View<float> values = values_of(slab, slot);
  if (!projector_) {
    const Range projections = Range{0, values.shape.rows}.piece(load.batch, plan_.batch_size());
    backend_.map({CopyValues{values.rows(projections), batch.transposed()}});
  }
  backend_.wait();
  times_.add("correct and filter", watch.lap());
  if (!projector_) return;

  std::vector<double> angles;
  for (const Index position : plan_.batch(load.batch))
    angles.push_back(position == AngleGroups::absent ? 0 : job_.scan.angles_deg[job_.projections[position]]);
  // The projector counts rows from the batch's first.
  std::vector<Plane> planes;
  for (Index number = slab.planes.begin; number < slab.planes.end; ++number) {
    Plane& plane = planes.emplace_back(job_.plane(number));
    plane.axis.center_row -= static_cast<double>(slab.rows.working.begin);
    if (job_.upright()) plane = {{plane.axis.center}, static_cast<double>(number - slab.planes.begin)};
  }
  projector_->run({batch, angles, job_.grid, planes, values, load.batch > 0, 1, stop});
  backend_.wait();
  times_.add("backproject", watch.lap());
}

void SlabBuilder::finish(const Slab& slab, std::byte* slot) {
  const View<float> values = values_of(slab, slot);
  if (inspector_) inspector_(values, slab.planes);
  const auto convert = [&]<class Stored>(Stored) {
    backend_.map({Quantize<Stored>{dense_view(reinterpret_cast<Stored*>(slot), values.shape), values,
                                   static_cast<float>(scale_.offset), static_cast<float>(1 / scale_.factor),
                                   clipped_.as<Counter>()}});
  };
  if (job_.settings.dtype == SampleType::float16) convert(Half{});
  if (job_.settings.dtype == SampleType::uint16) convert(std::uint16_t{});
  if (job_.settings.dtype == SampleType::uint8) convert(std::uint8_t{});
  backend_.wait();
}

Index SlabBuilder::clipped_values() { return static_cast<Index>(backend_.download(clipped_.as<Counter>(), 1)[0]); }

}  // namespace hst
