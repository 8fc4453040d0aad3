// Settings, the baseline, the gate and the guarantees of fixes.
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "formats/open_dataset.h"
#include "tests/validate/scene.h"
#include "validate/gate.h"
#include "validate/lint_paths.h"
#include "validate/output/reference.h"
#include "validate/rules/tables.h"

namespace ds {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

const std::string kGood = Scene::Row("10 10 90 90");
const std::string kEmpty = Scene::Row("30 20 30 60");
const std::string kOutside = Scene::Row("300 20 330 60");
const std::string kOverflowing = Scene::Row("150 20 210 60");

std::vector<std::string> Faults(const Scene& scene) {
  return scene.Lint().Rules(Severity::kWarning);
}

TEST(Rules, AreDescribedAndExplainOnlyRulesThatExist) {
  for (const Rule* rule : AllRules()) {
    EXPECT_EQ(FindRule(rule->name), rule) << rule->name;
    EXPECT_TRUE(rule->why.ends_with('.')) << rule->name;
    EXPECT_FALSE(rule->hint.empty() || rule->hint.ends_with('.')) << rule->name;
    for (const std::string_view name : SplitFields(rule->explains)) {
      EXPECT_NE(FindRule(name), nullptr) << rule->name << " explains " << name;
    }
  }
}

TEST(Rules, HaveACurrentReference) {
  EXPECT_TRUE(ReadFile(SourcePath("docs/rules.md")).value_or("") ==
              RuleReference())
      << "run: build/bin/dslint --reference > docs/rules.md";
}

TEST(Settings, AreFoundInParentFoldersAndChooseRules) {
  Scene scene;
  scene.Add("set/old", kGood + kEmpty + kOutside);
  scene.Add("set/new", kGood + kOverflowing);
  const auto faults = [&](std::string_view settings) {
    scene.Write("dslint.toml", settings);
    return Lint(scene / "set").Rules(Severity::kWarning);
  };
  EXPECT_THAT(faults("ignore = ['box-o*']"), ElementsAre("box-empty"));
  EXPECT_THAT(faults("select = ['splits', 'box-empty']"),
              ElementsAre("box-empty"));
  EXPECT_THAT(faults("[per-path-ignores]\n'set/*/old.*' = ['boxes']"),
              ElementsAre("box-overflows-image"));
  EXPECT_THAT(faults("[per-path-ignores]\n'set/labels/' = ['*']"), IsEmpty());
}

TEST(Settings, NameTheLineOfAMistake) {
  const std::pair<std::string, std::string> cases[] = {
      {"\nignore = ['box-emtpy']", "the nearest is box-empty"},
      {"\nigore = []", "there is no setting igore"},
      {"\nstrict = 'yes'", "expected true or false"},
      {"\nselect = [box-empty]", "Error while parsing"}};
  for (const auto& [text, words] : cases) {
    const TempFolder folder;
    const absl::Status status =
        ReadSettings(folder.Write("dslint.toml", text)).status();
    EXPECT_EQ(LocationOf(status).line, 2);
    EXPECT_THAT(Describe(status), HasSubstr(words));
    EXPECT_EQ(ExitCodeOf(status), 2);
  }
}

TEST(Baseline, AcceptsOldFaultsWhereverTheyMoveButNoNewOne) {
  Scene scene;
  scene.Add("a", kGood + kEmpty);
  scene.Write("dslint.toml", "baseline = 'accepted.tsv'");
  ASSERT_EQ(scene.Run({"--write-baseline"}).exit_code, 0);
  scene.Write("labels/a.txt", kEmpty + kGood);
  EXPECT_THAT(Faults(scene), IsEmpty());
  scene.Write("labels/a.txt", Scene::Row("5 5 5 9") + kGood);
  EXPECT_THAT(Faults(scene), ElementsAre("box-empty"));
  scene.Write("labels/a.txt", kEmpty + kEmpty + kGood);
  EXPECT_EQ(scene.Lint().Of("box-empty").size(), 1);
}

TEST(Baseline, NeverReplacesAnotherFile) {
  Scene scene;
  scene.Add("a", kGood);
  EXPECT_EQ(
      scene.Run({"--write-baseline", "--baseline", "labels/a.txt"}).exit_code,
      2);
  EXPECT_EQ(scene.Read("labels/a.txt"), kGood);
}

TEST(Gate, MendsAndCountsWhatHasOneReading) {
  Scene scene;
  scene.Add("a", kGood + kEmpty + kOverflowing);
  ASSERT_OK_AND_ASSIGN(Dataset dataset, OpenDataset(scene.path()));
  ASSERT_OK_AND_ASSIGN(const Account account, Admit(dataset, {}));
  EXPECT_THAT(account.Lines(),
              ElementsAre("left out 1 box: box-empty",
                          "clipped 1 box: box-overflows-image"));
  EXPECT_EQ(account.boxes_read, 3);
  const Sample& sample = dataset.samples[0];
  ASSERT_EQ(sample.objects.size(), 2);
  EXPECT_EQ(sample.BoxOf(sample.objects[1]), (Box{150, 20, 200, 60}));
}

TEST(Gate, SaysWhatItLeavesAsItIs) {
  Scene scene;
  for (const char* name : {"a", "b"}) scene.Add(name, kGood + kGood);
  ASSERT_OK_AND_ASSIGN(Dataset dataset, OpenDataset(scene.path()));
  testing::internal::CaptureStderr();
  EXPECT_OK(Admit(dataset, {}));
  EXPECT_THAT(
      testing::internal::GetCapturedStderr(),
      HasSubstr("a.txt:2: the car box [10 10 90 90] repeats another; left as "
                "it is (box-duplicate, and 1 more that dslint lists)"));
}

TEST(Findings, LieAtTheLineThatIsWrong) {
  Scene scene;
  scene.Write("a.jpg", TestJpeg(Scene::kSize, 1));
  scene.Write("a.xml", R"(<annotation>
<filename>old.jpg</filename>
<object>
<name>car</name>
<bndbox>
<xmin>50</xmin><ymin>5</ymin>
<xmax>20</xmax><ymax>50</ymax>
</bndbox></object></annotation>)");
  const Linted linted = scene.Lint();
  EXPECT_EQ(linted.Of("voc-filename-mismatch").at(0).at.line, 2);
  EXPECT_EQ(linted.Of("box-inverted").at(0).at.line, 6);
}

TEST(Findings, OfAMisspelledClassAreOne) {
  Scene scene;
  scene.Add("train/a", kGood + Scene::Row("100 10 150 50"));
  scene.Add("train/b", Scene::Row("10 10 90 90", "Car"));
  scene.Add("val/c", kGood);
  EXPECT_THAT(Faults(scene), ElementsAre("class-name-variants"));
}

TEST(Findings, NameALabelFileThatCannotBeRead) {
  Scene scene;
  for (const char* name : {"a", "b"}) scene.Add(name, kGood);
  EXPECT_THAT(Faults(scene), IsEmpty());
  ASSERT_EQ(unlink((scene / "labels/b.txt").c_str()), 0);
  ASSERT_EQ(symlink("gone.txt", (scene / "labels/b.txt").c_str()), 0);
  EXPECT_THAT(Faults(scene), ElementsAre("input-unreadable"));
}

TEST(Gate, StopsOnAllFaultsAtOnceOrLeavesTheirImagesOut) {
  Scene scene;
  scene.Add("a", kGood + kOutside);
  scene.Add("b", kGood);
  scene.Add("c", Scene::Row("50 20 30 60"));
  ASSERT_OK_AND_ASSIGN(Dataset dataset, OpenDataset(scene.path()));
  testing::internal::CaptureStderr();
  EXPECT_EQ(ExitCodeOf(Admit(dataset, {}).status()), 1);
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::AllOf(HasSubstr("a.txt:2"), HasSubstr("c.txt:1")));

