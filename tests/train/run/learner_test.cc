#include "train/run/learner.h"

#include <malloc.h>

#include <cerrno>
#include <cmath>
#include <utility>

#include "base/random.h"
#include "tests/support/testing.h"
#include "tests/train/batches.h"
#include "tests/train/experiments.h"
#include "tests/train/gpu.h"
#include "tests/train/ranks/in_threads.h"
#include "train/compute/check.h"
#include "train/run/health.h"

namespace {

// While positive, counts this thread's large allocations down to one that
// fails.
thread_local int allocations_left = 0;

}  // namespace

// Torch's allocator calls this, and so meets the failure as it would a real
// one.
extern "C" int posix_memalign(void** memptr, size_t alignment,
                              size_t size) noexcept {
  if (size >= 20'000 && allocations_left > 0) {
    --allocations_left;
    if (allocations_left == 0) return ENOMEM;
  }
  *memptr = memalign(alignment, size);
  return *memptr ? 0 : ENOMEM;
}

namespace ds {
namespace {

constexpr Size kSize = {32, 32};
constexpr int kBatch = 4;
constexpr double kRate = 1e-3;

// YOLO's loss on a few layers, with SGD, whose steps show the gradients.
struct Small {
  explicit Small(bool frozen_statistics = false) {
    experiment.backbone.frozen_batch_norm = frozen_statistics;
    experiment.training.optimizer = {.kind = OptimizerConfig::Kind::kSgd};
    std::get<YoloConfig>(experiment.detector).auto_class_weights = true;
    GraphBuilder net(3);
    net.SetBlock(0);
    NodeId last = net.kInput;
    for (int i = 0; i < 5; ++i) {
      last = net.Unit("unit" + std::to_string(i), last, 16, 3, i == 4 ? 2 : 1,
                      Activation::kMish);
    }
    const NodeId head = net.Conv("head", last, 3 * (5 + 3), 1, 1, true);
    model = {experiment.classes, experiment.input, experiment.detector,
             std::move(net).Finish({head})};
    model.weights = RandomWeights(model.graph, 1);
  }

  Learner Start(int slice, Device device = {}, const Ranks& ranks = {}) const {
    return {experiment, model, device, slice, ranks};
  }

  // How far training has moved the weights whose names have `part`.
  std::vector<float> Moved(const Learner& learner,
                           std::string_view part = "") const {
    std::vector<float> moves;
    const Model now = learner.Snapshot();
    for (const auto& [name, array] : now.weights) {
      if (!name.contains(part)) continue;
      for (size_t i = 0; i < array.values.size(); ++i)
        moves.push_back(array.values[i] - model.weights.at(name).values[i]);
    }
    EXPECT_FALSE(moves.empty()) << part;
    return moves;
  }

