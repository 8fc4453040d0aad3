// Input past the limits of docs/formats.md is refused by name.
#include <unistd.h>

#include <filesystem>

#include "formats/labels/label_file.h"
#include "formats/labels/layout/opening.h"
#include "formats/labels/yolo_config.h"
#include "tests/support/testing.h"

namespace ds {
namespace {

using testing::HasSubstr;

std::string Repeated(std::string_view part, size_t count) {
  std::string text;
  for (size_t i = 0; i < count; ++i) text += part;
  return text;
}

template <typename Parse>
std::vector<Problem> ProblemsOf(std::string text, const Parse& parse) {
  TextFile file("file", std::move(text));
  parse(file);
  std::vector<Problem> problems;
  file.MoveProblemsTo(problems);
  return problems;
}

template <typename Parse>
std::string LastMessage(std::string text, const Parse& parse) {
  const std::vector<Problem> problems = ProblemsOf(std::move(text), parse);
  return problems.empty() ? "" : MessageOf(problems.back().status);
}

TEST(Limits, AHugeFileIsRefusedUnread) {
  const TempFolder folder;
  const std::string path = folder.Write("instances.json", "{");
  std::filesystem::resize_file(path, 5'000'000'000);
  ASSERT_OK_AND_ASSIGN(const Dataset dataset, OpenDataset(path));
  EXPECT_THAT(MessageOf(dataset.problems.at(0).status),
              HasSubstr("larger than 4.0 GB"));
}

TEST(Limits, RowsAreBoundedInLengthAndNumberEvenIfFaulty) {
  EXPECT_EQ(LastMessage(std::string(kMaxRowBytes + 1, '0'), ParseKitti),
            "a row of more than 4.0 MB");
  const std::vector<Problem> problems =
      ProblemsOf(Repeated("x\n", kMaxBoxesPerImage + 5), ParseKitti);
  ASSERT_EQ(problems.size(), 2);
  EXPECT_EQ(problems[0].count, 100'000);
  EXPECT_THAT(MessageOf(problems[1].status), HasSubstr("more than 100,000"));
}

TEST(Limits, MendsOfAmpersandsAreBounded) {
  const std::vector<Problem> problems = ProblemsOf(
      "<annotation>" + std::string(100'005, '&') + "</annotation>", ParseVoc);
  EXPECT_EQ(problems.at(0).mend.size(), 100'000);
}

TEST(Limits, ListsAndNamesAreBounded) {
  const auto names = [](TextFile& file) { ParseNames(file, true); };
  EXPECT_EQ(LastMessage(Repeated("a\n", kMaxClasses), names), "");
  EXPECT_EQ(LastMessage(Repeated("a\n", kMaxClasses + 1), names),
            "more than 100,000 names");
  EXPECT_EQ(LastMessage(Repeated(Repeated("a\n", 1000), 10'001), EntriesOf),
            "more than 10,000,000 entries");
}

TEST(Limits, AliasesAndRepeatsCannotMultiplyPaths) {
  std::string yaml = "paths: &all [" + Repeated("a, ", 100) + "a]\n";
  for (int i = 0; i < 100; ++i) yaml += fmt::format("train{}: *all\n", i);
  EXPECT_EQ(LastMessage(yaml, ParseDataYaml), "more than 10,000 paths");
  EXPECT_EQ(LastMessage(Repeated("train=a\n", 10'001), ParseObjData),
            "more than 10,000 paths");
}

TEST(Limits, AnEndlessPathIsMissing) {
  const TempFolder folder;
  folder.Write("a.txt", Repeated("../", 100'000) + "a.jpg");
  ASSERT_OK_AND_ASSIGN(
      const Dataset dataset,
      OpenDataset(folder.Write("obj.data", "classes=1\ntrain=a.txt")));
  EXPECT_THAT(MessageOf(dataset.problems.at(0).status),
              testing::EndsWith("...' does not exist"));
}

TEST(Limits, ClassesAreBoundedInEveryFormat) {
  std::string json = R"({"images": [], "annotations": [], "categories": [)";
  for (int i = 0; i <= kMaxClasses; ++i) {
    json += fmt::format(R"({{"id": {0}, "name": "{0}"}},)", i);
  }
  json.back() = ']';
  const TempFolder folder;
  EXPECT_EQ(MessageOf(OpenDataset(folder.Write("a.json", json + "}")).status()),
            "more than 100,000 classes");
}

TEST(Limits, LinksThatMultiplyAreRefused) {
  const TempFolder folder;
  constexpr int kLevels = 11;
  for (int i = 0; i <= kLevels; ++i) folder.Write(fmt::format("{}/a", i), "");
  for (int i = 0; i < 2 * kLevels; ++i) {
    const std::string next = fmt::format("../{}", i / 2 + 1);
    const std::string link = folder / fmt::format("{}/link{}", i / 2, i % 2);
    ASSERT_EQ(symlink(next.c_str(), link.c_str()), 0);
  }
  EXPECT_EQ(MessageOf(OpenDataset(folder / "0").status()),
            "links lead here in more than 1,000 ways");
}

}  // namespace
}  // namespace ds
