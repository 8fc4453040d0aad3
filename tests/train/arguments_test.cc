#include "train/arguments.h"

#include <fmt/format.h>

#include "base/text.h"
#include "tests/support/testing.h"

namespace ds {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// The words as the parser gets them, or the refusal.
std::string Settled(std::string_view command) {
  std::vector<std::string> words;
  for (const std::string_view word : SplitFields(command))
    words.emplace_back(word);
  const absl::StatusOr<std::string> task = SettleTask(words);
  if (!task.ok()) return Describe(task.status());
  RespellTaoFlags(words);
  return fmt::format("{}", fmt::join(words, " "));
}

TEST(Arguments, TaosCommandsRunAsPasted) {
  for (const std::string start :
       {"tao model yolo_v4 ", "tao detectnet_v2 ", "yolo_v3 ", ""}) {
    EXPECT_EQ(Settled(start + "train -e a.txt --gpu_index 0 1 -k x=1"),
              "train -e a.txt --gpu_index 0,1 -k x=1");
  }
  EXPECT_EQ(Settled("-q yolo_v4 prune -pth=0.2"),
            "-q prune --pruning_threshold=0.2");
  EXPECT_THAT(Settled("tao model ssd train -e a.txt"),
              HasSubstr("ssd is none of the networks"));
  EXPECT_THAT(Settled("tao model yolo_v4 kmeans"), HasSubstr("dsprep kmeans"));
  EXPECT_THAT(Settled("tao deploy yolo_v4 gen_trt_engine"),
              HasSubstr("trtexec"));
}

TEST(Arguments, TrainingIsTheDefaultTask) {
  EXPECT_EQ(Settled("--threads 2 a.txt --set b.c=1"),
            "--threads 2 train a.txt --set b.c=1");
  EXPECT_EQ(Settled("sets/day=1 -r export"), "train sets/day=1 -r export");
  EXPECT_EQ(Settled("--version"), "--version");
  EXPECT_EQ(Settled(""), "--help");
  EXPECT_EQ(Settled("help"), "--help");
}

TEST(Arguments, UltralyticsSettingsAreTranslated) {
  EXPECT_THAT(
      Settled("detect train data=a/data.yaml epochs=10 imgsz=640 lr0=0.1"),
      AllOf(HasSubstr("write `a/data.yaml --epochs 10 --size 640x640`"),
            HasSubstr("for lr0, see")));
  EXPECT_THAT(Settled("a.txt training_config.num_epochs=$N"),
              HasSubstr("--set 'training_config.num_epochs=$N'"));
}

TEST(Arguments, AMistakenTaskIsNamed) {
  EXPECT_THAT(Settled("evalute a -m b"), HasSubstr("`dstrain evaluate`"));
  EXPECT_THAT(Settled("predict a -m b"), HasSubstr("`dstrain inference`"));
  EXPECT_THAT(Settled(". audit -m b"), HasSubstr("`dstrain audit .`"));
}

TEST(Arguments, AResultsFolderStandsForItsBestModel) {
  const TempFolder folder;
  const std::string best = folder.Write("run/weights/best.safetensors", "");
  EXPECT_EQ(ModelAt(folder / "run"), best);
  EXPECT_EQ(ModelAt(folder / "run/weights"), best);
  EXPECT_EQ(ModelAt(best), best);
  EXPECT_EQ(ModelAt("none"), "none");
}

}  // namespace
}  // namespace ds
