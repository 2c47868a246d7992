#pragma once

#include <memory>
#include <string>
#include <vector>

#include "hst/observer.hpp"
#include "hst/settings.hpp"
#include "hst/source.hpp"

namespace hst {

// A scan in files.
class FileScan : public Source {
 public:
  // Every file that it reads, so that none is overwritten and a resumed run can tell if one has changed.
  virtual std::vector<std::string> files() const = 0;
};

// Opens FILE, FILE::/path, a folder of images or a pattern of them, whatever its layout, with the flats, darks and
// angles that the settings name. What would make the volume wrong is refused here.
std::unique_ptr<FileScan> open_scan(const std::string& name, const Settings& settings, const Observer& observer = {});

}  // namespace hst
