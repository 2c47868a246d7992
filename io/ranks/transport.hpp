// Messages between the processes of one job. tools/mpi carries them over MPI; nothing else depends on that.
#pragma once

#include <optional>
#include <string>

namespace hst {

// A process among those that were started together.
struct Place {
  int rank = 0, ranks = 1;
  int rank_on_node = 0, ranks_on_node = 1;
};

struct Packet {
  int sender = 0;
  std::string text;
};

// For the thread that made it. Neither call waits, and the packets of one sender arrive in order.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual Place place() const = 0;
  virtual void send(int rank, std::string text) = 0;
  virtual std::optional<Packet> receive() = 0;
};

}  // namespace hst
