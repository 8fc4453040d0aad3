#include "tests/support/testing.h"
#include "tests/train/experiments.h"
#include "train/detectors/detectnet_graph.h"
#include "train/detectors/yolo_graph.h"
#include "train/network/layer_table.h"
#include "train/network/weights.h"

namespace ds {
namespace {

using enum BackboneKind;
using testing::ElementsAre;
using testing::HasSubstr;

// Also checks that whatever meets in a node has the same size.
std::vector<int> StridesOf(const Graph& graph) {
  const std::vector<Size> sizes = graph.SizesFor({96, 64});
  for (const Node& node : graph.nodes) {
    for (const NodeId input : node.inputs) {
      EXPECT_EQ(sizes[input], sizes[node.inputs.front()]) << node.name;
    }
  }
  std::vector<int> strides;
  strides.reserve(graph.outputs.size());
  for (const NodeId id : graph.outputs) strides.push_back(96 / sizes[id].width);
  return strides;
}

TEST(Graphs, TinyHasTheTotalsThatTaoPrints) {
  EXPECT_THAT(LayerTable(YoloGraph(TinyExperiment(1)), {416, 416}),
              HasSubstr("Total params: 5,880,324\nTrainable params: 5,874,116\n"
                        "Non-trainable params: 6,208\n"));
}

TEST(Graphs, TheNeckOf2021HasTheTotalsThatTaoPrints) {
  const Experiment experiment = YoloExperiment(4, kResNet, 50);
  YoloBuilder builder(experiment);
  builder.AddSpatialPyramid();
  builder.ExpandToStride32();
  const Graph graph = std::move(builder).FinishV3();
  EXPECT_EQ(CountParameters(graph), 68'040'712);
  EXPECT_EQ(CountFixedParameters(graph, {}), 95'616);
}

TEST(Graphs, FrozenDetectNetHasTheTotalsThatTaoPrints) {
  const Graph graph = DetectNetGraph(DetectNetExperiment(50, 1));
  EXPECT_EQ(CountParameters(graph), 38'203'269);
  EXPECT_EQ(CountFixedParameters(graph, {.blocks = {0, 1}}), 431'104);
}

TEST(Graphs, EveryYoloHasTaosParameters) {
  const std::tuple<int, BackboneKind, int, int64_t> cases[] = {
      {3, kResNet, 10, 12'538'120},       {4, kResNet, 10, 28'207'624},
      {3, kResNet, 18, 19'164'680},       {4, kResNet, 18, 34'834'184},
      {3, kResNet, 34, 29'848'840},       {4, kResNet, 34, 45'518'344},
      {3, kResNet, 50, 78'000'136},       {4, kResNet, 50, 85'351'944},
      {3, kResNet, 101, 114'939'912},     {4, kResNet, 101, 122'291'720},
      {3, kDarkNet, 19, 40'798'248},      {4, kDarkNet, 19, 57'062'952},
      {3, kDarkNet, 53, 61'587'112},      {4, kDarkNet, 53, 77'851'816},
      {4, kCspDarkNet, 19, 53'450'280},   {4, kCspDarkNet, 53, 63'883'688},
      {4, kCspDarkNetTiny, 0, 6'126'376},
  };
  for (const auto& [version, kind, depth, count] : cases) {
    const Graph graph = YoloGraph(YoloExperiment(version, kind, depth));
    EXPECT_EQ(CountParameters(graph), count);
    EXPECT_THAT(StridesOf(graph), ElementsAre(32, 16, 8)) << count;
  }
  EXPECT_EQ(CountParameters(YoloGraph(TinyExperiment())), 5'884'944);
}

TEST(Graphs, EveryDetectNetHasTaosParameters) {
  const std::tuple<int, int64_t, int64_t> cases[] = {
      {10, 4'926'543, 4'926'543},    {18, 11'555'983, 11'203'023},
      {34, 22'245'711, 21'322'319},  {50, 38'223'759, 23'618'447},
      {101, 75'207'055, 42'688'911},
  };
  for (const auto& [depth, all_projections, first_only] : cases) {
    const Graph graph = DetectNetGraph(DetectNetExperiment(depth));
    EXPECT_EQ(CountParameters(graph), all_projections);
    EXPECT_THAT(StridesOf(graph), ElementsAre(16, 16));
    EXPECT_EQ(
        CountParameters(DetectNetGraph(DetectNetExperiment(depth, 3, false))),
        first_only);
  }
}

TEST(Graphs, HeadsKeepTheirStridesOnTorchvisionsResNets) {
  for (const int depth : {18, 50}) {
    for (const int version : {3, 4}) {
      Experiment yolo = YoloExperiment(version, kResNet, depth);
      yolo.backbone.torchvision = true;
      EXPECT_THAT(StridesOf(YoloGraph(yolo)), ElementsAre(32, 16, 8));
    }
    Experiment detectnet = DetectNetExperiment(depth);
    detectnet.backbone.torchvision = true;
    EXPECT_THAT(StridesOf(DetectNetGraph(detectnet)), ElementsAre(16, 16));
  }
}

}  // namespace
}  // namespace ds