  Experiment experiment = TinyExperiment(3, 1);
  Model model;
};

// Images `first` to `end` of a batch. Each has its own brightness and contrast.
Batch Share(int first = 0, int end = kBatch, float gain = 1) {
  std::vector<float> values;
  std::vector<std::vector<Target>> lists;
  for (int image = first; image < end; ++image) {
    Random random({static_cast<uint64_t>(image)});
    for (int i = 0; i < kSize.Area() * 3; ++i)
      values.push_back(gain *
                       (image - 1.5f + random.Normal() * (1 + image) / 2));
    lists.push_back({{{2.f + image, 3, 20, 18.f + image}, image % 3}});
  }
  Batch batch = BatchOf(kSize, values, lists);
  batch.whole_images = batch.whole_targets = kBatch;
  return batch;
}

Batch ShareOf(const Ranks& ranks, float gain = 1) {
  return Share(kBatch * ranks.rank() / ranks.count(),
               kBatch * (ranks.rank() + 1) / ranks.count(), gain);
}

void ExpectEqualOnAllRanks(const Ranks& ranks, const Learner& learner) {
  std::string bytes;
  for (const Weights& weights : {learner.Snapshot().weights, learner.State()}) {
    for (const auto& [name, array] : weights) {
      bytes.append(reinterpret_cast<const char*>(array.values.data()),
                   array.values.size() * sizeof(float));
    }
  }
  for (const std::string& theirs : ranks.GatherBytes(bytes))
    EXPECT_TRUE(theirs == bytes);
}

TEST(Learner, SlicesAddUpToTheWholeBatch) {
  const Small small(/*frozen_statistics=*/true);
  Learner whole = small.Start(kBatch);
  Learner split = small.Start(1);
  whole.Step(Share(), kRate, 1);
  split.Step(Share(), kRate, 1);
  EXPECT_LT(RelativeError(small.Moved(split), small.Moved(whole)), 1e-3);
  EXPECT_LT(RelativeError(split.ReadTally().total, whole.ReadTally().total),
            1e-5);
}

TEST(Learner, RunningStatisticsAreThoseOfWholeBatches) {
  const Small small;
  Learner whole = small.Start(kBatch);
  Learner split = small.Start(1);
  whole.Step(Share(), kRate, 1);
  split.Step(Share(), kRate, 1);
  EXPECT_LT(RelativeError(small.Moved(split, "unit0_bn/moving"),
                          small.Moved(whole, "unit0_bn/moving")),
            1e-4);
}

// Each layer's pool takes a share off the images' differences in brightness. At
// the pace of the peak rate, the last variance would be 8% short.
TEST(Learner, AsTheRateFallsDeepLayersGetTheStatisticsOfWholeBatches) {
  Small small;
  small.experiment.training.schedule.max_rate = kRate;
  GraphBuilder net(3);
  NodeId last = net.kInput;
  for (const char* const name : {"first", "second", "third", "last"})
    last = net.BatchNorm(name, last, Activation::kNone);
  const NodeId head = net.Conv("head", last, 3 * (5 + 3), 1, 2, true);
  small.model.graph = std::move(net).Finish({head});
  small.model.weights = RandomWeights(small.model.graph, 1);
  const Batch batch = Share();
  const auto variance = [&](int slice) {
    Learner learner = small.Start(slice);
    for (int step = 1; step <= 200; ++step) learner.Step(batch, 0, step);
    return learner.Snapshot().weights.at("last/moving_variance").values;
  };
  EXPECT_LT(RelativeError(variance(1), variance(kBatch)), 0.04);
}

TEST(Learner, RanksMatchOneProcess) {
  const Small small(/*frozen_statistics=*/true);
  Learner alone = small.Start(kBatch);
  for (const int step : {1, 2}) alone.Step(Share(), kRate, step);
  RunRanks(3, [&](const Ranks& ranks) {
    Learner learner = small.Start(1, {}, ranks);
    for (const int step : {1, 2}) learner.Step(ShareOf(ranks), kRate, step);
    ExpectEqualOnAllRanks(ranks, learner);
    EXPECT_LT(RelativeError(small.Moved(learner), small.Moved(alone)), 1e-3);
    for (const char* const name : {"tally", "loss_state"}) {
      EXPECT_LT(RelativeError(learner.State()[name].values,
                              alone.State()[name].values),
                1e-4);
    }
  });
}

TEST(Learner, AStepThatIsBadOnOneRankIsSkippedByAll) {
  const Small small;
  RunRanks(2, [&](const Ranks& ranks) {
    Learner learner = small.Start(2, {}, ranks);
    learner.Step(ShareOf(ranks), kRate, 1);
    const std::vector<float> before = small.Moved(learner);
    const Weights state = learner.State();
    learner.Step(ShareOf(ranks, ranks.leads() ? 1 : NAN), kRate, 2);
    EXPECT_EQ(learner.ReadTally().skipped_steps, 1);
    EXPECT_TRUE(small.Moved(learner) == before);
    for (const auto& [name, array] : learner.State())
      EXPECT_TRUE(name == "tally" || array == state.at(name)) << name;
    learner.Step(ShareOf(ranks), kRate, 3);
    EXPECT_EQ(learner.ReadTally().steps, 2);
    ExpectEqualOnAllRanks(ranks, learner);
  });
}

TEST(Learner, InEpochsOfOneStepOnlyTheThirdBadStepInARowIsHopeless) {
  Learner learner = Small().Start(kBatch);
  int step = 0;
  const auto epoch = [&](float gain) {
    learner.Step(Share(0, kBatch, gain), kRate, ++step);
    const Tally tally = learner.ReadTally();
    learner.EndEpoch(step);
    return CheckHealth(tally, step, /*whole_epoch=*/true);
  };
  EXPECT_OK(epoch(NAN));
  EXPECT_FALSE(CheckSomeStepWasGood(learner.ReadTally(), step).ok());
  for (const float gain : {1.f, NAN, NAN}) EXPECT_OK(epoch(gain));
  EXPECT_OK(CheckSomeStepWasGood(learner.ReadTally(), step));
  EXPECT_EQ(MessageOf(epoch(NAN)),
            "the loss was not finite in 3 of the last 3 steps");
}

TEST(Learner, TakesNoImpossibleCountFromACheckpoint) {
  Learner learner = Small().Start(kBatch);
  Weights state = learner.State();
  state.at("tally").values = {0, 0, 0, 0, 1e30f, NAN};
  ASSERT_OK(learner.Restore(state));
  EXPECT_EQ(learner.ReadTally().steps, 1'000'000'000);
  EXPECT_EQ(learner.ReadTally().skipped_steps, 0);
}

TEST(Learner, AStepThatRunsOutOfMemoryAnywhereIsTakenAgainInSlices) {
  const Small small;
  Learner split = small.Start(2);
  split.Step(Share(), kRate, 1);
  for (int failing = 1;; failing += 3) {
    Learner learner = small.Start(kBatch);
    const Batch batch = Share();
    allocations_left = failing;
    learner.Step(batch, kRate, 1);
    if (std::exchange(allocations_left, 0) > 0) {
      EXPECT_GT(failing, 20);
      break;
    }
    EXPECT_EQ(learner.slice(), 2);
    EXPECT_TRUE(small.Moved(learner) == small.Moved(split)) << failing;
    EXPECT_TRUE(learner.State() == split.State()) << failing;
  }
}

TEST(Learner, OneImageThatDoesNotFitIsTheEnd) {
  Learner learner = Small().Start(1);
  const Batch batch = Share();
  allocations_left = 1;
  EXPECT_THAT([&] { learner.Step(batch, kRate, 1); },
              testing::Throws<std::exception>(testing::Truly(IsOutOfMemory)));
}

// Late failures come after some buckets have gone out.
TEST(Learner, ARankThatRunsOutOfMemoryCatchesUpAlone) {
  const Small small(/*frozen_statistics=*/true);
  Learner alone = small.Start(kBatch);
  for (const int step : {1, 2}) alone.Step(Share(), kRate, step);
  RunRanks(2, [&](const Ranks& ranks) {
    for (int failing = 1;; failing += 3) {
      Learner learner = small.Start(2, {}, ranks);
      const Batch batch = ShareOf(ranks);
      allocations_left = ranks.leads() ? failing : 0;
      learner.Step(batch, kRate, 1);
      if (ranks.Agree(std::exchange(allocations_left, 0)) > 0) break;
      learner.Step(batch, kRate, 2);
      EXPECT_EQ(learner.slice(), ranks.leads() ? 1 : 2);
      ExpectEqualOnAllRanks(ranks, learner);
      EXPECT_LT(RelativeError(small.Moved(learner), small.Moved(alone)), 1e-3)
          << failing;
    }
  });
}

TEST(Learner, Float16FindsItsScaleAndThenFollowsFloat32) {
  Small small;
  std::get<YoloConfig>(small.model.detector).background_weight = 30;
  Learner exact = small.Start(kBatch);
  exact.Step(Share(), kRate / 100, 1);
  const Device half = {.precision = Precision::kFloat16};
  Learner learner = small.Start(kBatch, half);
  do {
    ASSERT_THAT(small.Moved(learner), testing::Each(0));
    learner.Step(Share(), kRate / 100, 1);
    ASSERT_EQ(learner.ReadTally().skipped_steps, 0);
  } while (!learner.ReadTally().step_is_good);
  const float factor = learner.ReadTally().scale.factor;
  EXPECT_LT(factor, LossScale::kFirst);
  EXPECT_LT(RelativeError(small.Moved(learner, "kernel"),
                          small.Moved(exact, "kernel")),
            0.05);

  learner.EndEpoch(1);
  Learner resumed(small.experiment, learner.Snapshot(), half, kBatch);
  ASSERT_OK(resumed.Restore(learner.State()));
  EXPECT_EQ(resumed.ReadTally().scale.factor, factor);
  EXPECT_EQ(resumed.ReadTally().scale.calm_steps, 1);
}

TEST(Learner, TheLossScaleGrowsAfterManyGoodSteps) {
  Tally tally = {.scale = {8}};
  Sums terms = {};
  for (int i = 0; i < 2 * LossScale::kPatience + 1; ++i)
    TallyStep{&tally, &terms, true}(0);
  EXPECT_EQ(tally.scale.factor, 32);
}

TEST(Learner, ResumesToTheBitInSlicesAndInBFloat16) {
  Small small;
  small.experiment.training.optimizer.average_weights = true;
  const Device device = {.precision = Precision::kBFloat16};
  Learner learner = small.Start(1, device);
  learner.Step(Share(), kRate, 1000);
  Learner resumed(small.experiment, learner.Snapshot(), device, 1);
  ASSERT_OK(resumed.Restore(learner.State()));
  learner.Step(Share(), kRate, 1001);
  resumed.Step(Share(), kRate, 1001);
  EXPECT_TRUE(small.Moved(resumed) == small.Moved(learner));
  EXPECT_TRUE(resumed.State() == learner.State());
}

TEST(Learner, ResumesFromACheckpointWithoutPooledMoments) {
  const Small small;
  Learner learner = small.Start(kBatch);
  learner.Step(Share(), kRate, 1);
  Weights state = learner.State();
  ASSERT_EQ(state.erase("pooled_moments"), 1);
  Learner resumed(small.experiment, learner.Snapshot(), {}, kBatch);
  ASSERT_OK(resumed.Restore(state));
  learner.Step(Share(), kRate, 2);
  resumed.Step(Share(), kRate, 2);
  EXPECT_TRUE(small.Moved(resumed) == small.Moved(learner));
}

TEST(Learner, MovingTheLossToTheHostChangesNothing) {
  const Small small;
  Device moved;
  moved.on_host[std::to_underlying(Work::kLoss)] = true;
  Learner here = small.Start(2);
  Learner there = small.Start(2, moved);
  here.Step(Share(), kRate, 1);
  there.Step(Share(), kRate, 1);
  EXPECT_TRUE(there.State() == here.State());
}

Batch OnCard(Device card, Size size) {
  std::vector<float> values(kBatch * size.Area() * 3);
  Random random({1});
  for (float& value : values) value = random.Normal();
  return BatchOf(size, values,
                 std::vector(kBatch, std::vector<Target>{{{2, 3, 20, 18}, 1}}),
                 card);
}

// Growing sizes make the graphs start over, and slices and ranks divide them.
TEST(GpuSteps, GraphsOfSeveralSizesFollowSingleLaunches) {
  OPEN_CARD_OR_SKIP(card);
  card.precision = Precision::kFloat32;
  Device without = card;
  without.on_host[std::to_underlying(Work::kLaunch)] = true;
  const Small small;
  Learner replayed = small.Start(3, card);
  Learner launched = small.Start(3, without);
  const std::array batches = {OnCard(card, {32, 32}), OnCard(card, {64, 48}),
                              OnCard(card, {48, 32})};
  int step = 0;
  for (const int which : {0, 0, 0, 1, 0, 1, 2, 0, 1, 2, 2, 0, 1}) {
    ++step;
    replayed.Step(batches[which], kRate / step, step);
    launched.Step(batches[which], kRate / step, step);
  }
  EXPECT_TRUE(replayed.UsesGraphs());
  EXPECT_FALSE(launched.UsesGraphs());
  EXPECT_LT(RelativeError(small.Moved(replayed), small.Moved(launched)), 0.01);
}

TEST(GpuSteps, NcclRunsWithOneRankBetweenGraphs) {
  OPEN_CARD_OR_SKIP(card);
  card.precision = Precision::kFloat32;
  const TempFolder folder;
  const Meeting meeting({.store_file = folder / "store"});
  const Small small;
  Learner alone = small.Start(kBatch, card);
  Learner ranked = small.Start(
      kBatch, card,
      meeting.Open("cards", std::chrono::seconds(60), Meeting::Sums::kOnCard));
  const Batch batch = OnCard(card, kSize);
  for (const int step : {1, 2, 3, 4}) {
    alone.Step(batch, kRate, step);
    ranked.Step(batch, kRate, step);
  }
  EXPECT_TRUE(ranked.UsesGraphs());
  EXPECT_LT(RelativeError(small.Moved(ranked), small.Moved(alone)), 0.01);
}

TEST(GpuSteps, WorkThatCannotBeRecordedIsStillDone) {
  OPEN_CARD_OR_SKIP(card);
  Replays replays(/*enabled=*/true);
  Buffer<int> count(card, 1);
  for (int run = 0; run < 3; ++run) {
    replays.Run({1},
                [&] { count.Upload(std::vector{count.Download()[0] + 1}); });
  }
  EXPECT_EQ(count.Download()[0], 3);
  EXPECT_FALSE(replays.HasRecordings());
}

}  // namespace
}  // namespace ds
