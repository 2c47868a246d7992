#include "hst/statistics.hpp"

#include "filters/device/backend.hpp"

namespace hst {

Statistics statistics_of(Backend& backend, View<const float> values) {
  const Buffer results = backend.allocate(values.shape.planes * bytes_of<Statistics>);
  backend.statistics(values, results.as<Statistics>());
  Statistics total;
  for (const Statistics& plane : backend.download(results.as<Statistics>(), values.shape.planes)) total.merge(plane);
  return total;
}

}  // namespace hst
