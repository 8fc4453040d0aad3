// The real dstrain on several ranks, under each launcher, on loopback.
#include <dlfcn.h>
#include <netinet/in.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cmath>
#include <filesystem>
#include <regex>

#include "base/paths.h"
#include "tests/train/run/small_run.h"

namespace ds {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr char kSameWeights[] = "All 2 ranks hold the same weights.";

std::string FreePort() {
  const int descriptor = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address = {.sin_family = AF_INET,
                         .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* const any = reinterpret_cast<sockaddr*>(&address);
  EXPECT_EQ(bind(descriptor, any, size), 0);
  getsockname(descriptor, any, &size);
  close(descriptor);
  return std::to_string(ntohs(address.sin_port));
}

// Of the Python environment whose Torch this is.
std::string TorchPrograms() {
  std::array<char, PATH_MAX> folder = {};
  dlinfo(dlopen("libtorch_cpu.so", RTLD_LAZY), RTLD_DI_ORIGIN, folder.data());
  return JoinPath(folder.data(), "../../../../../bin");
}

int Occurrences(const std::string& text, const std::string& pattern) {
  const std::regex regex(pattern);
  return std::distance(std::sregex_iterator(text.begin(), text.end(), regex),
                       {});
}

// Two images a rank. With batch norm frozen no image affects another, and
// plain gradient descent does not blow rounding up as Adam does.
class Launchers : public SmallRun {
 protected:
  void SetUp() override {
    SmallRun::SetUp();
    UseThinNetwork();
    EditSpec("batch_size_per_gpu: 4", "batch_size_per_gpu: 2");
    EditSpec("yolov4_config {", "yolov4_config { freeze_bn: true");
    EditSpec("adam { epsilon: 1e-7 beta1: 0.9 beta2: 0.99 }",
             "sgd { momentum: 0.9 }");
    EditSpec("min_learning_rate: 1e-5", "min_learning_rate: 1e-7");
    EditSpec("max_learning_rate: 1e-3", "max_learning_rate: 1e-5");
  }

  // What two ranks amount to.
  void TrainAloneWithTheDoubledBatch() const {
    const std::string rates =
        "training_config.learning_rate.soft_start_cosine_annealing_schedule.";
    const Outcome outcome =
        Train({"-r", "alone", "--set", "training_config.batch_size_per_gpu=4",
               "--set", rates + "min_learning_rate=2e-7", "--set",
               rates + "max_learning_rate=2e-5"});
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  }

  // Relative to the way that the weights have come from their start.
  double DistanceFromAlone(const std::string& results) const {
    const auto weights_of = [&](const std::string& name) {
      return LoadModel(folder_ / name).value().weights;
    };
    const Weights start = weights_of("thin.safetensors");
    const Weights alone = weights_of("alone/weights/last.safetensors");
    double apart = 0;
    double way = 0;
    for (const auto& [name, array] :
         weights_of(results + "/weights/last.safetensors")) {
      for (size_t i = 0; i < array.values.size(); ++i) {
        const float expected = alone.at(name).values[i];
        apart += std::pow(array.values[i] - expected, 2);
        way += std::pow(start.at(name).values[i] - expected, 2);
      }
    }
    return std::sqrt(apart / way);
  }

  void WriteProgram(const std::string& name, const std::string& script) const {
    std::filesystem::permissions(
        folder_.Write("bin/" + name, "#!/bin/sh\n" + script),
        std::filesystem::perms::owner_all);
  }

  // With the test's programs and Torch's first on the PATH.
  Outcome Launch(const Words& command) const {
    return RunProgram(
        Words{"sh", "-c", R"(PATH=$PWD/bin:$0:$PATH exec timeout 300 "$@")",
              TorchPrograms()} +
            command + Words{"spec.txt", "--device", "cpu"} + flags_,
        folder_.path());
  }

  Words flags_;
};

#define SKIP_WITHOUT_TORCHRUN()               \
  if (!IsFile(TorchPrograms() + "/torchrun")) \
  GTEST_SKIP() << "this LibTorch has no torchrun"

TEST_F(Launchers, TwoRanksUnderTorchrunAreOneProcessWithTheDoubledBatch) {
  SKIP_WITHOUT_TORCHRUN();
  flags_ = {"-r", "two", "--list-batches"};
  const Outcome two = Launch({"env", "PET_LOCAL_ADDR=127.0.0.1",
                              SourcePath("examples/cluster/torchrun.sh"),
                              "127.0.0.1:" + FreePort(), "1", "2"});
  ASSERT_EQ(two.exit_code, 0) << two.err;
  EXPECT_EQ(two.out, "two/weights/best.safetensors\n");
  EXPECT_THAT(two.err, HasSubstr(kSameWeights));
  EXPECT_EQ(Occurrences(two.err, "Epoch 3/3"), 1);
  EXPECT_EQ(Occurrences(two.err, "Rank 1: Step"), 3 * 4);
  for (const char* const epoch : {"[12]", "[34]", "[56]"}) {
    for (int image = 0; image < 8; ++image) {
      EXPECT_EQ(Occurrences(two.err, fmt::format("Step {} shows shapes_0000{}",
                                                 epoch, image)),
                1);
    }
  }
  TrainAloneWithTheDoubledBatch();
  EXPECT_LT(DistanceFromAlone("two"), 1e-3);
  EXPECT_EQ(Metrics("two", {0, 1, 4, 8}), Metrics("alone", {0, 1, 4, 8}));
}

TEST_F(Launchers, TorchrunFinishesARunWhoseRankWasKilled) {
  SKIP_WITHOUT_TORCHRUN();
  EditSpec("freeze_bn: true", "");
  EditSpec("num_epochs: 3", "num_epochs: 16");
  ASSERT_EQ(Train({"-r", "alone", "--gpus", "2"}).exit_code, 0);
  WriteProgram("mortal", R"(
      if [ $RANK$TORCHELASTIC_RESTART_COUNT = 10 ]; then
        (until [ -e killed/weights/best.safetensors ] || ! kill -0 $$; do sleep 0.005; done
         kill -9 $$) &
      fi
      exec dstrain "$@")");
  flags_ = {"-r", "killed"};
  const Outcome outcome =
      Launch({"torchrun", "--nproc-per-node=2", "--max-restarts=1",
              "--master-addr=127.0.0.1", "--master-port=" + FreePort(),
              "--no-python", "mortal"});
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("Going on from"), HasSubstr(kSameWeights)));
  ExpectSameRun("alone", "killed");
}

