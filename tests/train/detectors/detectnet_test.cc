#include "train/detectors/detectnet.h"

#include <cmath>

#include "base/random.h"
#include "tests/support/testing.h"
#include "tests/train/experiments.h"
#include "train/detectors/detectnet_clustering.h"
#include "train/detectors/detectnet_math.h"

namespace ds {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::FloatNear;
using testing::IsEmpty;
using testing::Pointwise;
using testing::SizeIs;

constexpr BoxCoding kCoding = {16, 16, 35, 0.5};
constexpr CoverageRule kRule = {.center = {0.5, 0.5}, .radius = {1, 1}};

CellTarget Draw(const std::vector<Target>& objects, int column, int row,
                const CoverageRule& rule = kRule) {
  return Rasterize(objects.data(), objects.size(), 0, rule, kCoding, column,
                   row);
}

TEST(Rasterizer, CoversACellByTheShareOfItsPointsInTheEllipse) {
  // A circle of radius 1 about a corner leaves out the points (7, 7), (7, 5)
  // and (5, 7), in eighths.
  const CellTarget target = Draw({{{0, 0, 32, 32}, 0}}, 1, 1);
  EXPECT_EQ(target.coverage, 13.f / 16);
  EXPECT_EQ(target.box_weight, 13.f / 16 / 4);
  EXPECT_THAT(kCoding.Encode(target.box, 1, 1),
              ElementsAre(16.5f / 35, 16.5f / 35, 15.5f / 35, 15.5f / 35));
  EXPECT_EQ(Draw({{{0, 0, 32, 32}, 0}}, 2, 1).coverage, 0);
  EXPECT_EQ(Draw({{{0, 0, 32, 32}, 1}}, 1, 1).coverage, 0);
}

TEST(Rasterizer, GrowsBothRadiiUntilTheSmallerIsTheMinimum) {
  CoverageRule rule = kRule;
  rule.min_radius = 1;
  const Footprint footprint({0, 0, 16, 8}, rule, kCoding);
  EXPECT_THAT(footprint.coverage.radius, ElementsAre(2, 1));
}

TEST(Rasterizer, TheLowerObjectWinsAndItsDeadZoneWipesTheOther) {
  CoverageRule rule = kRule;
  rule.radius = {0.4, 0.4};
  const Target back = {{0, 0, 160, 160}, 0};
  const Target front = {{32, 0, 192, 176}, 0};
  for (const auto& objects : {std::vector{back, front}, {front, back}}) {
    rule.deadzone = 0;
    EXPECT_EQ(Draw(objects, 6, 5, rule).box, front.box);
    EXPECT_EQ(Draw(objects, 4, 4, rule).coverage, 1);
    rule.deadzone = 1;
    EXPECT_EQ(Draw(objects, 4, 4, rule).coverage, 0);
  }
}

TEST(CoverageCost, MatchesFiniteDifferences) {
  for (const double logit : {-12., -3., 0., 0.7, 9.}) {
    for (const double target : {0., 0.25, 1.}) {
      const auto cost = [&](double x) { return CoverageCost(x, target, 0.05); };
      EXPECT_NEAR(cost(logit).grad,
                  (cost(logit + 1e-6).value - cost(logit - 1e-6).value) / 2e-6,
                  1e-7);
    }
  }
}

// Heads of 2 by 2 cells, all zeros at first.
struct Batch {
  explicit Batch(int classes, int image_count = 1)
      : images(image_count),
        logits(image_count * 4 * classes),
        sides(4 * logits.size()),
        logit_gradients(logits.size(), NAN),
        side_gradients(sides.size(), NAN) {
    model.input.size = {32, 32};
    model.detector = DetectNetExperiment(10, classes).detector;
  }

  DetectNetConfig& config() {
    return std::get<DetectNetConfig>(model.detector);
  }

  std::vector<Head> Heads() {
    const int classes = config().classes.size();
    return {{logits.data(), logit_gradients.data(), {2, 2}, classes},
            {sides.data(), side_gradients.data(), {2, 2}, 4 * classes}};
  }

