// The table that says how much of each pixel goes into each bin.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "filters/base/thread_pool.hpp"
#include "filters/integrate/job.hpp"

namespace hst {

// A table in the form that the back ends run, in host memory.
struct IntegrationTable {
  Index rows = 0, columns = 0, bins = 0;
  std::vector<integration::TableTile> tiles;  // Only those with entries.
  std::vector<integration::Segment> segments;
  std::vector<std::uint16_t> places;
  std::vector<float> coefficients;
  std::vector<std::int32_t> first_partials;
};

// For frames of this size. An index outside them, or a coefficient that is not finite, is a UsageError.
IntegrationTable convert_table(const LookUpTable& table, Index rows, Index columns);

namespace integration {

struct Share {
  std::int32_t bin;
  std::uint16_t place;
  float coefficient;
};

// Appends the shares of the pixels in these rows and columns, which are one tile's. Many threads call it at once.
using FindShares = std::function<void(Range rows, Range columns, std::vector<Share>& shares)>;

IntegrationTable assemble_table(Index rows, Index columns, Index bins, ThreadPool& threads, const FindShares& find);

}  // namespace integration
}  // namespace hst
