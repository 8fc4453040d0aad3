// dstrain as users call it, on a few small drawn images.
#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/text.h"
#include "examples/shapes/shapes.h"
#include "tests/support/sample_specs.h"
#include "tests/train/run/small_run.h"

namespace ds {
namespace {

using testing::HasSubstr;
using Dstrain = SmallRun;

TEST_F(Dstrain, WritesItsResultsAndThenLeavesThemAlone) {
  UseThinNetwork();
  const Outcome first = Train();
  ASSERT_EQ(first.exit_code, 0) << first.err;
  EXPECT_EQ(first.out, "runs/spec/weights/best.safetensors\n");
  EXPECT_EQ(Metrics("runs/spec", {0, 1}), "epoch step \n1 2 \n2 4 \n3 6 \n");
  EXPECT_THAT(folder_.Read("runs/spec/status.json"), HasSubstr("SUCCESS"));

  const std::string metrics = folder_.Read("runs/spec/metrics.csv");
  const Outcome second = Train();
  EXPECT_THAT(second.err, HasSubstr("finished already"));
  EXPECT_EQ(second.out, first.out);
  EXPECT_EQ(folder_.Read("runs/spec/metrics.csv"), metrics);

  EXPECT_THAT(Train({"--epochs", "2"}).err, HasSubstr("past 2 epochs"));
  EXPECT_THAT(Train({"--epochs", "4"}).err, HasSubstr("Step 7 of 8"));
}

TEST_F(Dstrain, APausedRunEndsLikeOneLeftAlone) {
  UseThinNetwork();
  const Words flags = {"--set", "training_config.model_ema=true", "--set",
                       "class_weighting_config.enable_auto=true"};
  const auto with = [&](Words more) {
    more.append_range(flags);
    return more;
  };
  ASSERT_EQ(Train(with({"-r", "alone"})).exit_code, 0);
  for (const char* const steps : {"1", "4"}) {
    EXPECT_THAT(Train(with({"-r", "paused", "--max-steps", steps})).err,
                HasSubstr("Paused"));
  }
  ASSERT_EQ(Train(with({"-r", "paused"})).exit_code, 0);
  ExpectSameRun("alone", "paused");
}

TEST_F(Dstrain, AKilledRunEndsLikeOneLeftAlone) {
  UseThinNetwork();
  ASSERT_EQ(Train({"-r", "alone"}).exit_code, 0);
  // As each of these appears: within a checkpoint, a validation and a report.
  for (const char* const file : {"checkpoints/.step*", "weights/.last*",
                                 "weights/best*", "checkpoints/.step*6*"}) {
    Train(
        {"-r", "killed"},
        {"sh", "-c",
         R"("$@" & until ls killed/$0 || ! kill -0 $!; do :; done; kill -9 $!; wait)",
         file});
  }
  ASSERT_EQ(Train({"-r", "killed"}).exit_code, 0);
  ExpectSameRun("alone", "killed");
  EXPECT_THAT(Glob(folder_ / "killed/*/.*draft"), testing::IsEmpty());
}

TEST_F(Dstrain, ADamagedCheckpointGivesWayToTheOneBefore) {
  UseThinNetwork();
  ASSERT_EQ(Train({"-r", "alone"}).exit_code, 0);
  ASSERT_EQ(Train({"-r", "hurt", "--max-steps", "5"}).exit_code, 0);
  const std::string newest = "hurt/checkpoints/step-000000005.safetensors";
  std::string bytes = folder_.Read(newest);
  bytes[bytes.size() / 2] ^= 1;
  folder_.Write(newest, bytes);
  const Outcome outcome = Train({"-r", "hurt"});
  EXPECT_THAT(outcome.err, HasSubstr("checksum"));
  EXPECT_THAT(outcome.err, HasSubstr("Step 5 of 6"));
  ExpectSameRun("alone", "hurt");
}

TEST_F(Dstrain, AFailedWriteKeepsTheLastCheckpointAndSaysWhy) {
  ASSERT_EQ(Train({"--max-steps", "1"}).exit_code, 0);
  const Outcome full = Train({}, {"prlimit", "--fsize=10000000"});
  EXPECT_EQ(full.exit_code, 2);
  const std::string status = folder_.Read("runs/spec/status.json");
  EXPECT_THAT(std::string(SplitLines(status).back()),
              testing::AllOf(HasSubstr("FAILURE"), HasSubstr("cannot write")));
  EXPECT_THAT(Train().err, HasSubstr("Step 2 of 6"));
}

TEST_F(Dstrain, AChangeIsNamedAndNeverMixedIn) {
  UseThinNetwork();
  ASSERT_EQ(Train({"--max-steps", "1"}).exit_code, 0);
  const Outcome refused = Train({"-r", "runs/spec", "--set", "random_seed=7"});
  EXPECT_EQ(refused.exit_code, 1);
  EXPECT_THAT(
      refused.err,
      HasSubstr("had `random_seed: 42` where this one has `random_seed: 7`"));

  folder_.Write("data/labels/shapes_00000.txt",
                "circle 0 0 0 10 10 30 30 0 0 0 0 0 0 0\n");
  const Outcome moved = Train({"--max-steps", "1"});
  EXPECT_THAT(moved.err, HasSubstr("training images or labels have changed"));
  EXPECT_EQ(moved.out, "runs/spec-2/weights/last.safetensors\n");
}

TEST_F(Dstrain, OtherStartWeightsMakeAnotherRunAndMovedDataDoesNot) {
  ASSERT_EQ(Train({"-r", "first", "--max-steps", "1"}).exit_code, 0);
  const Words flags = {"-r",          "second",
                       "--weights",   "first/weights/last.safetensors",
                       "--max-steps", "1"};
  ASSERT_EQ(Train(flags).exit_code, 0);
  std::filesystem::rename(folder_ / "other", folder_ / "caf\xE9");
  const std::string spec =
      Replaced(folder_.Read("spec.txt"), "other/images", "caf\\xE9/images");
  folder_.Write("spec.txt", Replaced(spec, "other/labels", "caf\\xE9/labels"));
  EXPECT_THAT(Train({"-r", "first", "--max-steps", "2"}).err,
              testing::AllOf(HasSubstr("Step 2 of 6"), HasSubstr("Paused")));
  EXPECT_THAT(Train(flags).err, HasSubstr("started from other weights"));
}

TEST_F(Dstrain, LeavesAFolderThatIsNotItsOwnAlone) {
  const std::string spec = folder_.Read("spec.txt");
  EXPECT_THAT(Train({"-r", "."}).err, HasSubstr("did not write its spec.txt"));
  EXPECT_EQ(folder_.Read("spec.txt"), spec);
  folder_.Write("train/yolov4_training_log_resnet18.csv", "epoch");
  EXPECT_EQ(Train({"-r", "train"}).exit_code, 1);
}

TEST_F(Dstrain, ADamagedValidationImageDoesNotStrandTheRun) {
  UseThinNetwork();
  ASSERT_OK(WriteShapes(
      folder_ / "png", {.count = 2, .size = {96, 64}, .seed = 1, .png = true}));
  std::filesystem::remove_all(folder_ / "other");
  std::filesystem::rename(folder_ / "png", folder_ / "other");
  const std::string name = "other/images/shapes_00000.png";
  std::string bytes = folder_.Read(name);
  folder_.Write(name, bytes.replace(100, 200, 200, 'x'));
  const Outcome outcome = Train({"--epochs", "1"});
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_THAT(outcome.err, HasSubstr("shapes_00000.png as missed"));
}

TEST_F(Dstrain, ASignalSavesTheRun) {
  UseThinNetwork();
  const Outcome stopped =
      Train({"--epochs", "10000"}, {"sh", "-c", R"("$@" 2>log &
      until grep -q "^Step 1 " log || ! kill -0 $!; do sleep 0.1; done; kill $!; wait $!)",
                                    "sh"});
  EXPECT_EQ(stopped.exit_code, 2);
  EXPECT_THAT(folder_.Read("log"), HasSubstr("stopped by a signal"));
  EXPECT_THAT(Train({"--epochs", "10000", "--max-steps", "1"}).err,
              HasSubstr("Going on from"));
}

TEST_F(Dstrain, ARunThatBlowsUpStopsAndSaysSo) {
  const Outcome outcome =
      Train({"--epochs", "50", "--set",
             "training_config.learning_rate.soft_start_cosine_annealing_"
             "schedule.max_learning_rate=1e30"});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err,
              testing::AllOf(HasSubstr("finite"),
                             HasSubstr("lower max_learning_rate")));
}