  ASSERT_OK_AND_ASSIGN(const Account account,
                       Admit(dataset, {}, {.skip_invalid = true}));
  ASSERT_EQ(dataset.samples.size(), 1);
  EXPECT_EQ(dataset.samples[0].name, "b.jpg");
  EXPECT_THAT(
      account.boxes_left_out,
      ElementsAre(Pair("box-inverted", 1), Pair("box-outside-image", 2)));
  EXPECT_EQ(account.skipped.size(), 2);
}

TEST(Gate, CountsWhatAWaivedRuleCosts) {
  Scene scene;
  scene.Add("a", kGood + kOutside);
  scene.Write("dslint.toml", "ignore = ['box-outside-image']");
  ASSERT_OK_AND_ASSIGN(Dataset dataset, OpenDataset(scene.path()));
  ASSERT_OK_AND_ASSIGN(const Account account, Admit(dataset, {}));
  EXPECT_THAT(account.Lines(),
              ElementsAre("left out 1 box: box-outside-image"));
}

TEST(Gate, AsksWhatManyUnlabelledImagesMean) {
  Scene scene;
  scene.Write("classes.txt", "car\n");
  scene.Add("a", "0 .5 .5 .2 .2\n");
  scene.Add("b", "0 .5 .5 .2 .2\n");
  scene.Write("images/c.jpg", TestJpeg(Scene::kSize, 1));
  const auto kept = [&](Unlabelled choice) {
    Dataset dataset = OpenDataset(scene.path()).value();
    return Admit(dataset, {}, {.unlabelled = choice}).ok()
               ? dataset.samples.size()
               : 0;
  };
  EXPECT_EQ(kept(Unlabelled::kUnsaid), 0);
  EXPECT_EQ(kept(Unlabelled::kBackground), 3);
  EXPECT_EQ(kept(Unlabelled::kSkip), 2);
}

