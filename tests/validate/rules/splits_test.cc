#include <opencv2/core.hpp>

#include "formats/image/image.h"
#include "tests/validate/scene.h"

namespace ds {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string kCar = Scene::Row("10 10 90 90");
const std::string kBus = Scene::Row("110 10 190 90", "bus");

std::vector<std::string> SplitFindings(const Linted& linted) {
  std::vector<std::string> found;
  for (const Finding& finding : linted.findings) {
    const std::string_view rule = finding.rule->name;
    if (!rule.starts_with("split-") && rule != "image-duplicate") continue;
    found.push_back(fmt::format("{} {}", rule, ToString(finding.severity)));
  }
  return found;
}

cv::Mat Pixels(int seed) {
  return DecodeImage(TestJpeg(Scene::kSize, seed)).value();
}

TEST(SplitRules, PassEqualNamesOnOtherPictures) {
  Scene scene;
  scene.Add("train/a", kCar);
  scene.Add("val/a", kCar);
  scene.Add("train/1_jpg.rf.aa", kCar);
  scene.Add("val/1_jpg.rf.bb", kCar);
  EXPECT_THAT(SplitFindings(scene.Lint({.deep = true})), IsEmpty());
}

TEST(SplitRules, GradeCopiesByWhereTheyLie) {
  struct Case {
    std::string first, second, labels, expected;
  };
  const Case cases[] = {
      {"train/x", "val/y", kCar, "split-duplicate-leak error"},
      {"val/x", "test/y", kCar, "split-duplicate-leak warning"},
      {"train/x", "train/y", kCar, "image-duplicate note"},
      {"train/x", "train/y", Scene::Row("20 10 90 90"),
       "image-duplicate warning"},
  };
  for (const Case& each : cases) {
    Scene scene;
    scene.Add("train/a", kCar);
    scene.Add("val/b", kCar);
    scene.Add(each.first, kCar, 1);
    scene.Add(each.second, each.labels, 1);
    EXPECT_THAT(SplitFindings(scene.Lint({.deep = true})),
                ElementsAre(each.expected));
  }
}

TEST(SplitRules, TellOneFileInTwoListsFromACopy) {
  Scene scene;
  for (const char* name : {"a", "b", "c"})
    scene.Add(name, "0 .5 .5 .2 .2\n", name[0] == 'a' ? 1 : 2);
  scene.Write("data.yaml", "train: train.txt\nval: val.txt\nnames: [car]\n");
  scene.Write("train.txt", "images/a.jpg\nimages/b.jpg\n");
  scene.Write("val.txt", "images/b.jpg\n");
  EXPECT_THAT(SplitFindings(scene.Lint()), ElementsAre("split-overlap error"));

  scene.Write("val.txt", "images/c.jpg\n");
  EXPECT_THAT(SplitFindings(scene.Lint()),
              ElementsAre("split-duplicate-leak error"));
  EXPECT_THAT(SplitFindings(FixTwice(scene.path(), Fixes::kAll)), IsEmpty());
  EXPECT_EQ(scene.Read("train.txt"), "images/a.jpg\n");
}

TEST(SplitRules, FindAMirroredCopyByItsName) {
  Scene scene;
  scene.Add("train/cat_jpg.rf.aa", kCar, 1);
  scene.Add("val/cat_jpg.rf.bb", kCar);
  cv::Mat mirrored;
  cv::flip(Pixels(1), mirrored, 1);
  scene.Write("val/images/cat_jpg.rf.bb.jpg", EncodeJpeg(mirrored).value());
  EXPECT_THAT(SplitFindings(scene.Lint()),
              ElementsAre("split-near-duplicate-leak warning"));
}

TEST(SplitRules, FindResizedCopiesWhenDeep) {
  Scene scene;
  for (int i = 1; i <= 20; ++i) scene.Add(fmt::format("train/t{}", i), kCar, i);
  for (const auto& [name, seed] :
       {std::pair("val/images/v.jpg", 3), {"train/images/u.jpg", 9}}) {
    scene.Add(seed == 3 ? "val/v" : "train/u", Scene::Row("20 20 70 60"));
    scene.Write(
        name,
        EncodeJpeg(ResizeImage(Pixels(seed) * 0.8, {300, 150}), 60).value());
  }
  EXPECT_THAT(SplitFindings(scene.Lint()), IsEmpty());
  const Linted linted = scene.Lint({.deep = true});
  ASSERT_THAT(
      SplitFindings(linted),
      ElementsAre("split-near-duplicate-leak warning", "image-duplicate note"));
  EXPECT_THAT(linted.Of("split-near-duplicate-leak")[0].related[0].at.path,
              HasSubstr("t3.jpg"));
}

// 60 numbered images; a video fades from one picture to the next in ten frames.
std::vector<std::string> LintNumbered(bool is_video, bool (*is_val)(int)) {
  Scene scene;
  for (int i = 0; i < 60; ++i) {
    const std::string split = is_val(i) ? "val" : "train";
    scene.Add(fmt::format("{}/{:04}", split, i), kCar);
    if (!is_video) continue;
    const double share = i % 10 / 10.0;
    const cv::Mat frame =
        Pixels(i / 10) * (1 - share) + Pixels(i / 10 + 1) * share;
    scene.Write(fmt::format("{}/images/{:04}.jpg", split, i),
                EncodeJpeg(frame).value());
  }
  return SplitFindings(scene.Lint());
}

TEST(SplitRules, TellShuffledFramesFromSerialNumbersAndFromACut) {
  const auto shuffled = [](int i) { return i % 5 == 2; };
  EXPECT_THAT(LintNumbered(true, shuffled),
              ElementsAre("split-sequence-leak warning"));
  EXPECT_THAT(LintNumbered(false, shuffled), IsEmpty());
  EXPECT_THAT(LintNumbered(true, [](int i) { return i >= 45; }), IsEmpty());
}

TEST(SplitRules, WantBoxesOfEachClassOnBothSides) {
  const std::array<std::string, 3> cases[] = {
      {kCar + kBus, kCar + kBus, ""},
      {kCar + kBus, kCar, "split-class-missing warning"},
      {kCar, kCar + kBus, "split-class-missing error"},
      {kCar, "", "split-empty error"},
  };
  for (const auto& [train, val, expected] : cases) {
    Scene scene;
    scene.Add("train/a", train);
    scene.Add("val/b", val);
    EXPECT_EQ(SplitFindings(scene.Lint()),
              std::vector<std::string>(!expected.empty(), expected));
  }
}

TEST(SplitRules, PassABackgroundImageInValidation) {
  Scene scene;
  scene.Add("train/a", kCar);
  scene.Add("val/b", "");
  scene.Add("val/c", kCar);
  EXPECT_THAT(SplitFindings(scene.Lint()), IsEmpty());
}

TEST(SplitRules, ReportBoxesOfAnotherSizeInValidation) {
  for (const int right : {44, 40}) {  // Sides of 34 and 30, against 80.
    Scene scene;
    for (int i = 0; i < 50; ++i) {
      scene.Add(fmt::format("train/t{}", i), kCar);
      scene.Add(fmt::format("val/v{}", i),
                Scene::Row(fmt::format("10 10 {0} {0}", right)));
    }
    EXPECT_EQ(scene.Lint().Of("split-skewed").size(), right == 40);
  }
}

TEST(SplitRules, ReportSkewBeyondChance) {
  for (const int buses_in_val : {10, 45}) {
    Scene scene;
    for (int i = 0; i < 100; ++i)
      scene.Add(fmt::format("train/t{}", i), kCar + (i < 10 ? kBus : ""));
    for (int i = 0; i < 50; ++i)
      scene.Add(fmt::format("val/v{}", i),
                kCar + (i < buses_in_val ? kBus : ""));
    EXPECT_EQ(scene.Lint().Of("split-skewed").size(), buses_in_val == 45);
  }
}

}  // namespace
}  // namespace ds
