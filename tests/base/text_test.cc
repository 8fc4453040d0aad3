#include "base/text.h"

#include "tests/support/testing.h"

namespace ds {
namespace {

using testing::ElementsAre;

TEST(Text, TheByteOrderMarkSelectsTheEncoding) {
  EXPECT_EQ(*DecodeText("\xEF\xBB\xBFz"), "z");
  EXPECT_EQ(*DecodeText(std::string("\xFF\xFEz\0\xE9\0", 6)), "zé");
  EXPECT_EQ(*DecodeText(std::string("\xFE\xFF\0z", 4)), "z");
  EXPECT_FALSE(DecodeText("\xFF\xFEz").ok());
}

TEST(Text, AnyLineEndSplits) {
  EXPECT_THAT(SplitLines("a\r\nb\rc\n\nd"),
              ElementsAre("a", "b", "c", "", "d"));
  EXPECT_THAT(SplitFields(" a\t b "), ElementsAre("a", "b"));
}

TEST(Text, NumbersAreWholeTokensAndFinite) {
  EXPECT_EQ(ParseNumber("+.5"), 0.5);
  EXPECT_EQ(ParseNumber("1e-05"), 1e-5);
  for (const char* token : {"", "nan", "inf", "1,5", "2px", "+-1", "1e999"}) {
    EXPECT_EQ(ParseNumber(token), std::nullopt) << token;
  }
  EXPECT_EQ(Counted(1002003, "box", "boxes"), "1,002,003 boxes");
}

}  // namespace
}  // namespace ds
