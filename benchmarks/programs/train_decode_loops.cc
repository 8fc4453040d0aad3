// From heads to detections.
#include <benchmark/benchmark.h>

#include "base/random.h"
#include "tests/train/experiments.h"
#include "train/detectors/detector.h"

namespace ds {
namespace {

constexpr int kBatch = 8;

// All logits are normal around `mean`. At -12 almost no score passes its
// threshold, which leaves the decoding; at -4 many do, which makes NMS or
// clustering the work.
void Decode(benchmark::State& state, Experiment experiment, float mean) {
  experiment.input.size = {416, 416};
  const Model model = NewModel(experiment);
  const std::vector<Size> sizes = model.graph.SizesFor(model.input.size);
  Random random({1});
  std::vector<std::vector<float>> logits;
  std::vector<Head> heads;
  for (const NodeId id : model.graph.outputs) {
    Head& head = heads.emplace_back(
        Head{.grid = sizes[id], .channels = model.graph.nodes[id].channels});
    const bool is_sides =
        heads.size() == 2 &&
        std::holds_alternative<DetectNetConfig>(model.detector);
    for (float& logit : logits.emplace_back(head.Offset(kBatch, 0)))
      logit = is_sides ? random.Uniform(1, 2) : mean + random.Normal();
    head.values = logits.back().data();
  }
  const std::unique_ptr<Decoder> decoder = MakeDecoder(model, Device());
  for ([[maybe_unused]] const auto each : state)
    benchmark::DoNotOptimize(decoder->Decode(heads, kBatch));
  state.SetItemsProcessed(state.iterations() * kBatch);
}

void Settings(benchmark::internal::Benchmark* loop) {
  loop->UseRealTime()->Unit(benchmark::kMicrosecond);
}
BENCHMARK_CAPTURE(Decode, yolo, TinyExperiment(20), -12)->Apply(Settings);
BENCHMARK_CAPTURE(Decode, yolo_and_nms, TinyExperiment(20), -4)
    ->Apply(Settings);
BENCHMARK_CAPTURE(Decode, detectnet, DetectNetExperiment(10), -12)
    ->Apply(Settings);
BENCHMARK_CAPTURE(Decode, detectnet_and_dbscan, DetectNetExperiment(10), -4)
    ->Apply(Settings);

}  // namespace
}  // namespace ds
