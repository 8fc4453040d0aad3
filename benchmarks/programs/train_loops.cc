// The trainer's inner loops.
#include <benchmark/benchmark.h>

#include "base/random.h"
#include "tests/train/batches.h"
#include "tests/train/experiments.h"
#include "train/run/learner.h"

namespace ds {
namespace {

constexpr Size kInput = {416, 416};
constexpr int kBatch = 8;

Batch RandomBatch() {
  Random random({1});
  std::vector<float> values(kBatch * kInput.Area() * 3);
  for (float& value : values) value = random.Uniform(-100, 100);
  std::vector<std::vector<Target>> lists(kBatch);
  for (std::vector<Target>& targets : lists) {
    for (int i = 0; i < 30; ++i) {
      const float x = random.Uniform(0, 350);
      const float y = random.Uniform(0, 350);
      targets.push_back({{x, y, x + 40, y + 60}, i % 3});
    }
  }
  return BatchOf(kInput, values, lists);
}

void Step(benchmark::State& state, Experiment experiment) {
  experiment.input.size = kInput;
  Learner learner(experiment, NewModel(experiment), *OpenDevice("cpu"), kBatch);
  const Batch batch = RandomBatch();
  int64_t step = 0;
  learner.Step(batch, 1e-4, ++step);
  for ([[maybe_unused]] const auto each : state)
    learner.Step(batch, 1e-4, ++step);
  state.SetItemsProcessed(state.iterations() * kBatch);
}
BENCHMARK_CAPTURE(Step, yolo_v4_tiny, TinyExperiment())
    ->UseRealTime()
    ->Iterations(5)
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(Step, detectnet_v2_resnet18, DetectNetExperiment(18))
    ->UseRealTime()
    ->Iterations(1)
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace ds
