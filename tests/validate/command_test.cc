// dslint as people call it: its outputs, and what it makes of a git index.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "tests/validate/scene.h"

namespace ds {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const std::string kGood = Scene::Row("10 10 90 90");
const std::string kEmpty = Scene::Row("30 20 30 60");

TEST(Dslint, ShowsTheLineWithACaret) {
  Scene scene;
  scene.Add("a", kGood + kEmpty);
  const Outcome outcome = scene.Run({"--select", "boxes"});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_EQ(outcome.out, R"(error box-empty
  labels/a.txt:2: the car box [30 20 30 60] has no area
     2 | car 0 0 0 30 20 30 60 0 0 0 0 0 0 0
       |           ^^^^^^^^^^^
  hint: remove the box, or draw it again

Checked 1 image with 2 boxes: 1 error.
--fix mends 1; add --diff to see how.
)");
}

TEST(Dslint, FitsAScreenHoweverManyFaults) {
  Scene scene;
  const std::string labels = kGood + kGood + kEmpty + Scene::Row("-9 1 50 50");
  for (int i = 0; i < 100; ++i) scene.Add(fmt::format("a{}", i), labels);
  const std::string out = scene.Run({}).out;
  EXPECT_THAT(out,
              AllOf(HasSubstr("box-empty (100)"), HasSubstr("and 97 more")));
  EXPECT_LT(std::ranges::count(out, '\n'), 40);
  EXPECT_THAT(scene.Run({"--all"}).out, HasSubstr("a99.txt:3"));
}

TEST(Dslint, KeepsFaultsApartFromFailureToRun) {
  Scene scene;
  scene.Add("a", kGood + kGood);
  EXPECT_EQ(scene.Run({}).exit_code, 0);
  EXPECT_EQ(scene.Run({"--strict"}).exit_code, 1);
  EXPECT_EQ(scene.Run({"--strict", "--ignore", "box-duplicate", "."}).exit_code,
            0);
  EXPECT_EQ(scene.Run({"--ignore", "box-twice"}).exit_code, 2);
  EXPECT_EQ(scene.Run({"absent"}).exit_code, 2);
  EXPECT_EQ(RunProgram({"dslint", TempFolder().path()}).exit_code, 1);
  EXPECT_THAT(scene.Run({"--explain", "box-units"}).out,
              HasSubstr("Unsafe fix: convert"));
}

TEST(Dslint, WritesJsonWithTheAgreedKeys) {
  Scene scene;
  scene.Add("a", kGood + kEmpty);
  const auto json = nlohmann::json::parse(scene.Run({"--format", "json"}).out);
  const nlohmann::json& finding = json["findings"][0];
  EXPECT_EQ(finding["rule"], "box-empty");
  EXPECT_EQ(finding["severity"], "error");
  EXPECT_EQ(finding["path"], "labels/a.txt");
  EXPECT_EQ(finding["line"], 2);
  EXPECT_EQ(finding["count"], 1);
  EXPECT_EQ(finding["hint"], "remove the box, or draw it again");
  EXPECT_EQ(finding["fix"]["safe"], true);
  EXPECT_EQ(json["summary"]["errors"], 1);
}

TEST(Dslint, KeepsNamesAsTextInEveryOutput) {
  Scene scene;
  scene.Add("b", kGood);
  const std::string name = "<script>\33[2J&";
  scene.Add("a,\n::error::\xFF%",
            Scene::Row("10 10 90 90", name) + Scene::Row("30 20 30 60", name));
  const std::string text = scene.Run({"--report", ".report.html"}).out;
  EXPECT_THAT(text, AllOf(HasSubstr("<script>\\x1b[2J&"), Not(HasSubstr("\33")),
                          Not(HasSubstr("\n::"))));
  EXPECT_THAT(scene.Read(".report.html"),
              AllOf(Not(HasSubstr("<script")), HasSubstr("script&#62;"),
                    HasSubstr("data:image/jpeg")));
  EXPECT_THAT(scene.Run({"--format", "github"}).out,
              HasSubstr("::error "
                        "file=labels/"
                        "a%2C\\x0a%3A%3Aerror%3A%3A\\xff%25.txt,line=2,title="
                        "box-empty::the "));
  for (const char* format : {"json", "sarif"}) {
    EXPECT_TRUE(nlohmann::json::accept(scene.Run({"--format", format}).out));
  }
}

TEST(Dslint, SaysWhatToDoAfterASlip) {
  Scene scene;
  scene.Add("a", kGood);
  const std::pair<std::vector<std::string>, std::string> cases[] = {
      {{"absent"}, "give the path of"},
      {{"--config", "absent.toml"}, "leave out --config"},
      {{"--baseline", "absent.tsv"}, "--write-baseline"},
      {{"--diff", "--report", "r.html"}, "excludes"},
      {{"--write-baseline", "--fix"}, "excludes"}};
  for (const auto& [flags, words] : cases) {
    const Outcome outcome = scene.Run(flags);
    EXPECT_EQ(outcome.exit_code, 2) << words;
    EXPECT_THAT(outcome.err, HasSubstr(words));
  }
}

TEST(Dslint, ReportsHugeNumbersAndNamesInFewWords) {
  Scene scene;
  scene.Write("classes.txt", std::string(200, 'x') + "\n");
  scene.Add("a", "0 .5 .5 .2 .2\n0 .5 .5 -3e38 -3e38\n0 3e38 .5 3e38 .2\n");
  const Outcome outcome = scene.Run({"--report", ".report.html"});
  EXPECT_EQ(outcome.exit_code, 1) << outcome.err;
  EXPECT_THAT(outcome.out,
              HasSubstr("the " + std::string(120, 'x') + "... box"));
  EXPECT_THAT(
      scene.Read(".report.html"),
      HasSubstr(
          R"(<rect x="12" y="12" width="1" height="1" opacity="1.00"/></svg>)"));
}

// Two datasets and some code, all committed.
class Staged : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* name : {"cars/a", "cars/b"}) scene_.Add(name, kGood);
    scene_.Add("old/b", "0 .5 .5 0 .2\n");
    scene_.Write("old/data.yaml", "train: images\nnames: [car]\n");
    scene_.Write("docs/logo.jpg", TestJpeg(Scene::kSize, 1));
    Shell(
        "git init -q; git add .; git -c user.name=t -c "
        "user.email=t@example.org commit -qm Start");
  }

  void Shell(const std::string& script) const {
    ASSERT_EQ(RunProgram({"sh", "-ec", script}, scene_.path()).exit_code, 0);
  }

  Outcome Hook() const { return scene_.Run({"--staged"}); }

  Scene scene_;
};

