#include "engine/tune/interior.hpp"

namespace hst {

void tell_of_wide_sample(const FrameSurvey&, const Settings&, const Observer&) {}  // TODO

}  // namespace hst
