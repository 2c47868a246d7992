// A single file that is not a volume, with the same care for its name as a volume gets.
#pragma once

#include <string>

#include "io/write/publish/open_output.hpp"
#include "io/write/publish/work_folder.hpp"
#include "io/write/record/input_watch.hpp"

namespace hst {

// It grows under another name, and leaves nothing unless it is published.
class StagedFile {
 public:
  // Checks the request, and creates nothing.
  StagedFile(OutputRequest request, Observer observer);
  ~StagedFile();
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  const std::string& name() const { return request_.name; }

  // Checks that there is room for `bytes`, and gives the path to write to.
  std::string begin(Index bytes);
  void publish() const;

 private:
  bool has_interrupted_run() const;
  void check_may_replace() const;

  OutputRequest request_;
  Observer observer_;
  InputWatch inputs_;
  WorkFolder work_;
  bool owns_work_ = false;
};

}  // namespace hst
