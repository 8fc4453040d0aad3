// What befalls a run from outside: kills, a failing disk, data that changes.
#include <csignal>
#include <filesystem>

#include "base/output_file.h"
#include "base/random.h"
#include "tests/train/run/small_run.h"

namespace ds {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Faults : public SmallRun {
 protected:
  void SetUp() override {
    SmallRun::SetUp();
    UseThinNetwork();
  }

  // Runs `script` in the shell once dstrain, which is $!, has printed `line`.
  Outcome TrainAndThen(const std::string& line, const std::string& script,
                       const Words& flags) const {
    return Train(flags,
                 {"sh", "-c",
                  R"(: >log; "$@" 2>log &
        until grep -q "$0" log || ! kill -0 $!; do sleep 0.005; done; )" +
                      script + "; wait $!; code=$?; cat log >&2; exit $code",
                  line});
  }

  // With the faults of tests/support/faulty_disk/.
  Outcome TrainOnFaultyDisk(const Words& flags, int failing_write) const {
    const std::string shim =
        std::filesystem::read_symlink("/proc/self/exe").parent_path() /
        "libfaulty_disk.so";
    return Train(flags, {"env", "LD_PRELOAD=" + shim,
                         fmt::format("FAILING_WRITE={}", failing_write)});
  }
};

TEST_F(Faults, TwentyKillsAtRandomMomentsChangeNothing) {
  const Words flags = {"--threads", "1",     "--epochs",
                       "16",        "--set", "training_config.model_ema=true"};
  ASSERT_EQ(Train(flags + Words{"-r", "alone"}).exit_code, 0);
  const std::string times = Metrics("alone", {2});
  const double epoch_s = (*ParseNumber(Trim(SplitLines(times)[16])) -
                          *ParseNumber(Trim(SplitLines(times)[1]))) /
                         15;
  Random random({6});
  for (int kills = 0, run = 0; kills < 20; ++run) {
    const Words results = {"-r", fmt::format("killed-{}", run)};
    Outcome outcome;
    do {
      const std::string kill = kills < 20
                                   ? fmt::format("sleep {:.3f}; kill -9 $!",
                                                 random.Uniform(0, 5 * epoch_s))
                                   : ":";
      outcome = TrainAndThen("^Training", kill, flags + results);
      kills += outcome.exit_code == 128 + SIGKILL;
    } while (outcome.exit_code == 128 + SIGKILL);
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    ExpectSameRun("alone", results[1]);
  }
}

TEST_F(Faults, ShortAndFailedWritesChangeNothing) {
  ASSERT_EQ(Train({"-r", "alone"}).exit_code, 0);
  ASSERT_EQ(TrainOnFaultyDisk({"-r", "short"}, 0).exit_code, 0);
  ExpectSameRun("alone", "short");

  // Ever later writes fail, until the run has none left to make.
  int failures = 0;
  for (int write = 4;; write += 5, ++failures) {
    const Outcome outcome = TrainOnFaultyDisk({"-r", "full"}, write);
    if (outcome.exit_code == 0) break;
    ASSERT_EQ(outcome.exit_code, 2) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("No space left"));
    EXPECT_THAT(outcome.err, testing::Not(HasSubstr("Passing over")));
    EXPECT_THAT(LastStatus("full"),
                AllOf(HasSubstr("FAILURE"), HasSubstr("No space left")));
  }
  EXPECT_GE(failures, 5);
  ExpectSameRun("alone", "full");
}

TEST_F(Faults, RecordsReplacedUnderARunDoNotDisturbIt) {
  for (const uint64_t seed : {0, 1}) {
    const std::string name = fmt::format("shapes-{}", seed);
    ASSERT_OK(WriteShapes(folder_ / name,
                          {.count = 12, .val_percent = 30, .seed = seed}));
    ASSERT_EQ(RunProgram({"dsprep", "kitti2rec", name, "-o",
                          seed == 0 ? "rec" : "newer"},
                         folder_.path())
                  .exit_code,
              0);
  }
  EditSpec(
      R"(image_directory_path: "data/images" label_directory_path: "data/labels")",
      R"(tfrecords_path: "rec/train-*")");
  EditSpec(
      R"(image_directory_path: "other/images" label_directory_path: "other/labels")",
      R"(tfrecords_path: "rec/val-*")");
  ASSERT_EQ(Train({"--epochs", "10", "-r", "alone"}).exit_code, 0);
  const Outcome outcome = TrainAndThen(
      "^Results go",
      "kill -STOP $!; rm -r rec; mv newer rec; cp log then; kill -CONT $!",
      {"--epochs", "10", "-r", "replaced"});
  ASSERT_THAT(folder_.Read("then"), testing::Not(HasSubstr("Epoch 10/")));
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_THAT(outcome.err, testing::Not(HasSubstr("damaged")));
  ExpectSameRun("alone", "replaced");
}