TEST_F(Staged, SaysNothingIfNoDatasetChanged) {
  scene_.Write("train.py", "pass\n");
  scene_.Write("docs/logo.jpg", TestJpeg(Scene::kSize, 2));
  scene_.Write("old/settings.json", "{}");
  Shell("git add .");
  EXPECT_EQ(Hook().out, "");
  EXPECT_EQ(Hook().exit_code, 0);
}

TEST_F(Staged, ChecksAllIfNothingIsStaged) {
  EXPECT_THAT(Hook().out, HasSubstr("old/labels/b.txt:1"));
}

TEST_F(Staged, JudgesTheIndexAndNotTheDisk) {
  scene_.Write("cars/labels/a.txt", kGood + kEmpty);
  Shell("git add .");
  scene_.Write("cars/labels/a.txt", kGood);
  EXPECT_THAT(Hook().out, AllOf(HasSubstr("2 | car 0 0 0 30 20 30 60"),
                                Not(HasSubstr("old/"))));

  scene_.Write("cars/labels/a.txt", Scene::Row("11 11 90 90"));
  Shell("git add .; rm cars/labels/b.txt");
  scene_.Write("cars/labels/a.txt", kEmpty);
  EXPECT_EQ(Hook().exit_code, 0) << Hook().out;
}

