#include "train/ranks/ranks.h"

#include <dlfcn.h>

#include <array>

#include "tests/train/ranks/in_threads.h"
#include "train/cuda/kernels.h"

namespace ds {
namespace {

using testing::ElementsAre;

TEST(Ranks, ALoneProcessKeepsItsNumbers) {
  std::array values = {1.f, 2.f};
  const Ranks alone;
  alone.StartSum(values);
  alone.WaitForSums();
  EXPECT_THAT(values, ElementsAre(1, 2));
  EXPECT_THAT(alone.GatherBytes("a"), ElementsAre("a"));
}

TEST(Ranks, SumRangesAndGatherInOrder) {
  RunRanks(3, [](const Ranks& ranks) {
    std::vector<float> values(5, ranks.rank() + 1);
    ranks.StartSum(std::span(values).last(2));
    ranks.StartSum(std::span(values).first(2));
    ranks.WaitForSums();
    EXPECT_THAT(values, ElementsAre(6, 6, ranks.rank() + 1, 6, 6));
    EXPECT_THAT(ranks.GatherBytes(std::string(ranks.rank(), 'x')),
                ElementsAre("", "x", "xx"));
    EXPECT_THAT(ranks.GatherBytes(""), ElementsAre("", "", ""));
    EXPECT_EQ(ranks.Agree(7 + ranks.rank()), 7);
  });
}

// As far as it goes without a card: the module loads, with all its symbols.
TEST(Ranks, NcclIsReached) {
  if (!kHasCudaKernels) GTEST_SKIP() << "built without CUDA";
  if (dlopen("libcuda.so.1", RTLD_LAZY)) GTEST_SKIP() << "there is a driver";
  const TempFolder folder;
  const Meeting meeting({.store_file = folder / "store"});
  EXPECT_THAT(
      [&] {
        meeting.Open("cards", std::chrono::seconds(60), Meeting::Sums::kOnCard);
      },
      testing::ThrowsMessage<std::exception>(
          testing::HasSubstr("no NVIDIA driver")));
}

}  // namespace
}  // namespace ds
