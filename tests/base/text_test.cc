#include "base/text.h"

#include "base/lookalikes.h"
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

TEST(Text, AFileEndsAtCtrlZAndHasNoNulAndALimit) {
  const TempFolder folder;
  EXPECT_EQ(*ReadTextFile(folder.Write("a", "z\n\x1A"), 3), "z\n");
  EXPECT_EQ(MessageOf(ReadTextFile(folder / "a", 2).status()),
            "larger than 2 B, the limit for its kind");
  const std::string path = folder.Write("b", std::string("a\nb\0", 4));
  EXPECT_EQ(LocationOf(ReadTextFile(path).status()), (Location{path, 2, 2}));
}

TEST(Text, PastedBlanksAndQuotesComeOff) {
  EXPECT_EQ(TrimBlanks("\uFEFF é\u00A0à\u3000\t\u200B"), "é\u00A0à");
  EXPECT_EQ(WithPlainCharacters("“é”\u00A0−1"), "\"é\" -1");
  for (const char* text : {"a b", " \"a b\"", "'a b'\u00A0", "“a b\""}) {
    EXPECT_EQ(WithoutQuotes(text), "a b");
  }
  for (const char* text : {"", "\"", "''", "“", "'a\"", "5\""}) {
    EXPECT_EQ(WithoutQuotes(text), text);
  }
}

TEST(Text, AnyLineEndSplits) {
  EXPECT_THAT(SplitLines("a\r\nb\rc\n\nd"),
              ElementsAre("a", "b", "c", "", "d"));
  EXPECT_EQ(WithLineFeeds("a\r\nb\rc\r"), "a\r\nb\nc\n");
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
