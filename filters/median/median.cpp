#include "hst/median.hpp"

#include <algorithm>

#include "hst/error.hpp"

namespace hst {

void validate(const MedianFilter& filter) {
  for (const int side : {filter.rows, filter.columns})
    if (side < 1 || side > max_median_side || side % 2 == 0)
      throw UsageError(
          concat("the size of a median window must be odd and from 1 to ", max_median_side, ", not ", side));
  if (!(filter.threshold >= 0))
    throw UsageError(concat("the threshold of a median must be 0 or more, not ", filter.threshold));
}

void validate(const MedianJob& job) {
  constexpr Index longest_side = Index{1} << 29;  // Twice it must fit an int.
  validate(job.filter);
  const Shape& shape = job.in.shape;
  if (shape != job.out.shape || job.in.type != job.out.type)
    throw UsageError("the output of a median must have the shape and the type of its input");
  if (std::min({shape.planes, shape.rows, shape.columns}) < 0 || std::max(shape.rows, shape.columns) > longest_side)
    throw UsageError(concat("a median takes frames of 0 to ", longest_side, " pixels a side"));
  if (shape.size() == 0) return;
  if (job.in.data == nullptr || job.out.data == nullptr) throw UsageError("a median was given a null pointer");
  if (job.in.data == job.out.data) throw UsageError("a median cannot work in place; give it another output");
}

}  // namespace hst
