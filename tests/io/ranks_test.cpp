// How slices and GPUs are dealt to ranks. tests/commands runs real ones.
#include <algorithm>
#include <random>

#include "engine/job/slice_set.hpp"
#include "io/ranks/rank_devices.hpp"
#include "io/write/publish/shared_output.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/catch.hpp"

namespace hst {
namespace {

TEST_CASE("each missing slice goes to one writer, and no block to two", "[ranks]") {
  std::mt19937 random(5);
  for (int round = 0; round < 500; ++round) {
    std::vector<Range> blocks;
    for (Index left = test::random_between(random, 1, 12), end = 0; left > 0; --left, end = blocks.back().end)
      blocks.push_back({end, end + test::random_between(random, 1, 9)});
    std::vector<int> missing(blocks.back().end), dealt(missing.size());
    for (int& slice : missing) slice = random() % 4 < static_cast<unsigned>(round % 5) ? 1 : 0;
    const Index writers = test::random_between(random, 1, 7);
    CAPTURE(round);

    const auto shares = deal_slices(
        blocks, [&](Index slice) { return missing[slice] != 0; }, writers);

    REQUIRE(std::ssize(shares) == writers);
    for (const auto& share : shares)
      for (const Range run : share)
        for (Index slice = run.begin; slice < run.end; ++slice) ++dealt[slice];
    REQUIRE(dealt == missing);
    Index unfinished = 0;
    for (const Range block : blocks) {
      const Index takers = std::count_if(shares.begin(), shares.end(),
                                         [&](auto& one) { return SliceSet(one).within(block).count() > 0; });
      REQUIRE(takers <= 1);
      unfinished += takers;
    }
    for (Index writer = 0; writer < writers; ++writer) REQUIRE(shares[writer].empty() == (writer >= unfinished));
  }
}

TEST_CASE("single slices are dealt evenly", "[ranks]") {
  const auto shares = deal_slices(
      blocks_of({.shape = {10, 1, 1}}, 1), [](Index) { return true; }, 4);
  CHECK(shares == std::vector<std::vector<Range>>{{{0, 3}}, {{3, 6}}, {{6, 8}}, {{8, 10}}});
}

std::string dealt_among(const std::string& device, const std::vector<std::vector<std::string>>& visible) {
  std::string text;
  for (const GpuShare& share : deal_gpus(device, visible))
    text += concat(text.empty() ? "" : " ", share.device, '/', share.users);
  return text;
}

TEST_CASE("GPUs of the same number are told apart by their UUIDs", "[ranks]") {
  CHECK(dealt_among("auto", {{"a"}, {"b"}, {"c"}}) == "cuda:0/1 cuda:0/1 cuda:0/1");
  CHECK(dealt_among("cuda:0", {{"a"}, {"b"}, {"a"}}) == "cuda:0/2 cuda:0/1 cuda:0/2");
  CHECK(dealt_among("auto", {{"a", "b"}, {"c", "d"}}) == "cuda:0,1/1 cuda:0,1/1");
  CHECK(dealt_among("cuda", {{"a", "b"}, {"c", "d"}, {"a", "b"}, {}}) == "cuda:0/1 cuda:0/1 cuda:1/1 cuda/1");
  CHECK(dealt_among("auto", {{"a", "b"}, {"b"}}) == "cuda:0,1/2 cuda:0/2");
}

TEST_CASE("ranks take GPUs by their place on the machine", "[ranks]") {
  const auto dealt = [](const std::string& device, int gpus, int ranks) {
    std::vector<std::string> uuids{"a", "b", "c", "d"};
    uuids.resize(gpus);
    return dealt_among(device, std::vector(ranks, uuids));
  };
  CHECK(dealt("auto", 2, 2) == "cuda:0/1 cuda:1/1");
  CHECK(dealt("auto", 4, 2) == "cuda:0,2/1 cuda:1,3/1");
  CHECK(dealt("auto", 2, 3) == "cuda:0/2 cuda:1/1 cuda:0/2");
  CHECK(dealt("auto", 0, 2) == "auto/1 auto/1");
  CHECK(dealt("cuda", 4, 2) == "cuda:0/1 cuda:1/1");
  CHECK(dealt("cuda:3,1", 4, 2) == "cuda:3/1 cuda:1/1");
  CHECK(dealt("cuda:0,0", 1, 2) == "cuda:0/2 cuda:0/2");
  CHECK(dealt("cpu", 4, 2) == "cpu/1 cpu/1");
}

}  // namespace
}  // namespace hst
