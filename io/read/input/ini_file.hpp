// Files of [sections] and key=value lines, as scanners write them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace hst {

struct IniValue {
  std::string file, key;  // For messages.
  std::string text;       // Empty if the file lacks the key.
  double scale = 1;

  IniValue times(double factor) const { return {file, key, text, scale * factor}; }
  std::optional<double> number() const;
  std::optional<double> within(double low, double high) const;
  // Such as "a.pca has FOD=3", or "a.pca states no FOD".
  std::string fact() const;
  // The fact, for a value that is of no use.
  std::string fault() const { return text.empty() ? fact() : fact() + ", which cannot be right"; }
};

// Only the letters and digits of a section's or a key's name count, and their case does not.
class IniFile {
 public:
  explicit IniFile(std::string path);

  const std::string& path() const { return path_; }
  IniValue value(std::string_view section, std::string_view key) const;

 private:
  std::string path_;
  std::map<std::pair<std::string, std::string>, std::string> values_;
};

}  // namespace hst