TEST_F(Launchers, SlurmStartsTheRanks) {
  WriteProgram("scontrol", "echo 127.0.0.1");
  WriteProgram("srun", R"(shift
      export SLURM_STEP_NUM_TASKS=2 SLURM_STEP_NUM_NODES=1
      SLURM_PROCID=1 SLURM_LOCALID=1 "$@" &
      SLURM_PROCID=0 SLURM_LOCALID=0 "$@" && wait $!)");
  const Outcome outcome = Launch(
      {"env", "SLURM_JOB_NODELIST=here", "SLURM_CPUS_PER_TASK=1",
       "MASTER_PORT=" + FreePort(), SourcePath("examples/cluster/slurm.sh")});
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr(kSameWeights));
}

TEST_F(Launchers, ARunGoesOnWithAnotherNumberOfRanks) {
  ASSERT_EQ(Train({"--gpus", "2", "--max-steps", "1"}).exit_code, 0);
  // Their shares are uneven, and one has no image to validate.
  const Outcome three = Train({"--gpus", "3", "--max-steps", "4"});
  EXPECT_THAT(three.err, AllOf(HasSubstr("Batches of 4, as the run began"),
                               HasSubstr("Paused at step 4")));
  EXPECT_THAT(Train({"--gpus", "5"}).err,
              HasSubstr("4 images cannot be shared among 5 ranks"));
  ASSERT_EQ(Train().exit_code, 0);
  TrainAloneWithTheDoubledBatch();
  EXPECT_LT(DistanceFromAlone("runs/spec"), 1e-3);
}

class Signals : public Launchers {
 protected:
  Outcome SendToRankOne(const std::string& signal) const {
    return Train({"--gpus", "2", "--epochs", "100000"},
                 {"sh", "-c", R"sh(: >log; "$@" 2>log &
        until grep -q "^Step 1 " log || ! kill -0 $!; do sleep 0.01; done
        kill -$0 $(cat /proc/$!/task/$!/children); wait $!)sh",
                  signal});
  }
};

TEST_F(Signals, ToOneRankSaveAndStopAll) {
  EXPECT_EQ(SendToRankOne("TERM").exit_code, 2);
  EXPECT_EQ(Occurrences(folder_.Read("log"), "stopped by a signal"), 1);
  EXPECT_THAT(Glob(folder_ / "runs/spec/checkpoints/*"),
              testing::Not(testing::IsEmpty()));
}

TEST_F(Signals, AKilledRankEndsTheOthers) {
  EXPECT_EQ(SendToRankOne("KILL").exit_code, 2);
  EXPECT_THAT(LastStatus("runs/spec"),
              AllOf(HasSubstr("FAILURE"), HasSubstr("has lost another")));
}

TEST_F(Launchers, AllRanksKeepTheLeadersTimeLimit) {
  const Outcome outcome =
      Train({"--gpus", "2", "--epochs", "100000", "--time-limit", "1.5"});
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_THAT(outcome.err, HasSubstr(kSameWeights));
}

TEST_F(Launchers, AFaultIsToldOnceAndAFollowersReachesTheStatus) {
  const Outcome typo = Train({"--gpus", "2", "--set", "random_sead=1"});
  EXPECT_NE(typo.exit_code, 0);
  EXPECT_EQ(Occurrences(typo.err, "dstrain:"), 1) << typo.err;

  const Outcome other = Train(
      {}, {"env", "WORLD_SIZE=2", "LOCAL_WORLD_SIZE=2", "MASTER_ADDR=127.0.0.1",
           "MASTER_PORT=" + FreePort(), "sh", "-c",
           R"(RANK=1 "$@" --set random_seed=7 & RANK=0 "$@")", "sh"});
  EXPECT_EQ(other.exit_code, 1);
  EXPECT_THAT(LastStatus("runs/spec"),
              HasSubstr("rank 1: rank 0 has another run: its spec had "
                        "`random_seed: 42`"));
}

}  // namespace
}  // namespace ds