TEST_F(Staged, CatchesAForgottenAdd) {
  scene_.Add("cars/c", kGood);
  Shell("git add cars/labels");
  EXPECT_THAT(Hook().out, HasSubstr("image-missing"));
  EXPECT_EQ(Hook().exit_code, 1);
  Shell("git add cars");
  EXPECT_EQ(Hook().exit_code, 0);
}

TEST_F(Staged, CatchesAForgottenLabelThatWouldPassForBackground) {
  scene_.Write("old/labels/b.txt", "0 .5 .5 .2 .2\n");
  scene_.Add("old/c", "0 .5 .5 .2 .2\n");
  Shell("git add old/images old/labels/b.txt");
  EXPECT_THAT(Hook().out, HasSubstr("old/labels/c.txt: is not in the commit"));
  EXPECT_EQ(Hook().exit_code, 1);
}

TEST_F(Staged, CatchesADeletedImage) {
  Shell("git rm -q cars/images/b.jpg");
  EXPECT_THAT(Hook().out, HasSubstr("image-missing"));
  EXPECT_EQ(Hook().exit_code, 1);
}

TEST_F(Staged, PassesLfsPointersAndChecksTheRest) {
  for (const char* name : {"cars/images/a.jpg", "cars/images/b.jpg"}) {
    scene_.Write(
        name,
        "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n");
  }
  Shell("git add .");
  EXPECT_THAT(Hook().out,
              AllOf(HasSubstr("note lfs-pointer"), HasSubstr("Skipped")));
  EXPECT_EQ(Hook().exit_code, 0);
  EXPECT_EQ(scene_.Run({"cars"}).exit_code, 1);
  scene_.Write("cars/labels/a.txt", kEmpty);
  Shell("git add .");
  EXPECT_EQ(Hook().exit_code, 1);
}

// Each of these was confirmed by eye, or against the data's own description.
TEST(RealData, DrawsItsKnownFaultsAndNoOthers) {
  SKIP_WITHOUT_SHARED_DATA();
  using Faults = std::vector<std::string>;
  const std::pair<std::string, Faults> sets[] = {
      {"bccd",
       {"box-empty BloodImage_00338.xml", "box-empty BloodImage_00343.xml"}},
      {"raccoon",
       {"image-duplicate raccoon-116.jpg", "image-duplicate raccoon-74.jpg",
        "image-duplicate raccoon-83.jpg", "image-duplicate raccoon-98.jpg"}},
      {"cones-cubes-yolo", Faults(2, "split-sequence-leak cones-cubes-yolo")},
      {"construction-darknet", {"path-not-found obj.data"}},
      {"kitti-tiny", {"split-class-missing kitti-tiny"}},
      {"kitti-png", {}},
      {"tiny-coco",
       {"split-class-missing tiny-coco",
        "class-unused instances_train2017.json",
        "split-class-missing tiny-coco"}},
      {"phone-pens/roboflow-coco", {"box-duplicate _annotations.coco.json"}},
      {"phone-pens/exif-originals", {}}};
  for (const auto& [name, expected] : sets) {
    Faults found;
    for (const Finding& finding :
         Lint(SharedData(name), {.deep = true}).findings) {
      if (finding.severity == Severity::kNote) continue;
      found.push_back(
          fmt::format("{} {}", finding.rule->name, NameOf(finding.at.path)));
    }
    EXPECT_EQ(found, expected) << name;
  }
  EXPECT_THAT(Lint(SharedData("construction-darknet")).Text(),
              HasSubstr("predictions.jpg"));
}

TEST(Example, IsCleanAndChecksLabelsWhoseImagesAreLeftToDvc) {
  const Outcome outcome = RunProgram({"dslint", "--allow-absent"},
                                     SourcePath("examples/dataset-repository"));
  EXPECT_EQ(outcome.exit_code, 0) << outcome.out;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("images is left to DVC"),
                                 HasSubstr("with 6 boxes")));
}

}  // namespace
}  // namespace ds