TEST_F(Dstrain, ATimeLimitEndsTheScheduleWithAModel) {
  UseThinNetwork();
  const Outcome outcome = Train({"--epochs", "100000", "--time-limit", "1"});
  EXPECT_EQ(outcome.out, "runs/spec/weights/best.safetensors\n") << outcome.err;
  EXPECT_THAT(Train({"--epochs", "100000", "--time-limit", "1"}).err,
              HasSubstr("finished already"));
}

TEST_F(Dstrain, HoldsImagesOutIfNoneAreForValidation) {
  const std::string spec = folder_.Read("spec.txt");
  const size_t first = spec.find("  validation_data_sources");
  folder_.Write("spec.txt",
                spec.substr(0, first) + spec.substr(spec.find('\n', first)));
  const Outcome outcome = Train({"--max-steps", "1"});
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_THAT(outcome.err, testing::ContainsRegex(
                               "[67] images to learn from, [12] to validate"));
}

TEST_F(Dstrain, SplitsABatchThatDoesNotFitUnderACap) {
  const Words flags = {"--max-steps", "1",
                       "--threads",   "2",
                       "--set",       "training_config.batch_size_per_gpu=256"};
  const Outcome split = Train(flags, {"prlimit", "--data=800000000"});
  EXPECT_EQ(split.exit_code, 0) << split.err;
  EXPECT_THAT(split.err, HasSubstr("Batches of 256 go through"));
  // Its slices stay under a cap that is a little higher, and go without one.
  const auto plan_of = [](const Outcome& outcome) {
    const size_t first = outcome.err.find("Batches of 256 go through");
    return first == std::string::npos ? "" : outcome.err.substr(first, 35);
  };
  EXPECT_EQ(plan_of(Train(flags, {"prlimit", "--data=1000000000"})),
            plan_of(split));
  const Outcome freed = Train(flags);
  EXPECT_THAT(freed.err, HasSubstr("Going on from"));
  EXPECT_EQ(plan_of(freed), "");
}

}  // namespace
}  // namespace ds
