// What --fix and --diff guarantee, whatever the rule.
#include "validate/fixes.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/random.h"
#include "tests/support/sample_specs.h"
#include "tests/validate/scene.h"
#include "validate/edits.h"

namespace ds {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string kGood = Scene::Row("10 10 90 90");
const std::string kEmpty = Scene::Row("30 20 30 60");

TEST(Fixes, KeepEveryOtherByteInEachEncoding) {
  const auto utf16 = [](std::string_view text, bool big_endian) {
    std::string bytes = big_endian ? "\xFE\xFF" : "\xFF\xFE";
    for (const char c : text)
      bytes += big_endian ? std::string{0, c} : std::string{c, 0};
    return bytes;
  };
  const std::function<std::string(std::string)> encodings[] = {
      [](std::string text) { return text; },
      [](const std::string& text) { return text + "\x1A"; },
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
  const FixPolicy earlier = {
      false, {scene.path()}, now - std::chrono::hours(1)};
  FixPlan plan;
  EXPECT_EQ(AddFixes(linted.findings, earlier, plan), 0);
  EXPECT_EQ(AddFixes(linted.findings, {false, {scene.path()}, now}, plan), 1);
  std::set<std::string> backed_up;
  EXPECT_THAT(MessageOf(ApplyFixes(plan, earlier, backed_up)),
              HasSubstr("changed while it was checked"));
  EXPECT_EQ(scene.Read("labels/a.txt"), kGood + kEmpty);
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
    EXPECT_THAT(
        scene.Lint().Rules(Severity::kWarning),
        ElementsAre(partial ? "data-not-checked-out" : "image-missing"));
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

TEST(Fixes, ShowInTheDiffWhatEarlierOnesUncover) {
  Scene scene;
  // The separators hide an inverted box, which hides an overflow.
  const std::string row = "car,0,0,0,210,20,150,60,0,0,0,0,0,0,0\n";
  scene.Add("data/a", kGood + row);
  // The spec's data is found only once its path is mended.
  const std::string spec =
      Replaced(Replaced(YoloSpecText(), "data/labels", "data/data/labels"),
               "output_width: 128", "output_widt: 120");
  scene.Write("spec.txt", spec);
  const std::string diff =
      scene.Run({"spec.txt", "--diff", "--unsafe-fixes"}).out;
  EXPECT_EQ(scene.Read("spec.txt"), spec);
  EXPECT_THAT(diff, HasSubstr("+" + Scene::Row("150 20 200 60")));
  EXPECT_THAT(diff, HasSubstr("+  output_width: 128\n"));

  scene.Run({"spec.txt", "--unsafe-fixes"});
  EXPECT_EQ(scene.Read("data/labels/a.txt"),
            kGood + Scene::Row("150 20 200 60"));
  const Outcome undone = RunProgram(
      {"git", "apply", "-R", "-p0", scene.Write(".patch", diff)}, scene.path());
  EXPECT_EQ(undone.exit_code, 0) << undone.err << diff;
  EXPECT_EQ(scene.Read("spec.txt"), spec);
  EXPECT_EQ(scene.Read("data/labels/a.txt"), kGood + row);
}

TEST(Fixes, EditOnceAFileThatIsReachedInTwoWays) {
  Scene scene;
  scene.Add("set/a", kEmpty + kGood + Scene::Row("11 50 60 90"));
  ASSERT_EQ(symlink("set", (scene / "link").c_str()), 0);
  EXPECT_EQ(scene.Run({"set", "link", "--fix", "--threads", "1"}).exit_code, 0);
  EXPECT_EQ(scene.Read("set/labels/a.txt"), kGood + Scene::Row("11 50 60 90"));
}

TEST(Fixes, LeaveNoRowInTheOldConvention) {
  const auto rows = [](bool are_corners) {
    std::string text;
    for (int left = 50; left < 170; left += 5) {
      text +=
          Scene::Row(are_corners ? fmt::format("{} 60 {} 90", left, left + 20)
                                 : fmt::format("{} 60 20 30", left));
    }
    return text;
  };
  Scene scene;
  scene.Add("a", rows(false) + "car,0,0,0,5,5,20,30,0,0,0,0,0,0,0\n");
  scene.Write("images/b.jpg", "version https://git-lfs.github.com/spec/v1\n");
  scene.Write("labels/b.txt", Scene::Row("5 5 20 30"));
  EXPECT_FALSE(scene.Lint().Of("box-convention").at(0).fix.has_value());

  scene.Write("images/b.jpg", TestJpeg(Scene::kSize, 1));
  FixTwice(scene.path(), Fixes::kAll);
  EXPECT_EQ(scene.Read("labels/a.txt"), rows(true) + Scene::Row("5 5 25 35"));
  EXPECT_EQ(scene.Read("labels/b.txt"), Scene::Row("5 5 25 35"));
}

TEST(Fixes, KeepTheLabelsThatAnUnreadableImageShares) {
  Scene scene;
  scene.Add("a", kGood);
  scene.Write("images/a.png", "<html>404</html>");
  FixTwice(scene.path(), Fixes::kAll);
  EXPECT_TRUE(IsFile(scene / "images/a.png.excluded"));
  EXPECT_EQ(scene.Read("labels/a.txt"), kGood);
}

TEST(Fixes, WriteNoNumberThatIsNotFinite) {
  Scene scene;
  const std::string json =
      R"({"images": [{"id": 1, "file_name": "a.jpg", "width": 200, "height": 100}],
          "categories": [{"id": 1, "name": "car"}],
          "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "area": 1,
                           "iscrowd": 0, "bbox": [-3e38, 5, -3e38, 5]}]})";
  scene.Write("a.jpg", TestJpeg(Scene::kSize, 1));
  scene.Write("labels.json", json);
  EXPECT_EQ(scene.Run({"--unsafe-fixes"}).exit_code, 1);
  EXPECT_EQ(scene.Read("labels.json"), json);
}

std::vector<TextEdit> RandomEdits(size_t size, Random& random) {
  std::vector<TextEdit> edits;
  for (size_t at = random.Below(4); at <= size; at += random.Below(4)) {
    const size_t length = std::min<size_t>(random.Below(4), size - at);
    std::string text(random.Below(4), ' ');
    for (char& c : text) c = static_cast<char>('A' + random.Below(26));
    edits.push_back(
        {"", static_cast<uint32_t>(at), static_cast<uint32_t>(length), text});
    at += std::max<size_t>(length, 1);
  }
  return edits;
}

TEST(ComposeEdits, DoesAtOnceWhatThePassesDoInTurn) {
  const std::string original = "abcdefghijklmnopqrstuvwxyz";
  for (uint64_t seed = 0; seed < 500; ++seed) {
    Random random({seed});
    std::string text = original;
    std::vector<TextEdit> all;
    for (int pass = 0; pass < 3; ++pass) {
      const std::vector<TextEdit> edits = RandomEdits(text.size(), random);
      text = ApplyEdits(text, edits);
      all = ComposeEdits(all, edits);
      ASSERT_EQ(ApplyEdits(original, all), text) << seed;
    }
  }
}

}  // namespace
}  // namespace ds
