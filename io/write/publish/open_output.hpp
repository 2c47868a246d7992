#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/job/delivery.hpp"
#include "hst/observer.hpp"
#include "io/write/record/request.hpp"

namespace hst {

// What another process needs to write slices of an output that is begun.
struct Invitation {
  std::string record;
  std::string token;  // Also in the work folder, to show that both see the same one.
};

// What --resume would meet.
struct EarlierRun {
  std::string record;  // Empty if there is none.
  bool is_unfinished = false;
};

// A volume in files.
class Output : public Sink, public DeliverySink {
 public:
  DeliverySink* delivery_sink() final { return this; }

  // These two come before begin().
  virtual EarlierRun earlier_run() const = 0;
  // A resumed run is to start afresh.
  virtual void discard_kept_slices() = 0;

  // Gives back rows that it has() or was given, of a compressed volume once their blocks are whole.
  virtual void read(Index slice, Range rows, std::span<std::byte> samples) = 0;

  // These three are for a request with several writers, after begin().
  virtual Invitation invite() = 0;
  // For each writer, the slices that it is to make. No two get slices of one file, so some may get none.
  virtual std::vector<std::vector<Range>> deal() const = 0;
  // Another process has written and synced these slices.
  virtual void accept(Range slices) = 0;
};

// Checks the request at once, and creates nothing until begin(). Nothing has the output's name before finish().
// An output that goes unfinished keeps its committed slices for `resume` if the volume has settings, else nothing.
std::unique_ptr<Output> open_output(const OutputRequest& request, const Observer& observer = {});

// Refuses a name for a small file that goes with an output, such as a preview, unless it ends in `extension`, can be
// created, and is neither an input nor part of the output. `option` is for the message.
void check_side_file(const std::string& option, const std::string& name, const std::string& extension,
                     const OutputRequest& request);

}  // namespace hst
