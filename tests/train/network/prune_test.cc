#include "train/network/prune.h"

#include "tests/support/testing.h"
#include "tests/train/experiments.h"
#include "tests/train/outputs.h"
#include "train/detectors/detectnet_graph.h"
#include "train/detectors/yolo_graph.h"

namespace ds {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

Model ModelOf(Graph graph) {
  Model model = {.input = {.size = {64, 32}, .scale = 1.f / 255},
                 .graph = std::move(graph)};
  model.weights = RandomWeights(model.graph, 1);
  return model;
}

// Two convolutions of one weight a filter are summed. The head's weights are
// the numbers of the channels, and so tell which were kept.
Model SumOfTwo() {
  GraphBuilder builder(1);
  const NodeId a = builder.Conv("a", 0, 4, 1);
  const NodeId sum = builder.Add("sum", {a, builder.Conv("b", 0, 4, 1)});
  const NodeId head = builder.Conv("head", sum, 1, 1);
  Model model = ModelOf(std::move(builder).Finish({head}));
  model.weights["a/kernel"].values = {10, -5, 0.1, 2};
  model.weights["b/kernel"].values = {0.02, 1, 2, 0.2};
  model.weights["head/kernel"].values = {0, 1, 2, 3};
  return model;
}

std::vector<float> Kept(const PruneRules& rules) {
  return Prune(SumOfTwo(), rules)->weights.at("head/kernel").values;
}

TEST(Prune, MergesTheStrengthsOfASumAsAsked) {
  // The strengths are 1, 0.5, 0.01, 0.2 and 0.01, 0.5, 1, 0.1.
  const auto kept = [](PruneRules::Merge merge, double threshold) {
    return Kept({.threshold = threshold,
                 .merge = merge,
                 .granularity = 1,
                 .min_filters = 1});
  };
  using enum PruneRules::Merge;
  EXPECT_THAT(kept(kUnion, 0.6), ElementsAre(0, 2));
  EXPECT_THAT(kept(kIntersection, 0.12), ElementsAre(1));
  EXPECT_THAT(kept(kArithmeticMean, 0.16), ElementsAre(0, 1, 2));
  EXPECT_THAT(kept(kGeometricMean, 0.12), ElementsAre(1, 3));
}

TEST(Prune, NormalisesByTheL2NormOverTheWidth) {
  // The largest are 4 * 10 / 11.36 = 3.52 and 4 * 2 / 2.245 = 3.56.
  EXPECT_THAT(Kept({.threshold = 3.54,
                    .normalizer = PruneRules::Normalizer::kL2,
                    .granularity = 1,
                    .min_filters = 1}),
              ElementsAre(2));
}

TEST(Prune, RoundsWidthsUpAndKeepsTheOrder) {
  EXPECT_THAT(Kept({.threshold = 1, .granularity = 1, .min_filters = 2}),
              ElementsAre(0, 2));
  EXPECT_THAT(Kept({.threshold = 0.6, .granularity = 3, .min_filters = 1}),
              ElementsAre(0, 1, 2));
  EXPECT_THAT(Kept({.threshold = 0.6}), ElementsAre(0, 1, 2, 3));
}

TEST(Prune, OneExcludedLayerKeepsItsWholeSum) {
  EXPECT_THAT(Kept({.threshold = 1,
                    .granularity = 1,
                    .min_filters = 1,
                    .excluded = {"b"}}),
              ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(MessageOf(Prune(SumOfTwo(), {.excluded = {"c"}}).status()),
              HasSubstr("no convolution c"));
}

TEST(Prune, RemovingDeadChannelsChangesNoOutput) {
  for (const Graph& graph : {YoloGraph(TinyExperiment(1, 3)),
                             DetectNetGraph(DetectNetExperiment(
                                 18, 1, /*all_projections=*/false))}) {
    Model model = Disturbed(ModelOf(graph));
    for (const auto& [id, role, name, shape] : ParametersOf(graph)) {
      if (role == Role::kVariance) continue;
      std::vector<float>& values = model.weights.at(name).values;
      const size_t size = values.size() / shape[0];
      for (int filter = 1; filter < shape[0]; filter += 3) {
        std::fill_n(&values[filter * size], size, 0);
      }
    }
    ASSERT_OK_AND_ASSIGN(const Model pruned, Prune(model, {}));
    EXPECT_LT(CountParameters(pruned.graph), 0.6 * CountParameters(graph));
    EXPECT_THAT(OutputsOf(pruned),
                Pointwise(FloatNear(1e-4), OutputsOf(model)));
  }
}

TEST(Prune, FindsTheThresholdThatLeavesAShare) {
  const Model model = ModelOf(YoloGraph(TinyExperiment()));
  ASSERT_OK_AND_ASSIGN(const double threshold, ThresholdFor(model, {}, 0.33));
  ASSERT_OK_AND_ASSIGN(const Model pruned,
                       Prune(model, {.threshold = threshold}));
  const double share =
      1.0 * CountParameters(pruned.graph) / CountParameters(model.graph);
  EXPECT_LE(share, 0.33);
  EXPECT_GT(share, 0.32);
  EXPECT_THAT(MessageOf(ThresholdFor(model, {}, 0.001).status()),
              HasSubstr("cannot leave less than"));
}

}  // namespace
}  // namespace ds
