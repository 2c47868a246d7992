// Builds one slab of the product at a time on the device, batch by batch.
#pragma once

#include <functional>
#include <stop_token>

#include "engine/run/projection_stages.hpp"
#include "filters/base/stopwatch.hpp"
#include "hst/sink.hpp"

namespace hst {

class SlabBuilder {
 public:
  // Sees each finished slab in the device's memory, before it is converted.
  using Inspector = std::function<void(View<const float> values, Range planes)>;

  SlabBuilder(Backend& backend, const Job& job, const Plan& plan, const References& references,
              const IntegerScale& scale, Inspector inspector, StageTimes& times);

  // Both return when the device is done. `slot` has room for the slab in the stored type.
  void add(const Load& load, const Slab& slab, std::byte* slot, const std::stop_token& stop);
  void finish(const Slab& slab, std::byte* slot);

  Index replaced_values() { return stages_.replaced_values(); }
  Index clipped_values();

 private:
  View<float> values_of(const Slab& slab, std::byte* slot) const;

  Backend& backend_;
  const Job& job_;
  const Plan& plan_;
  IntegerScale scale_;
  Inspector inspector_;
  StageTimes& times_;
  ProjectionStages stages_;
  std::unique_ptr<Backprojector> projector_;
  Buffer unconverted_, clipped_;
};

}  // namespace hst
