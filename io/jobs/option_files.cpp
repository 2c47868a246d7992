#include "io/jobs/option_files.hpp"

#include "io/read/input/lens_file.hpp"

namespace hst {

Settings with_option_files_read(Settings settings) {
  if (settings.distortion && !settings.distortion->file.empty())
    settings.distortion = read_lens_file(settings.distortion->file);
  return settings;
}

}  // namespace hst