TEST_F(Faults, ASchedulersWarningSavesAndGoesOn) {
  EditSpec("checkpoint_interval: 2", "checkpoint_interval: 100000");
  const Outcome outcome = TrainAndThen(
      "^Step 1 ",
      "kill -USR1 $!; until ls warned/checkpoints/step* || ! kill -0 $!; do "
      "sleep 0.01; done; kill -TERM $!",
      {"--epochs", "100000", "-r", "warned"});
  EXPECT_THAT(outcome.err, HasSubstr("stopped by a signal"));
  EXPECT_THAT(outcome.out, HasSubstr("warned/checkpoints/step-"));
}

// DetectNet_v2 drops the boxes that are smaller than its spec allows.
class Hopeless : public SmallRun {
 protected:
  Outcome TrainWithMinimumBox(int side) const {
    for (int i = 0; i < 8; ++i) {
      folder_.Write(fmt::format("data/labels/shapes_{:05}.txt", i),
                    fmt::format("circle 0 0 0 {} 8 60 56 0 0 0 0 0 0 0\n"
                                "square 0 0 0 70 {} 80 20 0 0 0 0 0 0 0\n",
                                10 + i, i));
    }
    folder_.Write("convert.txt", ConversionSpecText());
    EXPECT_EQ(RunProgram({"dsprep", "dataset_convert", "-d", "convert.txt",
                          "-o", "rec/shapes"},
                         folder_.path())
                  .exit_code,
              0);
    folder_.Write("spec.txt", DetectNetSpecText());
    UseThinDetectNet();
    return Train(
        {"--epochs", "1000", "--size", "96x64", "--set",
         "training_config.batch_size_per_gpu=2", "--set",
         fmt::format("augmentation_config.preprocessing.min_bbox_width={}",
                     side)});
  }

 private:
  void UseThinDetectNet() const {
    WriteThinNetwork();
    EditSpec(
        "model_config {",
        R"(model_config { load_graph: true pretrained_model_file: "thin.safetensors")");
  }
};

TEST_F(Hopeless, NoBoxReachesTheLoss) {
  const Outcome outcome = TrainWithMinimumBox(90);
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("no box has reached the loss"));
  EXPECT_THAT(LastStatus("runs/spec"),
              AllOf(HasSubstr("FAILURE"), HasSubstr("no box has reached")));
}

TEST_F(Hopeless, AClassHasNoTargets) {
  const Outcome outcome = TrainWithMinimumBox(20);
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("the class square has had no target"));
}

TEST_F(Hopeless, OnlyTheValidationImagesHaveAClass) {
  const auto outcome_with = [&](int images) {
    std::filesystem::remove_all(folder_ / "other");
    EXPECT_OK(WriteShapes(folder_ / "other", {.count = images, .seed = 1}));
    for (const std::string& path : Glob(folder_ / "other/labels/*"))
      EXPECT_OK(WriteFile(path, "star 0 0 0 8 8 40 32 0 0 0 0 0 0 0\n"));
    return Train({"--max-steps", "1"});
  };
  std::filesystem::remove_all(folder_ / "data");
  ASSERT_OK(WriteShapes(folder_ / "data", {.count = 40}));
  EditSpec(
      "dataset_config {",
      R"(dataset_config { target_class_mapping { key: "star" value: "star" })");
  UseThinNetwork();
  EXPECT_THAT(outcome_with(5).err, HasSubstr("the class star has no targets"));
  EXPECT_EQ(outcome_with(2).exit_code, 0);
}

}  // namespace
}  // namespace ds
