#include "io/hdf5/linked_files.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "engine/settings/parse.hpp"
#include "hst/error.hpp"

namespace hst::h5 {
namespace {

using Path = std::filesystem::path;

constexpr const char* prefix_variables[] = {"HDF5_EXT_PREFIX", "HDF5_VDS_PREFIX", "HDF5_EXTFILE_PREFIX"};

// Joining leaves an absolute path as it is.
class LinkedName {
 public:
  LinkedName(const std::string& name, const std::string& referrer, Linked kind)
      : kind_(kind), stated_(name), referrer_(referrer), folder_(referrer_.parent_path()) {
    true_folder_ = std::filesystem::weakly_canonical(referrer_, ignored_).parent_path();
    if (const char* const value = std::getenv(prefix_variables[static_cast<int>(kind)])) prefixes_ = value;
  }

  std::optional<Path> stated_place() {
    std::vector<Path> places;
    if (stated_.is_absolute()) places.push_back(stated_);
    for (const std::string_view prefix : split(prefixes_, ':'))
      if (const Path place = with_origin(prefix) / short_name(); !prefix.empty() && !is_same(place, referrer_))
        places.push_back(place);
    places.insert(places.end(), {folder_ / stated_, true_folder_ / stated_});
    return first_present(places);
  }

  std::optional<Path> namesake() {
    for (const Path& place : {folder_ / stated_.filename(), stated_})
      if (std::filesystem::is_regular_file(place, ignored_) && !is_same(place, referrer_)) return place;
    return std::nullopt;
  }

  // By the order that HDF5 documents for H5Lcreate_external, H5Pset_virtual and H5Pset_efile_prefix.
  bool is_found_by_library(const Path& file) {
    if (kind_ == Linked::as_raw_file) return is_same(with_origin(prefixes_) / stated_, file);
    std::vector<Path> places;
    if (stated_.is_absolute()) places.push_back(stated_);
    for (const std::string_view prefix : split(prefixes_, ':'))
      if (!prefix.empty()) places.push_back(prefix / short_name());
    if (kind_ == Linked::as_source && !prefixes_.empty()) places.push_back(with_origin(prefixes_) / short_name());
    places.insert(places.end(), {folder_ / short_name(), short_name(), true_folder_ / short_name()});
    return is_same(first_present(places).value_or(""), file);
  }

 private:
  Path short_name() const { return stated_.is_absolute() ? stated_.filename() : stated_; }

  Path with_origin(std::string_view prefix) const {
    constexpr std::string_view origin = "${ORIGIN}";
    return prefix.starts_with(origin) ? folder_ / concat("./", prefix.substr(origin.size())) : Path(prefix);
  }

  bool is_same(const Path& one, const Path& other) { return std::filesystem::equivalent(one, other, ignored_); }

  std::optional<Path> first_present(const std::vector<Path>& places) {
    const auto found =
        std::ranges::find_if(places, [&](const Path& place) { return std::filesystem::exists(place, ignored_); });
    return found == places.end() ? std::nullopt : std::optional(*found);
  }

  Linked kind_;
  Path stated_, referrer_, folder_, true_folder_;
  std::string prefixes_;
  std::error_code ignored_;
};

}  // namespace

std::optional<std::string> seek_linked_file(const std::string& name, const std::string& referrer, Linked kind,
                                            Trail& trail) {
  LinkedName linked(name, referrer, kind);
  std::optional<Path> place = linked.stated_place();
  if (!place) {
    place = linked.namesake();
    if (!place) return std::nullopt;
    trail.warnings.push_back(concat(referrer, " refers to ", (Path(referrer).parent_path() / name).string(),
                                    ", which is not there; using ", place->string(), ", which has the same name"));
  }
  if (!linked.is_found_by_library(*place)) trail.moved_file = place->string();
  return place->string();
}

std::string find_linked_file(const std::string& name, const std::string& referrer, Linked kind, Trail& trail) {
  if (std::optional<std::string> found = seek_linked_file(name, referrer, kind, trail)) return *std::move(found);
  throw Error(concat(referrer, " refers to ", name, ", which is missing. Put that file back, or beside ",
                     Path(referrer).filename().string(), ", or name its folder in ",
                     prefix_variables[static_cast<int>(kind)]));
}

}  // namespace hst::h5