TEST(Fixes, KeepEveryOtherByteInEachEncoding) {
  const auto utf16 = [](std::string_view text, bool big_endian) {
    std::string bytes = big_endian ? "\xFE\xFF" : "\xFF\xFE";
    for (const char c : text)
      bytes += big_endian ? std::string{0, c} : std::string{c, 0};
    return bytes;
  };
  const std::function<std::string(std::string)> encodings[] = {
      [](std::string text) { return text; },
      [](const std::string& text) { return "\xEF\xBB\xBF" + text; },
      [&](const std::string& text) { return utf16(text, false); },
      [&](const std::string& text) { return utf16(text, true); }};
  const std::string first = "car\t0 0 0  10 10 90 90 0 0 0 0 0 0 0 \r\n";
  const std::string last = "\r\ncar 0 0 0 1e1 20 30 60 0 0 0 0 0 0 0";
  const std::string faulty =
      first + "car 0 0 0 30 20 30 60 0 0 0 0 0 0 0\r\n" + last;
  for (const auto& encode : encodings) {
    Scene scene;
    scene.Add("a", encode(faulty));
    FixTwice(scene.path());
    EXPECT_EQ(scene.Read("labels/a.txt"), encode(first + last));
    EXPECT_EQ(scene.Read(".dslint-backup/labels/a.txt"), encode(faulty));
  }
}

TEST(Fixes, KeepEarlierBackups) {
  Scene scene;
  scene.Add("a", kGood + kEmpty);
  FixTwice(scene.path());
  scene.Write("labels/a.txt", kEmpty + kGood);
  FixTwice(scene.path());
  EXPECT_EQ(scene.Read(".dslint-backup/labels/a.txt"), kGood + kEmpty);
  EXPECT_EQ(scene.Read(".dslint-backup/labels/a.txt.2"), kEmpty + kGood);
}

TEST(Fixes, SpareLinksAndReadOnlyFiles) {
  const TempFolder cache;
  Scene scene;
  for (const char* name : {"a", "b"}) scene.Add(name, kGood + kEmpty);
  ASSERT_EQ(chmod((scene / "labels/a.txt").c_str(), 0444), 0);
  ASSERT_EQ(unlink((scene / "labels/b.txt").c_str()), 0);
  ASSERT_EQ(symlink(cache.Write("b.txt", kGood + kEmpty).c_str(),
                    (scene / "labels/b.txt").c_str()),
            0);
  cache.Write("more/c.txt", kGood + kEmpty);
  scene.Write("images/more/c.jpg", TestJpeg(Scene::kSize, 1));
  ASSERT_EQ(symlink((cache / "more").c_str(), (scene / "labels/more").c_str()),
            0);

  const Outcome outcome = scene.Run({"--fix"});
  EXPECT_THAT(
      outcome.err,
      HasSubstr(
          "not fixing labels/a.txt: it is read-only (nor 2 other files)"));
  for (const char* name :
       {"labels/a.txt", "labels/b.txt", "labels/more/c.txt"}) {
    EXPECT_EQ(scene.Read(name), kGood + kEmpty);
  }
}

TEST(Fixes, SpareAFileThatChangedMeanwhile) {
  Scene scene;
  scene.Add("a", kGood + kEmpty);
  const Linted linted = scene.Lint();
  const auto now = std::chrono::system_clock::now();
  EXPECT_EQ(PlanFixes(linted.findings, {false, {scene.path()}, now}).findings,
            1);
  EXPECT_EQ(PlanFixes(linted.findings,
                      {false, {scene.path()}, now - std::chrono::hours(1)})
                .findings,
            0);
}

TEST(Fixes, RestOnNoAbsenceInAPartialCheckout) {
  const std::string list = "images/a.jpg\nimages/b.jpg\n";
  for (const bool partial : {true, false}) {
    Scene scene;
    scene.Add("a", "0 .5 .5 .2 .2\n");
    scene.Write("labels/b.txt", "0 .5 .5 .2 .2\n");
    scene.Write("data.yaml", "train: train.txt\nnames: [car]\n");
    scene.Write("train.txt", list);
    if (partial) scene.Write("images/b.jpg.dvc", "outs:\n- path: b.jpg\n");
    EXPECT_THAT(Faults(scene), ElementsAre(partial ? "data-not-checked-out"
                                                   : "image-missing"));
    scene.Run({"--unsafe-fixes", "--ignore", "data-not-checked-out"});
    EXPECT_EQ(scene.Read("train.txt"), partial ? list : "images/a.jpg\n");
  }
}

TEST(Fixes, ShowADiffThatGitAppliesToTheSameEnd) {
  Scene scene;
  std::string labels = kEmpty;
  for (int i = 1; i < 30; ++i)
    labels += i % 9 < 2
                  ? kEmpty
                  : Scene::Row(fmt::format("{} 1 {} 9", 5 * i, 5 * i + 4));
  labels += "car 0 0 0 50 20 30 60 0 0 0 0 0 0 0";
  scene.Add("a b", labels);
  const Outcome diff = scene.Run({"--diff"});
  EXPECT_EQ(scene.Read("labels/a b.txt"), labels);
  FixTwice(scene.path());
  const std::string fixed = scene.Read("labels/a b.txt");
  scene.Write("labels/a b.txt", labels);
  const Outcome applied = RunProgram(
      {"git", "apply", "-p0", scene.Write(".patch", diff.out)}, scene.path());
  EXPECT_EQ(applied.exit_code, 0) << applied.err << diff.out;
  EXPECT_EQ(scene.Read("labels/a b.txt"), fixed);
}

}  // namespace
}  // namespace ds
