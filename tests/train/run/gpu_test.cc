// dstrain on a card, as users call it.
#include "tests/train/gpu.h"

#include "base/text.h"
#include "examples/shapes/shapes.h"

namespace ds {
namespace {

using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

// Before any test runs a network on the CPU.
class CardFirst : public testing::Environment {
  void SetUp() override { OpenDevice("cuda").IgnoreError(); }
};
const auto* const kCardFirst = testing::AddGlobalTestEnvironment(new CardFirst);

class GpuRun : public testing::Test {
 protected:
  void SetUp() override {
    OPEN_CARD_OR_SKIP(card);
    has_bfloat16_ = card.precision == Precision::kBFloat16;
    ASSERT_OK(WriteShapes(folder_ / "shapes", {.format = Format::kVoc,
                                               .count = 480,
                                               .size = {256, 192},
                                               .val_percent = 33}));
    ASSERT_EQ(
        RunProgram({"dsprep", "voc2rec", "shapes", "-o", "rec"}, folder_.path())
            .exit_code,
        0);
  }

  Outcome Train(Words command, const std::string& results,
                const Words& flags) const {
    command.insert(command.end(),
                   {"dstrain", SourcePath("examples/shapes/yolo_v4_tiny.txt"),
                    "-r", results});
    command.append_range(flags);
    return RunProgram(command, folder_.path());
  }

  // Of images that it has not seen.
  double Map50(const std::string& results) const {
    const std::string table = folder_.Read(results + "/metrics.csv");
    std::string_view row = SplitLines(table).back();
    row = row.substr(0, row.rfind(','));
    return ParseNumber(row.substr(row.rfind(',') + 1)).value();
  }

  TempFolder folder_;
  bool has_bfloat16_ = false;
};

TEST_F(GpuRun, LearnsAsTheCpuDoes) {
  ASSERT_EQ(Train({}, "cpu", {"--device", "cpu"}).exit_code, 0);
  for (const std::string precision : {"bfloat16", "float16"}) {
    if (precision == "bfloat16" && !has_bfloat16_) continue;
    const Outcome run = Train({"env", "DSKIT_PRECISION=" + precision},
                              precision, {"--device", "cuda"});
    ASSERT_EQ(run.exit_code, 0) << run.err;
    EXPECT_THAT(run.err, Not(HasSubstr("without CUDA graphs")));
    EXPECT_NEAR(Map50(precision), Map50("cpu"), 0.02) << precision;
  }
}

TEST_F(GpuRun, GoesOnAfterAKillEvenWithItsWorkMovedToTheHost) {
  const Words kill_after_a_checkpoint = {"sh", "-c", R"("$@" & run=$!
      until ls run/checkpoints/step-*.safetensors || ! kill -0 $run; do sleep 0.05; done
      kill -KILL $run; wait $run)",
                                         "sh"};
  Words flags = {"--device", "cuda", "--epochs", "24"};
  ASSERT_EQ(Train(kill_after_a_checkpoint, "run", flags).exit_code, 128 + 9);
  flags.insert(flags.end(), {"--on-host", "render,decode,loss,launch"});
  const Outcome resumed = Train({}, "run", flags);
  ASSERT_EQ(resumed.exit_code, 0) << resumed.err;
  EXPECT_THAT(resumed.err, HasSubstr("Going on from"));
  EXPECT_GT(Map50("run"), 0.9);
}

}  // namespace
}  // namespace ds
