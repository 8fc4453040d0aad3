// For tests that need a card. They have "Gpu" or "Cuda" in their names, by
// which the package's check-gpu finds them.
#pragma once

#include <cstdlib>
#include <vector>

#include "tests/support/testing.h"
#include "train/compute/device.h"

// Declares `card`, or skips the test; with DSKIT_REQUIRE_GPU set, fails it.
#define OPEN_CARD_OR_SKIP(card)                               \
  const auto opened_card = ::ds::OpenDevice("cuda");          \
  if (!opened_card.ok() && !std::getenv("DSKIT_REQUIRE_GPU")) \
    GTEST_SKIP() << ::ds::MessageOf(opened_card.status());    \
  ASSERT_OK(opened_card);                                     \
  ::ds::Device card = *opened_card

namespace ds {

// The card's own, and what can be forced on it.
inline std::vector<Precision> PrecisionsOf(Device card) {
  std::vector all = {Precision::kFloat32, Precision::kFloat16};
  if (card.precision == Precision::kBFloat16) all.push_back(card.precision);
  return all;
}

}  // namespace ds
