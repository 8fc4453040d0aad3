#include "train/run/self_check.h"

#include <utility>

#include "tests/train/experiments.h"
#include "tests/train/gpu.h"
#include "train/detectors/detector.h"

namespace ds {
namespace {

absl::Status Check(const Experiment& experiment, Device device) {
  return CheckSteps(experiment, NewModel(experiment), device);
}

// Here a card's kernels meet those of train/cpu/.
TEST(SelfCheck, PassesOnACpuThatStandsInForACard) {
  EXPECT_OK(Check(TinyExperiment(), {.like_card = true}));
  EXPECT_OK(Check(DsnetExperiment(), {.like_card = true}));
  for (const Precision precision :
       {Precision::kBFloat16, Precision::kFloat16}) {
    Device device = {.precision = precision, .like_card = true};
    device.on_host[std::to_underlying(Work::kLaunch)] = true;
    EXPECT_OK(Check(DetectNetExperiment(10), device));
  }
}

TEST(GpuKernels, PassTheirChecksForEachDetectorOptimiserAndPrecision) {
  OPEN_CARD_OR_SKIP(card);
  using Kind = OptimizerConfig::Kind;
  const std::vector<std::pair<Experiment, OptimizerConfig>> cases = {
      {TinyExperiment(), {.average_weights = true}},
      {DsnetExperiment(), {.muon = true}},
      {YoloExperiment(3, BackboneKind::kResNet, 10), {.amsgrad = true}},
      {YoloExperiment(4, BackboneKind::kResNet, 10), {.kind = Kind::kRmsProp}},
      {DetectNetExperiment(10), {.kind = Kind::kSgd, .l1 = 1e-4}}};
  for (const Precision precision : PrecisionsOf(card)) {
    card.precision = precision;
    for (auto [experiment, optimizer] : cases) {
      experiment.training.optimizer = optimizer;
      EXPECT_OK(Check(experiment, card)) << Describe(card);
    }
  }
}

}  // namespace
}  // namespace ds
