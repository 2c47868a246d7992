// Groups and datasets of files that are read.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hst/index.hpp"
#include "io/hdf5/handle.hpp"
#include "io/hdf5/linked_files.hpp"

namespace hst::h5 {

// While one lives, this process also opens files that another is writing in SWMR mode, as they are at that moment.
class WritersWelcome {
 public:
  WritersWelcome();
  ~WritersWelcome();
  WritersWelcome(const WritersWelcome&) = delete;
  WritersWelcome& operator=(const WritersWelcome&) = delete;

  // How often such a file has been opened.
  static Index files_met();
};

// It follows links itself, since HDF5 does not say which file is missing, nor that it took another of the same name.
class Node {
 public:
  // The root group of a file.
  static Node open(const std::string& file, Trail trail = {});

  hid_t id() const { return object_->get(); }
  const std::string& file() const { return file_; }
  const std::string& path() const { return path_; }
  std::string name() const { return file_ + "::" + path_; }
  std::string base_name() const { return path_.substr(path_.rfind('/') + 1); }
  const Trail& trail() const { return trail_; }

  // The same for an object by any of its names, as long as its file stays open.
  std::string identity() const;
  bool is_dataset() const;
  std::vector<hsize_t> dimensions() const;  // Of a dataset.
  std::vector<std::string> children() const;

  // Empty if there is no such link. A link that leads nowhere is an Error.
  std::optional<Node> find(std::string_view path) const { return follow(path, 0); }
  // For what the reader can do without: empty in both cases.
  std::optional<Node> try_find(std::string_view path) const;
  // Both cases are Errors.
  Node at(std::string_view path) const;
  // Whether there is such a link, wherever it leads.
  bool has(std::string_view path) const;

  // Trimmed text. A number is spelled out, and the members of a short array are joined by ':'.
  // Empty if it is absent or of another kind.
  std::string attribute(const std::string& name) const;
  std::string text(std::string_view dataset) const;
  // Each member by itself, or none if there are more than `most`.
  std::vector<std::string> texts(std::string_view dataset, Index most) const;

 private:
  Node() = default;
  std::optional<Node> follow(std::string_view path, int depth) const;
  std::optional<Node> follow_link(const std::string& link, int depth) const;
  Node open_object(const std::string& link, std::string path) const;

  std::shared_ptr<const Handle> object_;
  std::string file_, path_;
  Trail trail_;
};

}  // namespace hst::h5
