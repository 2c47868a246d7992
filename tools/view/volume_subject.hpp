#pragma once

#include <memory>

#include "io/jobs/volume_file.hpp"
#include "tools/view/subject.hpp"

namespace hst::view {

std::unique_ptr<Subject> volume_subject(const std::string& name, VolumeFile file, int threads);

}  // namespace hst::view
