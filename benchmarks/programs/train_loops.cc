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

// Targets, loss and gradients, for 30 boxes in each image.
void Losses(benchmark::State& state, Experiment experiment) {
  experiment.input.size = kInput;
  const Model model = NewModel(experiment);
  const Device device = *OpenDevice("cpu");
  const Batch batch = RandomBatch();
  Network network(model.graph, model.weights, device);
  const std::span heads =
      network.Forward({batch.values.data(), kBatch, kInput}, kBatch);
  const std::unique_ptr<Loss> loss = MakeLoss(model, device);
  Sums sums = {};
  for ([[maybe_unused]] const auto each : state) {
    loss->Compute(heads,
                  {kInput, kBatch, batch.images.data(), batch.targets.data()},
                  &sums);
  }
  state.SetItemsProcessed(state.iterations() * kBatch);
}

void InMilliseconds(benchmark::internal::Benchmark* it) {
  it->UseRealTime()->Iterations(20)->Unit(benchmark::kMillisecond);
}
BENCHMARK_CAPTURE(Losses, yolo_v3, YoloExperiment(3, BackboneKind::kResNet, 10))
    ->Apply(InMilliseconds);
BENCHMARK_CAPTURE(Losses, yolo_v4_tiny, TinyExperiment())
    ->Apply(InMilliseconds);
BENCHMARK_CAPTURE(Losses, detectnet_v2, DetectNetExperiment(10))
    ->Apply(InMilliseconds);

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
