// An output that several processes write. One opens it as usual; the others are its guests.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "io/write/formats/format.hpp"
#include "io/write/publish/open_output.hpp"

namespace hst {

// Gives each writer the missing slices of neighbouring whole blocks, as evenly as those allow. The first gets some if
// there are any.
std::vector<std::vector<Range>> deal_slices(const std::vector<Range>& blocks,
                                            const std::function<bool(Index slice)>& is_missing, Index writers);

// Writes its share into the work folder of another process.
class GuestOutput final : public Sink {
 public:
  GuestOutput(OutputRequest request, Invitation invitation);

  // Refuses a volume that differs from the invitation's, and a folder that is not the one it names.
  void begin(const VolumeInfo& volume) override;
  void write(Index slice, Range rows, std::span<const std::byte> samples) override;
  void commit(Range slices) override;

  // Waits until the slices committed since the last call are on the disk, and gives them.
  std::vector<Range> sync();

 private:
  OutputRequest request_;
  Invitation invitation_;
  std::unique_ptr<Store> store_;
  std::mutex mutex_;
  std::vector<Range> committed_;
};

}  // namespace hst
