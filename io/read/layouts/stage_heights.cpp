#include "io/read/layouts/stage_heights.hpp"

#include "engine/settings/parse.hpp"
#include "io/read/input/ini_file.hpp"
#include "io/read/input/table_text.hpp"
#include "io/read/layouts/find_scanner.hpp"
#include "io/read/layouts/values.hpp"

namespace hst {
namespace {

using StageHeights = std::map<std::string, double>;

// Instruments differ in whether y or z points up.
bool names_a_height(const std::vector<std::string>& words) {
  if (has_any_word(words, "detector|det|camera|cam|beam|source|slit|slits|shift|shifts|size|speed|rotation|rot|in|out"))
    return false;
  return has_any_word(words, "sy|sz|samy|samz|sampley|samplez") ||
         (has_any_word(words, "y|z|height|vertical") && has_any_word(words, "sample|stage|ss|gts"));
}

class HeightSearch {
 public:
  void look(const h5::Node& group, const std::string& path, int levels_below) {
    for (const std::string& name : group.children()) {
      if (--links_left_ < 0) return;
      const std::optional<h5::Node> child = group.try_find(name);
      // The name of an entry is the user's. Of several entries, the first is the scan.
      const bool is_entry = child && path.empty() && child->attribute("NX_class") == "NXentry";
      if (child && child->is_dataset())
        consider(*child, concat(path, '/', name));
      else if (child && levels_below > 0)
        look(*child, is_entry ? path : concat(path, '/', name), levels_below - 1);
    }
  }

  StageHeights heights;

 private:
  void consider(const h5::Node& dataset, const std::string& path) {
    if (!names_a_height(letter_words(path)) || dataset.dimensions().size() > 1) return;
    FoundScan unused;
    const Metadata metadata(dataset, unused);
    const std::string unit = metadata.unit(".");
    const std::optional<double> value = metadata.number(".");
    const std::optional<double> unit_um = micrometres_in(unit.empty() || unit == "undefined" ? "mm" : unit);
    if (value && unit_um) heights.emplace(path, *value * *unit_um);
  }

  Index links_left_ = 20'000;  // Groups may contain each other.
};

StageHeights heights_in_hdf5(const InputName& input) {
  h5::Node group = h5::Node::open(input.file);
  for (const std::string_view name : split(input.path, '/')) {
    if (name.empty()) continue;
    if (const h5::Node top = group.at(name); !top.is_dataset() && name != "exchange") group = top;
    break;
  }
  HeightSearch search;
  search.look(group, "", 5);
  return search.heights;
}

// Of the scanners, only SkyScan's logs state it.
StageHeights heights_in_log(const IniFile& log) {
  StageHeights heights;
  for (const char* key : {"Scanning position", "Vertical Object Position (mm)"}) {
    const std::string text = log.value("Acquisition", key).text;
    const std::size_t space = std::min(text.find(' '), text.size());
    const std::optional<double> value = IniValue{.text = text.substr(0, space)}.number();
    const std::optional<double> unit_um = micrometres_in(space < text.size() ? trimmed(text.substr(space)) : "mm");
    if (value && unit_um) heights.emplace(key, *value * *unit_um);
  }
  return heights;
}

}  // namespace

StageHeights read_stage_heights(const std::string& scan, const Settings& settings) {
  if (const std::optional<FoundScan> found = find_scanner_scan(scan, settings))
    return heights_in_log(IniFile(found->scanner_file));
  const InputName input = examine_frames_input(scan);
  return input.format == Format::hdf5 ? heights_in_hdf5(input) : StageHeights{};
}

}  // namespace hst