  Sums Run(Loss& loss, float image_share = 1) {
    Sums sums = {};
    loss.Compute(
        Heads(),
        {model.input.size, static_cast<int>(images.size()), images.data(),
         targets.data(), image_share, nullptr, loss.EpochSums().data()},
        &sums);
    return sums;
  }

  Sums Run() { return Run(*MakeDetectNetLoss(model, {})); }

  Model model;
  std::vector<ImageTargets> images;
  std::vector<Target> targets;
  std::vector<float> logits, sides, logit_gradients, side_gradients;
};

Batch OneObject() {
  Batch batch(1);
  batch.targets = {{{0, 0, 32, 32}, 0}};
  batch.images = {{0, 1}};
  return batch;
}

// Of OneObject. Every cell is foreground at p = 1/2; the distances from any
// cell to the four sides add up to 64 pixels.
const float kCoverageCost = -0.05 * std::log(0.5 + 1e-5);
constexpr float kBoxCost = 13. / 16 / 4 * (64. / 35) / 4;

TEST(DetectNetLoss, MatchesAHandComputedCase) {
  Batch batch = OneObject();
  batch.config().classes[0].initial_weights = {1, 3};
  EXPECT_THAT(batch.Run(),
              Pointwise(FloatNear(1e-6),
                        Sums{0.75f * kBoxCost, 0.25f * kCoverageCost, 0, 4}));
}

TEST(DetectNetLoss, ScalesWithTheSourcesWeightAndTheSlicesShare) {
  Batch batch = OneObject();
  batch.images[0].weight = 3;
  EXPECT_NEAR(batch.Run(*MakeDetectNetLoss(batch.model, {}), 0.25)[kBoxLoss],
              0.5 * kBoxCost * 3 / 4, 1e-6);
}

TEST(DetectNetLoss, GradientsMatchFiniteDifferences) {
  Batch batch(2, 2);
  batch.config().classes[1].weight = 3;
  batch.config().classes[1].initial_weights = {1, 2};
  batch.targets = {{{2, 3, 20, 30}, 0}, {{9, 1, 31, 17}, 1}, {{0, 0, 9, 9}, 1}};
  batch.images = {{0, 2}, {2, 1, 0.5}};
  Random random({1});
  for (float& value : batch.logits) value = random.Normal();
  for (float& value : batch.sides) value = 2 + random.Uniform();
  batch.Run();
  const auto slopes = [&](std::vector<float>& values) {
    std::vector<float> result;
    for (float& value : values) {
      const auto loss_after = [&](float step) {
        value += step;
        const Sums sums = batch.Run();
        value -= step;
        return sums[kBoxLoss] + sums[kObjectLoss];
      };
      result.push_back((loss_after(0.01) - loss_after(-0.01)) / 0.02);
    }
    return result;
  };
  const Batch exact = batch;
  EXPECT_THAT(slopes(batch.logits),
              Pointwise(FloatNear(1e-5), exact.logit_gradients));
  EXPECT_THAT(slopes(batch.sides),
              Pointwise(FloatNear(1e-5), exact.side_gradients));
}

TEST(DetectNetLoss, AnIgnoredRegionCostsNothingButHidesNoObject) {
  Batch batch = OneObject();
  const Sums alone = batch.Run();
  batch.targets.push_back({{0, 0, 32, 32}, Target::kIgnore});
  batch.images = {{0, 2}};
  EXPECT_EQ(batch.Run(), alone);
  batch.images = {{1, 1}};
  EXPECT_EQ(batch.Run(), Sums{});
  EXPECT_THAT(batch.logit_gradients, Each(0));
  EXPECT_THAT(batch.side_gradients, Each(0));
}

TEST(DetectNetLoss, AutoWeightingReachesItsTargetsAcrossACheckpoint) {
  Batch batch = OneObject();
  batch.config().auto_weighting = true;
  batch.config().classes[0].weight_targets = {1, 10};
  const auto first = MakeDetectNetLoss(batch.model, {});
  batch.Run(*first);
  const auto resumed = MakeDetectNetLoss(batch.model, {});
  resumed->Restore(first->State());
  resumed->EndEpoch(1);
  const Sums sums = batch.Run(*resumed);
  EXPECT_NEAR(sums[kBoxLoss] / sums[kObjectLoss], 10, 1e-4);
}

TEST(DetectNetLoss, AutoWeightingKeepsToItsLimits) {
  Batch batch = OneObject();
  batch.config().auto_weighting = true;
  batch.config().min_objective_weight = 0.1;
  batch.config().max_objective_weight = 0.8;
  batch.images = {{0, 0}};
  const auto loss = MakeDetectNetLoss(batch.model, {});
  loss->EndEpoch(1);
  EXPECT_THAT(loss->State(), ElementsAre(0.5, 0.5, 0, 0));
  batch.Run(*loss);
  loss->EndEpoch(2);
  EXPECT_THAT(loss->State(), ElementsAre(0.8f, 0.1f, 0, 0));
}

TEST(DecodeDetectNet, GivesBackTheBoxThatWasRasterised) {
  Batch batch(2, 2);
  const Box box = {3, 5, 30, 28};
  std::ranges::fill(batch.logits, -9);
  for (int cell = 0; cell < 4; ++cell) {
    const int at = (4 + cell) * 2 + 1;
    batch.logits[at] = 0;
    std::ranges::copy(kCoding.Encode(box, cell % 2, cell / 2),
                      &batch.sides[4 * at]);
  }
  const std::vector<Detections> images =
      MakeDecoder(batch.model, Device())->Decode(batch.Heads(), 2);
  EXPECT_THAT(images[0], IsEmpty());
  const Detections& found = images[1];
  ASSERT_THAT(found, SizeIs(1));
  EXPECT_GT(Iou(found[0].box, box), 0.9999);
  EXPECT_EQ(found[0].score, 2);
  EXPECT_EQ(found[0].label, 1);
}

// The left edge and the score of each box that is left, from left to right.
std::vector<float> Clustered(const DetectNetClass& settings) {
  // Boxes 10 apart are neighbours, 20 apart they are not. Only the middle one
  // of the first three has enough around it to be a core.
  const auto at = [](float x, float score) {
    return Detection{{x, 0, x + 100, 20}, score};
  };
  Detections boxes = Cluster({at(20, 0.25), at(500, 0.75), at(0, 0.125),
                              at(10, 0.625), at(300, 1), at(305, 0.25)},
                             settings);
  std::ranges::sort(boxes, {}, [](auto& it) { return it.box.x_min; });
  std::vector<float> numbers;
  for (const Detection& it : boxes) {
    numbers.insert(numbers.end(), {it.box.x_min, it.score});
  }
  return numbers;
}

TEST(Cluster, DbscanAveragesClustersAndDropsNoise) {
  EXPECT_THAT(Clustered({.dbscan_eps = 0.2}), ElementsAre(11.25, 1, 301, 1.25));
  EXPECT_THAT(Clustered({.dbscan_eps = 0.2, .dbscan_threshold = 1.1}),
              ElementsAre(301, 1.25));
  EXPECT_THAT(
      Clustered(
          {.dbscan_eps = 0.2, .dbscan_threshold = 0.5, .mean_coverage = true}),
      ElementsAre(301, 0.625));
  EXPECT_THAT(Clustered({.min_box_height = 20}), IsEmpty());
}

TEST(Cluster, NmsKeepsTheBestBoxes) {
  EXPECT_THAT(Clustered({.clustering = Clustering::kNms}),
              ElementsAre(10, 0.625, 300, 1, 500, 0.75));
  EXPECT_THAT(
      Clustered({.clustering = Clustering::kNms, .nms_threshold = 0.75}),
      ElementsAre(300, 1));
}

TEST(Cluster, HybridKeepsTheBestBoxOfEachCluster) {
  EXPECT_THAT(Clustered({.clustering = Clustering::kHybrid, .dbscan_eps = 0.2}),
              ElementsAre(10, 0.625, 300, 1));
}

}  // namespace
}  // namespace ds
