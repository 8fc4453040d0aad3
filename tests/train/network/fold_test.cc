#include "train/network/fold.h"

#include <gmock/gmock.h>

#include "tests/train/experiments.h"
#include "tests/train/outputs.h"
#include "train/detectors/detector.h"

namespace ds {
namespace {

using ::testing::FloatNear;
using ::testing::Pointwise;

int CountOf(Op op, const Model& model) {
  return std::ranges::count(model.graph.nodes, op, &Node::op);
}

TEST(FoldBatchNorms, LeavesNoBatchNormAndTheSameOutputs) {
  Experiment mish = TinyExperiment();
  mish.backbone.activation = Activation::kMish;
  Experiment plain = DetectNetExperiment(10);
  plain.backbone.batch_norm = false;
  for (Experiment experiment : {mish, plain, DetectNetExperiment(10)}) {
    experiment.input.mean = {};
    experiment.input.scale = 1.f / 255;
    const Model model = Disturbed(NewModel(experiment));
    const Model folded = FoldBatchNorms(model);
    EXPECT_EQ(CountOf(Op::kBatchNorm, folded), 0);
    EXPECT_LT(folded.graph.nodes.size(), model.graph.nodes.size());
    EXPECT_EQ(folded.weights.size(), ParametersOf(folded.graph).size());
    EXPECT_THAT(OutputsOf(folded),
                Pointwise(FloatNear(1e-4), OutputsOf(model)));
  }
}

TEST(FoldBatchNorms, LeavesAConvolutionThatOthersRead) {
  GraphBuilder net(3);
  const NodeId read = net.Conv("read", net.kInput, 8, 3);
  const NodeId sum =
      net.Add("sum", {read, net.BatchNorm("a", read, Activation::kRelu)});
  const NodeId head = net.Conv("head", sum, 8, 1);
  const NodeId other = net.BatchNorm("b", head, Activation::kRelu);
  const Model model = {.graph = std::move(net).Finish({head, other})};
  EXPECT_EQ(FoldBatchNorms(model).graph, model.graph);
}

}  // namespace
}  // namespace ds
