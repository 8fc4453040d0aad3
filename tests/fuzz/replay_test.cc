// The fuzz targets without a fuzzer: a target stops the process if a parser
// lets through what the code after it cannot take.
#include "base/files.h"
#include "base/random.h"
#include "tests/fuzz/target.h"
#include "tests/support/testing.h"

namespace ds {
namespace {

class Fuzz : public testing::TestWithParam<const FuzzTarget*> {};

TEST_P(Fuzz, SeedsAreRead) {
  const std::vector<std::string> seeds = GetParam()->seeds();
  ASSERT_FALSE(seeds.empty());
  for (size_t i = 0; i < seeds.size(); ++i)
    EXPECT_OK(GetParam()->read(seeds[i])) << "seed " << i;
}

TEST_P(Fuzz, DamageIsRefusedWithAMessageOrReadSoundly) {
  constexpr int kInputs = 600;
  const std::vector<std::string> seeds = GetParam()->seeds();
  Random random({1});
  int refused = 0;
  for (int i = 0; i < kInputs; ++i) {
    std::string bytes = seeds[i % seeds.size()];
    for (int changes = 1 + random.Below(4); changes > 0; --changes)
      bytes[random.Below(bytes.size())] = static_cast<char>(random.Below(256));
    if (random.Chance(0.2)) bytes.resize(random.Below(bytes.size()));
    const absl::Status status = GetParam()->read(bytes);
    EXPECT_TRUE(status.ok() || !status.message().empty()) << "input " << i;
    refused += !status.ok();
  }
  EXPECT_GT(refused, 0);
}

INSTANTIATE_TEST_SUITE_P(, Fuzz, testing::ValuesIn(kFuzzTargets),
                         [](const auto& each) {
                           return std::string(each.param->name);
                         });

}  // namespace
}  // namespace ds
