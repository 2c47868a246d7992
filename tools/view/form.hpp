// The settings as the page's controls, and as the command that repeats them.
#pragma once

#include <string>

#include "hst/settings.hpp"
#include "io/base/json_text.hpp"

namespace hst::view {

// The page changes no setting that names a file, and none of the machine's.
class Form {
 public:
  // It reads the files of shifts and distortion that the settings name.
  Form(std::string scan, Settings given);

  // A row for each control, with its text at the start.
  Json controls() const;

  // `values` has the text of some controls by name. A wrong one is a UsageError that names its option.
  Settings settings_for(const Json& values) const;
  // For the whole volume and for one slice, and the config file.
  Json commands_for(const Json& values, Index slice) const;

 private:
  Settings as_named(const Json& values) const;

  std::string scan_;
  Settings given_, with_files_read_;
};

// The control that a message is about; empty if it names none.
std::string control_named_in(const std::string& message);

}  // namespace hst::view
