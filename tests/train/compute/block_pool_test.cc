#include "train/compute/block_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <span>
#include <vector>

#include "base/random.h"

namespace ds {
namespace {

TEST(BlockPool, BlocksNeverOverlapAndTheSameStepTakesNoMore) {
  BlockPool pool;
  const auto step = [&] {
    Random random({1});
    std::vector<std::span<char>> blocks;
    for (int i = 0; i < 200 || !blocks.empty(); ++i) {
      if (i < 200 && (blocks.empty() || random.Below(3) > 0)) {
        const size_t size = 1 + random.Below(200'000);
        void* const block = pool.Take(size);
        EXPECT_EQ(reinterpret_cast<uintptr_t>(block) % 64, 0);
        std::ranges::fill(blocks.emplace_back(static_cast<char*>(block), size),
                          static_cast<char>(i));
        continue;
      }
      const auto block = blocks.begin() + random.Below(std::ssize(blocks));
      EXPECT_EQ(std::ranges::count(*block, block->front()), block->size());
      EXPECT_TRUE(pool.Give(block->data()));
      blocks.erase(block);
    }
    return pool.mapped_bytes();
  };
  const size_t settled = step();
  EXPECT_EQ(step(), settled);
  int other = 0;
  EXPECT_FALSE(pool.Give(&other));
}

}  // namespace
}  // namespace ds
