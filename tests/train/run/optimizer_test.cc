#include "train/run/optimizer.h"

#include <gtest/gtest.h>

#include <cmath>

#include "train/run/schedule.h"

namespace ds {
namespace {

using Kind = OptimizerConfig::Kind;

// A kernel and a bias, both 1 at first, after steps at rate 0.1.
std::array<float, 2> After(const OptimizerConfig& config,
                           const std::vector<float>& gradients,
                           bool good = true) {
  GraphBuilder net(1);
  const NodeId conv = net.Conv("w", net.kInput, 1, 1, 1, true);
  Network network(std::move(net).Finish({conv}),
                  {{"w/kernel", {{1, 1, 1, 1}, {1}}}, {"w/bias", {{1}, {1}}}},
                  Device());
  Optimizer optimizer(config, network, Device());
  int64_t step = 0;
  for (const float gradient : gradients) {
    network.gradients().Upload(
        std::vector(network.gradients().size(), gradient));
    const Tally tally = {.dials = optimizer.DialsAt(0.1, ++step),
                         .step_is_good = good};
    optimizer.Step(&tally);
    EXPECT_EQ(network.gradients().Download()[0], 0);
  }
  const Weights weights = network.layout().Unflatten(optimizer.Result());
  return {weights.at("w/kernel").values[0], weights.at("w/bias").values[0]};
}

TEST(Optimizer, FollowsKerassFormulas) {
  EXPECT_NEAR(After({.kind = Kind::kSgd, .beta1 = 0.5}, {2, 2})[0],
              1 - 0.2 - 0.3, 1e-6);
  EXPECT_NEAR(
      After({.kind = Kind::kSgd, .beta1 = 0.5, .nesterov = true}, {2})[0],
      1 - 0.3, 1e-6);
  EXPECT_NEAR(
      After({.kind = Kind::kRmsProp, .beta1 = 0, .beta2 = 0.75}, {2})[0],
      1 - 0.2, 1e-6);
  // After gradients of 2 and 0 the moments are 0.5 and 1, and the latter was 2.
  const OptimizerConfig adam = {.beta1 = 0.5, .beta2 = 0.5};
  const double second = 0.1 * std::sqrt(0.75) / 0.75 * 0.5;
  EXPECT_NEAR(After(adam, {2, 0})[0], 0.9 - second, 1e-6);
  EXPECT_NEAR(After({.beta1 = 0.5, .beta2 = 0.5, .amsgrad = true}, {2, 0})[0],
              0.9 - second / std::sqrt(2), 1e-6);
}

TEST(Optimizer, RegularisesBiasesOnlyOnRequest) {
  OptimizerConfig config = {.kind = Kind::kSgd, .l1 = 1, .l2 = 2};
  EXPECT_EQ(After(config, {0}), (std::array{0.5f, 1.f}));
  config.regularize_biases = true;
  EXPECT_EQ(After(config, {0}), (std::array{0.5f, 0.5f}));
}

TEST(Optimizer, DeploysTheAverage) {
  const double decay = 0.999 * (1 - std::exp(-1 / 2000.0));
  EXPECT_NEAR(After({.kind = Kind::kSgd, .average_weights = true}, {10})[0],
              decay, 1e-6);
}

TEST(Optimizer, ABadStepChangesNothing) {
  EXPECT_EQ(After({}, {NAN}, /*good=*/false), (std::array{1.f, 1.f}));
}

TEST(Schedule, GivesTaosRates) {
  TrainingConfig config = {
      .schedule = {ScheduleConfig::Kind::kCosine, 1e-7, 1e-4, 0.3}};
  EXPECT_NEAR(RateAt(config, {}, 1 / 80.0), 4.2625e-6, 1e-12);
  EXPECT_NEAR(RateAt(config, {}, 0.8), (1e-7 + 1e-4) / 2, 1e-12);
  config.schedule = {ScheduleConfig::Kind::kAnnealing, 1e-6, 1e-4, 0.1, 0.7};
  EXPECT_NEAR(RateAt(config, {}, 0.05), 1e-5, 1e-12);
  EXPECT_NEAR(RateAt(config, {}, 0.5), 1e-4, 1e-12);
  EXPECT_NEAR(RateAt(config, {}, 0.85), 1e-5, 1e-12);
}

TEST(Schedule, AnnealsOnAPlateauAndStopsOnTheNext) {
  const TrainingConfig config = {
      .epochs = 100,
      .schedule = {.kind = ScheduleConfig::Kind::kAnnealOnPlateau,
                   .min_rate = 1e-6,
                   .max_rate = 1e-4,
                   .soft_start_epochs = 1,
                   .annealing_epochs = 4,
                   .patience_epochs = 2}};
  ScheduleState state;
  int epoch = 0;
  while (!state.stopped && epoch < 100)
    state.ObserveScore(config, ++epoch, 0.5);
  EXPECT_EQ(state.annealing_since, 3);
  EXPECT_EQ(epoch, 7);
  EXPECT_NEAR(RateAt(config, state, 0.05, 5), 1e-5, 1e-12);
}

}  // namespace
}  // namespace ds
