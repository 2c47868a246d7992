// The module that hst-recon loads when a launcher has started several ranks, and the only code that links MPI.
// No status is checked, since MPI's default error handler ends the job with its own message.
#include <mpi.h>

#include <chrono>
#include <list>
#include <thread>

#include "io/ranks/transport.hpp"

namespace hst {
namespace {

class MpiTransport final : public Transport {
 public:
  MpiTransport() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &place_.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &place_.ranks);
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, place_.rank, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &place_.rank_on_node);
    MPI_Comm_size(node, &place_.ranks_on_node);
    MPI_Comm_free(&node);
  }

  ~MpiTransport() override {
    for (forget_delivered(); !outbox_.empty(); forget_delivered())
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    MPI_Finalize();
  }

  Place place() const override { return place_; }

  void send(int rank, std::string text) override {
    Parcel& parcel = outbox_.emplace_back(Parcel{std::move(text)});
    MPI_Isend(parcel.text.data(), static_cast<int>(parcel.text.size()), MPI_CHAR, rank, tag, MPI_COMM_WORLD,
              &parcel.request);
  }

  std::optional<Packet> receive() override {
    forget_delivered();
    int arrived = 0, size = 0;
    MPI_Status status{};
    // A probe that finds nothing may still take in a packet, which only the next one reports.
    for (int probe = 0; probe < 2 && arrived == 0; ++probe)
      MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &arrived, &status);
    if (arrived == 0) return std::nullopt;
    MPI_Get_count(&status, MPI_CHAR, &size);
    Packet packet{status.MPI_SOURCE, std::string(size, '\0')};
    MPI_Recv(packet.text.data(), size, MPI_CHAR, packet.sender, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return packet;
  }

 private:
  static constexpr int tag = 1;

  struct Parcel {
    std::string text;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  void forget_delivered() {
    outbox_.remove_if([](Parcel& parcel) {
      int delivered = 0;
      MPI_Test(&parcel.request, &delivered, MPI_STATUS_IGNORE);
      return delivered != 0;
    });
  }

  Place place_;
  std::list<Parcel> outbox_;
};

}  // namespace
}  // namespace hst

// The number is the version of the Transport interface. The caller owns the result.
extern "C" hst::Transport* hst_open_transport_1() { return new hst::MpiTransport(); }
