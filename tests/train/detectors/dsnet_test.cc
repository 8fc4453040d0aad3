#include <cmath>
#include <numeric>

#include "base/random.h"
#include "tests/support/testing.h"
#include "tests/train/experiments.h"
#include "train/detectors/detector.h"
#include "train/detectors/dsnet_math.h"

namespace ds {
namespace {

constexpr int kChannels = kFirstScore + 2;

// The heads of one image of 64x32: 32, 8 and 2 cells, of two classes.
class Heads {
 public:
  Heads() {
    for (size_t level = 0; level < heads_.size(); ++level) {
      const Size grid = {8 >> level, 4 >> level};
      const int first = level == 0 ? 0 : level == 1 ? 32 : 40;
      heads_[level] = {&values[first * kChannels],
                       &gradients[first * kChannels], grid, kChannels};
    }
  }

  // Makes a cell predict `box`.
  void Set(int cell, const Box& box, float first_score, float second_score) {
    const DsnetCell at = DsnetGrid{heads_}.At(0, cell);
    const std::array reaches = {at.x - box.x_min, at.y - box.y_min,
                                box.x_max - at.x, box.y_max - at.y};
    float* logit = &values[cell * kChannels];
    for (const float reach : reaches)
      *logit++ = std::log(reach / at.stride + kDsnetInset);
    for (const float score : {first_score, second_score})
      *logit++ = std::log(score / (1 - score));
  }

  Sums Loss(const std::vector<Target>& targets) {
    const ImageTargets image = {0, static_cast<int>(targets.size())};
    Sums sums = {};
    MakeLoss(model_, {})
        ->Compute(heads_,
                  {.input = {64, 32},
                   .image_count = 1,
                   .images = &image,
                   .targets = targets.data(),
                   .most_targets = image.count},
                  &sums);
    return sums;
  }

  Detections Decode() const {
    return MakeDecoder(model_, {})->Decode(heads_, 1).front();
  }

  float Gradient(int cell, int channel) const {
    return gradients[cell * kChannels + channel];
  }

  std::vector<float> values = std::vector<float>(42 * kChannels, -30);
  std::vector<float> gradients = std::vector<float>(values.size());

 private:
  std::array<Head, 3> heads_;
  Model model_ = {.classes = {"a", "b"},
                  .input = {.size = {64, 32}},
                  .detector = DsnetConfig()};
};

TEST(Dsnet, SizeNHasNoMoreParametersThanYolo11n) {
  EXPECT_LT(CountParameters(NewModel(DsnetExperiment(80)).graph), 2'600'000);
}

TEST(Dsnet, DecodesEachStrideAndKeepsTheBetterOfTwoBoxes) {
  Heads heads;
  heads.Set(9, {6, 5, 20, 19}, 0.9, 1e-6);     // Around (12, 12).
  heads.Set(10, {6.5, 5, 21, 19}, 0.8, 1e-6);  // The same object.
  heads.Set(39, {50, 20, 62, 31}, 1e-6, 0.7);  // Around (56, 24).
  heads.Set(40, {1, 2, 40, 30}, 1e-6, 0.6);    // Around (16, 16).
  const Detections found = heads.Decode();
  ASSERT_EQ(found.size(), 3);
  const Detection wanted[] = {{{6, 5, 20, 19}, 0.9, 0},
                              {{50, 20, 62, 31}, 0.7, 1},
                              {{1, 2, 40, 30}, 0.6, 1}};
  for (size_t i = 0; i < found.size(); ++i) {
    EXPECT_GT(Iou(found[i].box, wanted[i].box), 0.9999);
    EXPECT_NEAR(found[i].score, wanted[i].score, 1e-5);
    EXPECT_EQ(found[i].label, wanted[i].label);
  }
}

TEST(Dsnet, TheLossOfOneCellIsAsWorkedOutByHand) {
  Heads heads;
  heads.Set(9, {8, 8, 16, 20}, 0.5, 0.2);
  const Sums sums = heads.Loss({{{8, 8, 16, 16}, 0}});
  // The IoU is 2/3, which is also the score to learn. One edge is 8 px from the
  // centre in place of 4.
  const float iou = 2.f / 3;
  const float edge = std::log((8.f / 8 + 0.5f) / (4.f / 8 + 0.5f));
  EXPECT_NEAR(sums[kBoxLoss], (1 + iou) / 2 * (4 * (1 - iou) + edge / 4), 1e-4);
  EXPECT_NEAR(sums[kClassLoss], -std::log(0.5) - std::log(0.8), 1e-4);
  EXPECT_NEAR(heads.Gradient(9, kFirstScore), 0.5 - iou, 1e-5);
  EXPECT_NEAR(heads.Gradient(9, kFirstScore + 1), 0.2, 1e-5);
}

TEST(Dsnet, ABoxBetweenAllCentresIsLearnedToo) {
  Heads heads;
  std::ranges::fill(heads.values, 0);
  EXPECT_EQ(heads.Loss({{{1, 1, 3, 3}, 1}})[kPositives], 3);
  EXPECT_GT(heads.Gradient(0, kRight), 0);
}

TEST(Dsnet, ACellGoesToTheObjectThatItFitsBest) {
  Heads heads;
  heads.Set(9, {5, 5, 19, 19}, 0.5, 0.5);
  heads.Loss({{{2, 2, 24, 24}, 0}, {{5, 5, 19, 20}, 1}});
  EXPECT_NEAR(heads.Gradient(9, kFirstScore), 0.5, 1e-5);
  EXPECT_LT(heads.Gradient(9, kFirstScore + 1), 0);
}

TEST(Dsnet, APredictionInAnIgnoreRegionIsNotPunished) {
  Heads heads;
  heads.Set(9, {8, 8, 16, 16}, 0.9, 0.1);
  heads.Set(14, {48, 8, 56, 16}, 0.9, 0.1);
  EXPECT_EQ(heads.Loss({{{0, 0, 30, 30}, Target::kIgnore}})[kPositives], 0);
  EXPECT_EQ(heads.Gradient(9, kFirstScore), 0);
  EXPECT_NEAR(heads.Gradient(14, kFirstScore), 0.9, 1e-5);
}

TEST(Dsnet, TheBoxLossHasTheGradientOfItsDifferences) {
  Random random({3});
  const Box truth = {3, 6, 27, 22};
  for (int trial = 0; trial < 50; ++trial) {
    std::array<float, 4> logits;
    for (float& logit : logits) logit = random.Uniform(-0.5, 1.5);
    const auto loss = [&] {
      return DsnetBoxLoss({logits.data(), nullptr, 12, 12, 8}, truth);
    };
    for (int edge = 0; edge < kFirstScore; ++edge) {
      constexpr float kStep = 1e-3;
      const Dual<float> here = loss();
      logits[edge] += kStep;
      const Dual<float> there = loss();
      // Across a kink, the slope lies between those of the two ends.
      const auto [low, high] = std::minmax(here.grad[edge], there.grad[edge]);
      EXPECT_THAT(
          (there.value - here.value) / kStep,
          testing::AllOf(testing::Gt(low - 5e-3), testing::Lt(high + 5e-3)));
    }
  }
}

}  // namespace
}  // namespace ds
