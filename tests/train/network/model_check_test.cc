#include "train/network/model_check.h"

#include <functional>

#include "tests/support/memory_cap.h"
#include "tests/support/testing.h"
#include "tests/train/experiments.h"
#include "tests/train/small_models.h"
#include "train/detectors/detectnet_graph.h"
#include "train/detectors/dsnet_graph.h"
#include "train/detectors/yolo_graph.h"

namespace ds {
namespace {

using testing::HasSubstr;

struct Fault {
  std::string message;
  std::function<void(Model&)> make;
};

void ExpectRefusals(const Model& sound, const std::vector<Fault>& faults) {
  EXPECT_OK(CheckModel(sound));
  const MemoryCap cap(100);
  for (const auto& [message, make] : faults) {
    Model model = sound;
    make(model);
    EXPECT_THAT(MessageOf(CheckModel(model)), HasSubstr(message));
  }
}

YoloConfig& Yolo(Model& model) { return std::get<YoloConfig>(model.detector); }

TEST(CheckModel, PassesEveryBackboneAtALargeSizeWithManyClasses) {
  using enum BackboneKind;
  const auto check = [](Experiment experiment, auto graph_of) {
    experiment.input.size = {4096, 4096};
    return CheckModel({experiment.classes, experiment.input,
                       experiment.detector, graph_of(experiment)});
  };
  constexpr int kClasses = 1203;
  const std::pair<BackboneKind, int> backbones[] = {
      {kResNet, 10},     {kResNet, 101},    {kDarkNet, 19},      {kDarkNet, 53},
      {kCspDarkNet, 19}, {kCspDarkNet, 53}, {kCspDarkNetTiny, 0}};
  for (const auto& [kind, depth] : backbones) {
    EXPECT_OK(check(YoloExperiment(4, kind, depth, kClasses), YoloGraph));
  }
  EXPECT_OK(check(YoloExperiment(3, kResNet, 101, kClasses), YoloGraph));
  EXPECT_OK(check(DetectNetExperiment(101, kClasses), DetectNetGraph));
  EXPECT_OK(check(DsnetExperiment(kClasses), DsnetGraph));
}

// The nodes are the input, unit, unit_bn, a pool and the head.
TEST(CheckModel, NamesEachLimit) {
  ExpectRefusals(
      SmallYolo(),
      {{"10,001 layers, over the limit of 10,000",
        [](Model& it) { it.graph.nodes.resize(10'001); }},
       {"unit's width is 65,537, outside the limits of 1 to 65,536",
        [](Model& it) { it.graph.nodes[1].channels = 65'537; }},
       {"unit's kernel is 17, outside the limits of 1 to 15",
        [](Model& it) { it.graph.nodes[1].kernel = 17; }},
       {"unit's stride is 0, outside the limits of 1 to 4",
        [](Model& it) { it.graph.nodes[1].stride = 0; }},
       {"2147483647x32 is outside the limits of 1 to 16,384",
        [](Model& it) { it.input.size.width = 2'147'483'647; }},
       {"16,001 classes, outside the limits of 1 to 16,000",
        [](Model& it) { it.classes.resize(16'001); }},
       {"0 classes", [](Model& it) { it.classes.clear(); }},
       {"top_k is 100001", [](Model& it) { Yolo(it).top_k = 100'001; }},
       {"filter size is 1,125,000",
        [](Model& it) {
          for (const int id : {1, 2, 3}) it.graph.nodes[id].channels = 5'000;
          it.graph.nodes[4].kernel = 15;
        }},
       {"parameters, over the limit of 400,000,000",
        [](Model& it) {
          for (const int id : {1, 2, 3, 4})
            it.graph.nodes[id].channels = 30'000;
        }},
       {"values for one image is 2,147,483,648", [](Model& it) {
          it.input.size = {16'384, 16'384};
          for (const int id : {1, 2, 3}) it.graph.nodes[id].channels = 32;
        }}});
}

TEST(CheckModel, NamesAGraphThatCannotRun) {
  ExpectRefusals(
      SmallYolo(),
      {{"does not lead", [](Model& it) { it.graph = {}; }},
       {"does not lead", [](Model& it) { it.graph.outputs = {5}; }},
       {"two layers are named unit",
        [](Model& it) { it.graph.nodes[4].name = "unit"; }},
       {"node_3 does not fit",
        [](Model& it) { it.graph.nodes[3].activation = Activation::kRelu; }},
       // The pool's window would be larger than what is left.
       {"node_3 cannot take an input of 2x2",
        [](Model& it) { it.input.size = {2, 2}; }},
       {"2 channels of 8 bits",
        [](Model& it) { it.input.channels = it.graph.nodes[0].channels = 2; }},
       {"of 40 bits", [](Model& it) { it.input.bit_depth = 40; }},
       {"a scale of 0", [](Model& it) { it.input.scale = 0; }}});
}

TEST(CheckModel, NamesADetectorThatDoesNotFitItsGraph) {
  ExpectRefusals(SmallYolo(),
                 {{"has 1 head, and its detector needs 0",
                   [](Model& it) { Yolo(it).heads.clear(); }},
                  {"head has 7 channels, and its detector needs 14",
                   [](Model& it) { Yolo(it).heads[0].anchors.resize(2); }},
                  {"1 class weight for 2 classes",
                   [](Model& it) { Yolo(it).class_weights.resize(1); }},
                  {"YOLOv5", [](Model& it) { Yolo(it).version = 5; }},
                  {"not a 1x1 convolution with a bias",
                   [](Model& it) { it.graph.nodes[4].bias = false; }},
                  {"has 1 head, and its detector needs 3",
                   [](Model& it) { it.detector = DsnetConfig(); }}});
  ExpectRefusals(SmallDetectNet(),
                 {{"0 class settings for 1 class",
                   [](Model& it) { it.detector = DetectNetConfig(); }},
                  {"on different grids",
                   [](Model& it) { it.graph.nodes.back().stride = 2; }}});
}

}  // namespace
}  // namespace ds
