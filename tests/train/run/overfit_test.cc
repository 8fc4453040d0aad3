// Each detector, from random weights, learns a few images by heart.
#include "examples/shapes/shapes.h"
#include "formats/open_dataset.h"
#include "tests/support/testing.h"
#include "tests/train/experiments.h"
#include "train/data/loader.h"
#include "train/eval/evaluator.h"
#include "train/run/learner.h"
#include "train/run/predict.h"

namespace ds {
namespace {

double MapAfter(int steps, Experiment experiment) {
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
  const Device device = OpenDevice("").value();
  Learner learner(experiment, NewModel(experiment), device, 4);
  Loader loader(input, {.cache_bytes = 1 << 20});
  for (int step = 1; step <= steps; ++step) {
    const double rate = 1e-3 * std::min(step / 5.0, 1.0) *
                        std::min(2 - 2.0 * step / steps, 1.0);
    learner.Step(*loader.Next().value(), rate, step);
  }
  return Score(input.training,
               Predict(learner.Snapshot(), input.training, device).value())
      .map50();
}

TEST(Overfit, YoloV4Tiny) {
  EXPECT_DOUBLE_EQ(MapAfter(60, TinyExperiment()), 1);
}

TEST(Overfit, YoloV4) {
  EXPECT_DOUBLE_EQ(MapAfter(60, YoloExperiment(4, BackboneKind::kResNet, 10)),
                   1);
}

TEST(Overfit, YoloV3) {
  Experiment experiment = YoloExperiment(3, BackboneKind::kResNet, 10);
  auto& config = std::get<YoloConfig>(experiment.detector);
  config.conv_pairs = 0;
  config.mean_losses = true;
  config.background_weight = 20;
  EXPECT_DOUBLE_EQ(MapAfter(60, experiment), 1);
}

TEST(Overfit, DetectNetV2) {
  Experiment experiment = DetectNetExperiment(10);
  for (DetectNetClass& it :
       std::get<DetectNetConfig>(experiment.detector).classes) {
    it = {.foreground_weight = 0.5,
          .initial_weights = {1, 10},
          .clustering = Clustering::kNms};
  }
  EXPECT_DOUBLE_EQ(MapAfter(60, experiment), 1);
}

}  // namespace
}  // namespace ds
