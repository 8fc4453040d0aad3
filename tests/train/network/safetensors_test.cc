#include "train/network/safetensors.h"

#include "tests/support/memory_cap.h"
#include "tests/support/testing.h"

namespace ds {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

std::string FileOf(const std::string& header, const std::string& data) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), 8) + header + data;
}

std::string SmallFile() {
  const Array matrix = {{2, 3}, {1, 2, 3, 4, 5, 6}};
  const Array empty = {{0}, {}};
  return SerializeSafetensors({{"a/b", &matrix}, {"c", &empty}},
                              {{"note", "\"é\"\n"}});
}

TEST(Safetensors, RoundTrips) {
  ASSERT_OK_AND_ASSIGN(const Safetensors file, ParseSafetensors(SmallFile()));
  EXPECT_EQ(file.arrays,
            (Weights{{"a/b", {{2, 3}, {1, 2, 3, 4, 5, 6}}}, {"c", {{0}, {}}}}));
  EXPECT_EQ(file.metadata.at("note"), "\"é\"\n");
}

TEST(Safetensors, ReadsHalfFloats) {
  ASSERT_OK_AND_ASSIGN(
      const Safetensors file,
      ParseSafetensors(FileOf(
          R"({"h": {"dtype": "F16", "shape": [2], "data_offsets": [0, 4]},
              "b": {"dtype": "BF16", "shape": [], "data_offsets": [4, 6]}})",
          "\x00\xBE\x01\x00\x20\x40"s)));
  EXPECT_THAT(file.arrays.at("h").values, ElementsAre(-1.5, 0x1p-24));
  EXPECT_THAT(file.arrays.at("b").values, ElementsAre(2.5));
}

TEST(Safetensors, RefusesEveryTruncation) {
  const std::string bytes = SmallFile();
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(ParseSafetensors(bytes.substr(0, size)).ok()) << size;
  }
}

TEST(Safetensors, NamesWhatIsWrongWithAnArray) {
  const std::pair<std::string, std::string> cases[] = {
      {R"("F32", "shape": [3], "data_offsets": [0, 8])", "does not fit"},
      {R"("F32", "shape": [-1, -2], "data_offsets": [0, 8])", "does not fit"},
      {R"("F32", "shape": [4294967296, 4294967296], "data_offsets": [0, 0])",
       "does not fit"},
      {R"("F32", "shape": [2], "data_offsets": [8, 0])", "damaged"},
      {R"("F32", "shape": [2])", "damaged"},
      {R"("F32", "shape": [2.5], "data_offsets": [0, 8])", "whole number"},
      {R"("F8_E4M3", "shape": [8], "data_offsets": [0, 8])", "F8_E4M3"},
  };
  for (const auto& [entry, message] : cases) {
    const auto file = ParseSafetensors(
        FileOf(R"({"a": {"dtype": )" + entry + "}}", "12345678"));
    EXPECT_THAT(MessageOf(file.status()), HasSubstr(message));
  }
}

TEST(Safetensors, RefusesAHeaderOverTheLimitsBeforeParsingIt) {
  const std::string deep = FileOf(R"({"a":)" + std::string(5'000'000, '['), "");
  std::string spaces = "{";
  spaces.resize(100'000'001, ' ');
  const std::string wide = FileOf(spaces, "");
  const MemoryCap cap(50);
  EXPECT_THAT(MessageOf(ParseSafetensors(deep).status()),
              HasSubstr("over the limit of 1,000,000 values"));
  EXPECT_THAT(MessageOf(ParseSafetensors(wide).status()),
              HasSubstr("over the limit of 100,000,000 bytes"));
}

TEST(Safetensors, NestingWithinTheLimitsDoesNotOverflowTheStack) {
  const std::string nest =
      std::string(200'000, '[') + std::string(200'000, ']');
  EXPECT_THAT(
      MessageOf(ParseSafetensors(FileOf(R"({"a":{"shape":)" + nest + "}}", ""))
                    .status()),
      HasSubstr("shape: expected a whole number"));
}

}  // namespace
}  // namespace ds
