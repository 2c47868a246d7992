#pragma once

#include <memory>

#include "io/jobs/follow.hpp"
#include "tools/view/subject.hpp"

namespace hst::view {

// It opens the device, and the scan unless that is to be followed.
std::unique_ptr<Subject> scan_subject(const std::string& name, const Settings& settings, const FollowOptions& follow,
                                      const Observer& observer);

}  // namespace hst::view
