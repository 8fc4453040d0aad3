// Each detector, from random weights, learns a few images by heart.
#include "examples/shapes/shapes.h"
#include "formats/open_dataset.h"
#include "tests/support/testing.h"
#include "tests/train/experiments.h"
#include "tests/train/gpu.h"
#include "train/data/loader.h"
#include "train/eval/evaluator.h"
#include "train/run/learner.h"
#include "train/run/predict.h"

namespace ds {
namespace {

double MapAfter(int steps, Experiment experiment, Device device) {
  const TempFolder folder;
  EXPECT_OK(WriteShapes(folder / "shapes",
                        {.count = 4, .size = {96, 64}, .max_shapes = 2}));
  experiment.data.training.resize(1);
  experiment.training.batch_size = 4;
  experiment.training.optimizer.beta2 = 0.99;
  const TrainingInput input = {
      .experiment = experiment,
      .training = OpenDataset(folder / "shapes").value(),
      .source_of = {0, 0, 0, 0}};
  Learner learner(experiment, NewModel(experiment), device, 4);
  Loader loader(input, {.device = device, .cache_bytes = 1 << 20});
  for (int step = 1; step <= steps; ++step) {
    const double rate = (experiment.training.optimizer.muon ? 4e-3 : 1e-3) *
                        std::min(step / 5.0, 1.0) *
                        std::min(2 - 2.0 * step / steps, 1.0);
    learner.Step(*loader.Next().value(), rate, step);
  }
  return Score(input.training,
               Predict(learner.Snapshot(), input.training, device).value())
      .map50();
}

Experiment YoloV3() {
  Experiment experiment = YoloExperiment(3, BackboneKind::kResNet, 10);
  auto& config = std::get<YoloConfig>(experiment.detector);
  config.conv_pairs = 0;
  config.mean_losses = true;
  config.background_weight = 20;
  return experiment;
}

Experiment DetectNetV2() {
  Experiment experiment = DetectNetExperiment(10);
  for (DetectNetClass& it :
       std::get<DetectNetConfig>(experiment.detector).classes) {
    it = {.foreground_weight = 0.5,
          .initial_weights = {1, 10},
          .clustering = Clustering::kNms};
  }
  return experiment;
}

const std::map<std::string, Experiment> kDetectors = {
    {"YoloV4Tiny", TinyExperiment()},
    {"YoloV4", YoloExperiment(4, BackboneKind::kResNet, 10)},
    {"YoloV3", YoloV3()},
    {"DetectNetV2", DetectNetV2()},
    {"Dsnet", DsnetExperiment()}};

class Overfit
    : public testing::TestWithParam<std::pair<const std::string, Experiment>> {
};

TEST_P(Overfit, OnTheCpu) {
  EXPECT_DOUBLE_EQ(MapAfter(60, GetParam().second, OpenDevice("cpu").value()),
                   1);
}

// With steps to spare, for those that float16 spends on finding its scale.
TEST_P(Overfit, OnAGpuInEachPrecision) {
  OPEN_CARD_OR_SKIP(card);
  for (const Precision precision : PrecisionsOf(card)) {
    card.precision = precision;
    EXPECT_NEAR(MapAfter(150, GetParam().second, card), 1, 0.02)
        << Describe(card);
  }
}

INSTANTIATE_TEST_SUITE_P(, Overfit, testing::ValuesIn(kDetectors),
                         [](const auto& it) { return it.param.first; });

}  // namespace
}  // namespace ds
