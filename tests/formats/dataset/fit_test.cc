#include "formats/dataset/fit.h"

#include <gtest/gtest.h>

namespace ds {
namespace {

TEST(Fit, LetterboxCentresAndPadDoesNot) {
  const Box box = {100, 100, 200, 300};
  const Fit centred = FitTo({640, 480}, {320, 320}, FitMode::kLetterbox);
  EXPECT_EQ(centred.ToCanvas(box), (Box{50, 90, 100, 190}));
  EXPECT_EQ(centred.ToSource(centred.ToCanvas(box)), box);
  EXPECT_EQ(FitTo({640, 480}, {320, 320}, FitMode::kPad).ToCanvas(box),
            (Box{50, 50, 100, 150}));
}

TEST(Fit, WithinNeverEnlarges) {
  EXPECT_TRUE(FitWithin({640, 480}, 1000).ChangesNothing());
  EXPECT_EQ(FitWithin({4000, 1}, 100).canvas, (Size{100, 1}));
}

}  // namespace
}  // namespace ds
