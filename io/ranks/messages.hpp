// What the ranks say to each other. Rank 0 gives orders, and each `greet`, `open` or `work` gets one `done` or
// `failed`.
//
//   greet     the version, the call, the device asked for
//   open      the rank's devices and how many ranks use them, whether to reuse buffers, the settings
//   work      the scan, the output, the invitation, the share, the settings with the axis and the range filled in
//   stop      ends the work early; it is ignored if that has ended
//   quit
//
//   note      text for the user
//   gpu       the UUID of the next GPU that the rank sees
//   written   slices that are on the disk
//   done      the counts of the rank's pass
//   failed    the error's text
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/pipeline/slab_builder.hpp"
#include "hst/settings.hpp"
#include "hst/text.hpp"
#include "io/ranks/transport.hpp"

namespace hst {

// Fields of any bytes, taken in the order in which they were put.
class Message {
 public:
  explicit Message(std::string_view kind) { put(kind); }
  static std::optional<Message> receive(Transport& transport);
  // Sleeps a little between looks, since MPI's own wait would keep a core busy.
  static void pause();

  int sender() const { return sender_; }
  const std::string& kind() const { return kind_; }

  Message& put(std::string_view field);
  Message& put(Index number) { return put(to_text(number)); }
  Message& put(const std::vector<Range>& ranges);
  Message& put(const Settings& settings);
  Message& put(const PassCounts& counts);
  void send(Transport& transport, int rank) const { transport.send(rank, bytes_); }

  std::string take_text();
  Index take_number();
  std::vector<Range> take_ranges();
  Settings take_settings();
  PassCounts take_counts();

 private:
  explicit Message(Packet packet);

  int sender_ = 0;
  std::string bytes_;
  std::size_t taken_ = 0;
  std::string kind_;
};

}  // namespace hst
