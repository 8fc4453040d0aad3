// Three runs that TAO's users lost to memory, rebuilt small. Each gets barely
// more memory than dstrain says that it needs.
#include <csignal>
#include <filesystem>
#include <regex>

#include "tests/train/run/small_run.h"

namespace ds {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class FieldFailure : public SmallRun {
 protected:
  void WriteData(int training, int validation, Size size) const {
    for (const auto& [name, count] :
         {std::pair("data", training), {"other", validation}}) {
      std::filesystem::remove_all(folder_ / name);
      ASSERT_OK(WriteShapes(
          folder_ / name, {.count = count, .size = size, .seed = 1u * count}));
    }
  }

  static Words Cap(double megabytes) {
    return {"prlimit", fmt::format("--data={:.0f}", megabytes * 1e6)};
  }

  // Found from the refusal under a cap that is too low.
  Words TightCap(const Words& flags, double too_low_mb) const {
    const Outcome refused =
        Train(flags + Words{"-r", "refused"}, Cap(too_low_mb));
    EXPECT_EQ(refused.exit_code, 2);
    EXPECT_THAT(LastStatus("refused"),
                AllOf(HasSubstr("FAILURE"), HasSubstr("host-memory")));
    std::smatch found;
    if (!std::regex_search(
            refused.err, found,
            std::regex(R"(needs (\S+) (.)B at \S+ and (\S+) (.)B are free)"))) {
      ADD_FAILURE() << refused.err;
      return {"false"};
    }
    const auto megabytes = [&](int i) {
      return std::stod(found[i]) * (found[i + 1] == "G" ? 1000 : 1) +
             (found[i + 1] == "G" ? 50 : 0);  // What rounding may hide.
    };
    return Cap(too_low_mb + megabytes(1) - megabytes(3) + 15);
  }

  const Words threads_ = {"--threads", "2"};
};

// Killed at the end of epoch 5, in the first validation, before its checkpoint.
TEST_F(FieldFailure, TheFirstValidationNeedsNoMoreThanTraining) {
  WriteData(8, 300, {256, 192});  // 177 MB as input.
  UseThinNetwork();
  EditSpec("checkpoint_interval: 2", "checkpoint_interval: 5");
  const Words flags = threads_ + Words{"--size", "256x192", "--epochs", "6"};
  const Outcome outcome = Train(flags, TightCap(flags, 230));
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_THAT(outcome.err, testing::ContainsRegex("Epoch 5/6[^\n]*mAP50"));
  EXPECT_TRUE(
      IsFile(folder_ / "runs/spec/checkpoints/step-000000010.safetensors"));
}

// YOLOv4 on ResNet-18 and ten images ran out of memory above batch size 1.
TEST_F(FieldFailure, ABatchThatDoesNotFitIsSplit) {
  WriteData(10, 2, {416, 128});
  EditSpec(
      R"(arch: "cspdarknet_tiny")",
      R"spec(arch: "resnet" nlayers: 18 small_anchor_shape: "[(8, 8), (8, 12), (12, 8)]")spec");
  const Words flags = threads_ + Words{"--size", "416x128", "--max-steps", "1"};
  const Outcome outcome = Train(flags, TightCap(flags, 1000));
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("Batches of 4 go through"),
                                 HasSubstr("Step 1 of 9")));
  EXPECT_THAT(outcome.err, testing::Not(HasSubstr("Memory ran out")));
}

// YOLOv3 on photos of 4352x3264 was killed at random, and resuming meant
// editing the spec. As floats, one such photo takes 170 MB.
TEST_F(FieldFailure, LargePhotosFitAndTheSameCommandResumes) {
  WriteData(4, 1, {4352, 3264});
  std::string spec = folder_.Read("spec.txt");
  spec.replace(0, spec.find("training_config"), R"spec(
      yolov3_config {
        arch: "resnet" nlayers: 18 arch_conv_blocks: 1
        big_anchor_shape: "[(50, 50), (60, 60), (70, 70)]"
        mid_anchor_shape: "[(30, 30), (36, 36), (42, 42)]"
        small_anchor_shape: "[(12, 12), (18, 18), (24, 24)]"
        matching_neutral_box_iou: 0.5
        loss_loc_weight: 5 loss_neg_obj_weights: 50 loss_class_weights: 1
      })spec");
  folder_.Write("spec.txt",
                std::regex_replace(spec, std::regex("mosaic.*"), ""));
  UseThinNetwork();
  const Words flags = threads_ + Words{"--size", "160x160", "--epochs", "16"};
  const Words cap = TightCap(flags, 230);
  const Outcome killed = Train(flags, Words{"sh", "-c", R"("$@" &
      until [ -e runs/spec/weights/best.safetensors ] || ! kill -0 $!; do sleep 0.005; done
      kill -9 $!; wait $!)",
                                            "sh"} +
                                          cap);
  ASSERT_EQ(killed.exit_code, 128 + SIGKILL) << killed.err;
  const Outcome resumed = Train(flags, cap);
  ASSERT_EQ(resumed.exit_code, 0) << resumed.err;
  EXPECT_THAT(resumed.err,
              AllOf(HasSubstr("Going on from"), HasSubstr("Epoch 16/16")));
}

}  // namespace
}  // namespace ds
