// Settings, the baseline and the gate.
#include <fmt/format.h>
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

TEST(Settings, AreReadAsPeopleSaveThem) {
  std::string utf16 = "\xFF\xFE";
  for (const char c : std::string("deep = true\r\nstrict = true\r\n"))
    utf16 += std::string{c, 0};
  for (const std::string& text :
       {utf16, std::string("\xEF\xBB\xBF# Ours\r\nstrict = true"),
        std::string("deep = true\rstrict = true\r"),
        std::string("strict = true\r\n\x1A")}) {
    const TempFolder folder;
    ASSERT_OK_AND_ASSIGN(const Settings settings,
                         ReadSettings(folder.Write("dslint.toml", text)));
    EXPECT_TRUE(settings.strict);
  }
}

TEST(Settings, AreRefusedPastTheirLimits) {
  std::string key = "a";
  for (int i = 0; i < 200'000; ++i) key += ".a";
  const std::pair<std::string, std::string> cases[] = {
      {key + " = 1", "more than 5,000 dots"},
      {"ignore = " + std::string(100'000, '['), "nested"},
      {std::string(1'000'001, '#'), "larger than 1"}};
  for (const auto& [text, words] : cases) {
    const TempFolder folder;
    const absl::Status status =
        ReadSettings(folder.Write("dslint.toml", text)).status();
    EXPECT_THAT(MessageOf(status), HasSubstr(words));
    EXPECT_EQ(ExitCodeOf(status), 2);
  }
}

TEST(Baseline, IsReadAsASpreadsheetSavesIt) {
  Scene scene;
  scene.Add("a", kGood + kEmpty);
  scene.Write("dslint.toml", "baseline = 'accepted.tsv'");
  EXPECT_EQ(scene.Run({}).exit_code, 2);
  ASSERT_EQ(scene.Run({"--write-baseline"}).exit_code, 0);
  const std::string written = scene.Read("accepted.tsv");
  const std::vector<std::string_view> lines = SplitLines(written);
  scene.Write("accepted.tsv",
              fmt::format("\xEF\xBB\xBF\"{}\"\t\t\t\r\n{}\t\r\n", lines.at(0),
                          lines.at(1)));
  EXPECT_THAT(Faults(scene), IsEmpty());

  const std::vector<std::string_view> fields = SplitFields(lines.at(1));
  for (const char* separator : {",", ";", " \t ", "\",\""}) {
    const char* const quote = separator[0] == '"' ? "\"" : "";
    scene.Write("accepted.tsv",
                fmt::format("{0}{1}{0}", quote, fmt::join(fields, separator)));
    EXPECT_THAT(Faults(scene), IsEmpty()) << separator;
  }
  scene.Write("accepted.tsv",
              fmt::format("later-rule,a,-,1\n{},,\n", fmt::join(fields, ",")));
  EXPECT_THAT(Faults(scene), IsEmpty());
  for (const auto& [line, cause] :
       {std::pair{"box-empty\ta.txt\t1", "four fields"},
        {"0.5\ta.txt\t-\t1", "no rule"},
        {"box-empty\ta.txt\t-\tn/a", "no count"}}) {
    scene.Write("accepted.tsv", line);
    EXPECT_THAT(scene.Run({}).err, HasSubstr(cause));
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
  scene.Write("labels/.b", kGood);
  ASSERT_EQ(unlink((scene / "labels/b.txt").c_str()), 0);
  ASSERT_EQ(symlink(".b", (scene / "labels/b.txt").c_str()), 0);
  EXPECT_THAT(Faults(scene), IsEmpty());
}

TEST(Findings, DoNotBlameDvcForFilesThatItHasPulled) {
  Scene scene;
  scene.Add("a", kGood);
  scene.Write("labels/b.txt", kGood);
  scene.Write("images.dvc", "outs:\n- path: images\n  nfiles: 1\n");
  EXPECT_THAT(Faults(scene), ElementsAre("image-missing"));
  scene.Write("images.dvc", "outs:\n- path: images\n  nfiles: 2\n");
  EXPECT_THAT(Faults(scene), ElementsAre("data-not-checked-out"));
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

}  // namespace
}  // namespace ds
