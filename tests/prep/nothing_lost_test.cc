#include <filesystem>

#include "base/files.h"
#include "base/output.h"
#include "tests/prep/prep_testing.h"

namespace ds {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class NothingLost : public DsprepTest {
 protected:
  Outcome Shell(const std::string& script) const {
    return RunProgram({"bash", "-c", script}, temp_.path());
  }
};

TEST_F(NothingLost, KilledAtAnyMomentItLeavesOneWholeOutput) {
  Draw("in", {.count = 60});
  const std::string first = "convert in -o out --to voc";
  const std::string second = "convert in -o out --to yolo --resize 320x320";
  Succeed(second);
  const auto later = Contents("out");
  Succeed(first);
  const auto earlier = Contents("out");
  int kills = 0;
  for (double seconds = 0.002;; seconds *= 1.3, ++kills) {
    const Outcome outcome =
        Shell(fmt::format("timeout -s KILL {:f} dsprep {}", seconds, second));
    const auto now = Contents("out");
    ASSERT_TRUE(now == earlier || now == later) << seconds;
    if (outcome.exit_code == 0) break;
    ASSERT_EQ(outcome.exit_code, 137) << outcome.err;
  }
  EXPECT_GT(kills, 0);
  EXPECT_TRUE(Contents("out") == later);
  EXPECT_THAT(Glob(temp_ / ".out*"), ElementsAre());
}

TEST_F(NothingLost, AFailedWriteLeavesEverythingAsItWas) {
  Draw("in");
  Succeed("kitti2rec in -o out");
  const auto before = Contents();
  for (const std::string format : {"rec", "voc", "coco"}) {
    const Outcome outcome = Shell(
        "trap '' XFSZ; ulimit -f 4; "
        "dsprep convert in -o out --resize 640x640 --to " +
        format);
    EXPECT_EQ(outcome.exit_code, 2);
    EXPECT_THAT(outcome.err, HasSubstr("File too large"));
    EXPECT_TRUE(Contents() == before);
  }
}

// The disk is also a mount point, as a container's volume is.
TEST_F(NothingLost, AFullDiskLeavesTheEarlierOutput) {
  Draw("small", {.count = 4});
  Draw("large", {.count = 200});
  std::filesystem::create_directory(temp_ / "disk");
  const std::string mount = "mount -t tmpfs -o size=200k none disk";
  if (Shell("unshare -rm " + mount).exit_code != 0) {
    GTEST_SKIP() << "cannot mount a small disk here";
  }
  temp_.Write("script", mount + R"(
      dsprep kitti2rec small -o disk --shards 2 &&
      dsprep kitti2rec small -o disk && cp -a disk before &&
      ! dsprep kitti2rec large -o disk &&
      ! dsprep kitti2rec small -o disk --resize 4000x4000 &&
      diff -r disk before)");
  const Outcome outcome = Shell("unshare -rm bash script");
  EXPECT_EQ(outcome.exit_code, 0) << outcome.out;
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("needs about"), HasSubstr("No space left")));
  EXPECT_THAT(Glob(temp_ / "before/*"),
              ElementsAre(temp_ / "before/train-00000-of-00001.tfrecord"));
}

TEST_F(NothingLost, NeverWritesIntoOrOverASource) {
  Draw("raw");
  Succeed("convert raw -o data/in --to yolo");
  std::filesystem::create_directory_symlink("data/in", temp_ / "link");
  const auto before = Contents("data");
  for (const std::string output :
       {"data/in", "data/in/", "data/in/rec", "data", "link", "raw/../link"}) {
    EXPECT_THAT(Fail(2, "resize data/in --size 64x64 -o " + output),
                HasSubstr("the source"));
  }
  Fail(2, "yolo2rec data/in/data.yaml -o data/in");
  Fail(2, "yolo2rec data/in/data.yaml -o data/in/labels/rec");
  EXPECT_TRUE(Contents("data") == before);
}

TEST_F(NothingLost, ACorrectedLabelSurvivesTheNextRun) {
  Draw("in");
  Succeed("convert in -o out --to yolo");
  temp_.Write("out/labels/shapes_00003.txt", "0 .5 .5 .1 .1\n");
  EXPECT_THAT(Fail(2, "convert in -o out --to yolo"),
              HasSubstr("labels/shapes_00003.txt was edited"));
  EXPECT_EQ(temp_.Read("out/labels/shapes_00003.txt"), "0 .5 .5 .1 .1\n");
}

TEST_F(NothingLost, ASecondRunNamesTheFirst) {
  Draw("in");
  const auto first = Output::OpenFolder(temp_ / "out");
  EXPECT_THAT(Fail(2, "kitti2rec in -o out"), HasSubstr("in use by prep_test"));
}

TEST_F(NothingLost, TheWorkingDirectoryStaysWhereItIs) {
  Draw("in");
  const Outcome outcome = Shell(
      "mkdir out && cd out && dsprep kitti2rec ../in -o . >&2 && "
      "dsprep convert ../in -o . --to coco >&2 && ls");
  EXPECT_EQ(outcome.out, "annotations\nimages\n") << outcome.err;
}

TEST_F(NothingLost, ANameInALabelFileLeadsNowhereElse) {
  Draw("photos", {.count = 2});
  temp_.Write("a/b/labels.json", R"({
      "categories": [{"id": 1, "name": "x"}],
      "images": [
        {"id": 1, "width": 128, "height": 96,
         "file_name": "../../photos/images/shapes_00000.jpg"},
        {"id": 2, "width": 128, "height": 96,
         "file_name": ")" + temp_ / "photos/images/shapes_00001.jpg" +
                                     R"("}],
      "annotations": [
        {"id": 1, "image_id": 1, "category_id": 1, "bbox": [5, 5, 90, 80]}]})");
  const auto before = Contents();
  for (const std::string flags : {"kitti", "coco", "voc --labels-only"}) {
    Succeed("convert a/b/labels.json -o out --to " + flags);
    EXPECT_EQ(Open("out").samples.size(), 2);
    std::filesystem::remove_all(temp_ / "out");
    EXPECT_TRUE(Contents() == before);
  }
}

TEST_F(NothingLost, EqualNamesInTwoSplitsStayTwoImages) {
  Draw("in/train", {.count = 6, .seed = 1});
  Draw("in/val", {.count = 6, .seed = 2});
  for (const std::string format : {"voc", "coco", "rec"}) {
    Succeed("convert in -o out --to " + format);
    EXPECT_EQ(Open("out").samples.size(), 12) << format;
  }
}

}  // namespace
}  // namespace ds
