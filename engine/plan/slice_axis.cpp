#include "engine/plan/slice_axis.hpp"

namespace hst {

std::optional<RowAxis> slice_axis_of(const Job&, const Settings&) { return std::nullopt; }  // TODO

}  // namespace hst
