#include "train/run/memory_plan.h"

#include "tests/support/testing.h"
#include "tests/train/batches.h"
#include "tests/train/experiments.h"
#include "train/detectors/yolo_graph.h"
#include "train/run/learner.h"

namespace ds {
namespace {

using testing::HasSubstr;

constexpr int64_t kGb = 1'000'000'000;

// YOLOv4 on ResNet-50 at KITTI's size, on large photos.
class Memory : public testing::Test {
 protected:
  Memory() {
    input_.experiment = YoloExperiment(4, BackboneKind::kResNet, 50);
    input_.experiment.input.size = {1248, 384};
    input_.experiment.training.batch_size = 8;
    input_.training.samples.assign(
        10'000, {.header = ImageHeader{.stored_size = {4352, 3264}}});
  }

  absl::StatusOr<MemoryPlan> Plan(Room room) const {
    return PlanMemory(input_, YoloGraph(input_.experiment), Precision::kFloat32,
                      room, 8);
  }

  TrainingInput input_;
};

TEST_F(Memory, ASmallCardGetsTheBatchInSlices) {
  EXPECT_EQ(Plan({64 * kGb, 80 * kGb})->slice, 8);
  ASSERT_OK_AND_ASSIGN(const MemoryPlan plan, Plan({8 * kGb, 8 * kGb}));
  EXPECT_LT(plan.slice, 4);
  EXPECT_LE(plan.network_bytes, 8 * kGb);
  EXPECT_LT(plan.loader_bytes + plan.cache_bytes, 4 * kGb);
  EXPECT_THAT(Describe(plan), HasSubstr("Batches of 8 go through"));
}

TEST_F(Memory, TheSizeThatIsNamedFits) {
  const absl::Status refusal = Plan({64 * kGb, 3 * kGb}).status();
  EXPECT_THAT(MessageOf(refusal), HasSubstr("gpu-memory"));
  const std::string hint = HintOf(refusal);
  ASSERT_THAT(hint, testing::StartsWith("--size "));
  input_.experiment.input.size =
      *ParseSize(hint.substr(7, hint.find(' ', 7) - 7));
  EXPECT_OK(Plan({64 * kGb, 3 * kGb}));
  EXPECT_THAT(HintOf(Plan({kGb}).status()),
              HasSubstr("no input size would fit"));
}

TEST(Slices, AddUpToTheWholeBatch) {
  Experiment experiment = TinyExperiment();
  experiment.training.optimizer.kind = OptimizerConfig::Kind::kSgd;
  Model model = NewModel(experiment);
  // With every batch norm frozen, no image affects another.
  experiment.backbone.frozen_batch_norm = true;
  for (Node& node : model.graph.nodes) node.block = 0;
  std::vector<float> values(3 * 96 * 64 * 3);
  for (size_t i = 0; i < values.size(); ++i) values[i] = i * i % 251;
  const Batch batch = BatchOf({96, 64}, values,
                              {{{{5, 5, 40, 30}, 0}, {{50, 20, 70, 60}, 1}},
                               {},
                               {{{30, 10, 50, 30}, 2}}});
  for (const bool mean_losses : {false, true}) {
    std::get<YoloConfig>(model.detector).mean_losses = mean_losses;
    const auto bias_after_a_step = [&](int slice) {
      Learner learner(experiment, model, Device(), slice);
      learner.Step(batch, 1, 1);
      return learner.Snapshot().weights.at("conv_mid_object/bias").values;
    };
    EXPECT_THAT(
        bias_after_a_step(1),
        testing::Pointwise(testing::FloatNear(1e-4), bias_after_a_step(3)));
  }
}

}  // namespace
}  // namespace ds
