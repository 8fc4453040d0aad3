#include "train/detectors/yolo.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "base/random.h"
#include "train/detectors/yolo_math.h"

namespace ds {
namespace {

constexpr double kLn2 = std::numbers::ln2;

// Two classes at 64x64: one anchor on a 2x2 grid and one on a 4x4 grid.
class YoloLoss : public testing::Test {
 protected:
  static constexpr int kChannels = kFirstClass + 2;

  YoloLoss() {
    model_.classes = {"a", "b"};
    model_.input.size = {64, 64};
    model_.detector =
        YoloConfig{.heads = {{.anchors = {{32, 32}}}, {.anchors = {{8, 8}}}},
                   .class_weights = {1, 1}};
    SetImages({{}});
  }

  YoloConfig& config() { return std::get<YoloConfig>(model_.detector); }

  void SetImages(const std::vector<std::vector<Target>>& images) {
    images_.clear();
    targets_.clear();
    for (const std::vector<Target>& image : images) {
      images_.push_back(
          {static_cast<int>(targets_.size()), static_cast<int>(image.size())});
      targets_.append_range(image);
    }
    logits_.assign(images.size() * (4 + 16) * kChannels, 0);
    gradients_ = logits_;
  }

  std::vector<Head> Heads() {
    const size_t second = images_.size() * 4 * kChannels;
    return {{logits_.data(), gradients_.data(), {2, 2}, kChannels},
            {&logits_[second], &gradients_[second], {4, 4}, kChannels}};
  }

  Sums Compute(Loss& loss) {
    Sums sums = {};
    loss.Compute(Heads(),
                 {{64, 64},
                  static_cast<int>(images_.size()),
                  images_.data(),
                  targets_.data(),
                  1,
                  nullptr,
                  loss.EpochSums().data()},
                 &sums);
    return sums;
  }

  Sums Compute() { return Compute(*MakeYoloLoss(model_, Device())); }

  void ExpectGradientsMatchFiniteDifferences() {
    SetImages({{{{3, 5, 40, 29}, 0}, {{41, 38, 52, 47}, 1}},
               {{{20, 10, 33, 60}, 1}}});
    Random random({7});
    for (float& logit : logits_) logit = random.Uniform(-1, 1);
    Compute();
    const std::vector<float> gradients = gradients_;
    for (size_t i = 0; i < logits_.size(); ++i) {
      const float logit = logits_[i];
      const auto total_at = [&](float step) {
        logits_[i] = logit + step;
        const Sums sums = Compute();
        return double{sums[kBoxLoss]} + sums[kObjectLoss] + sums[kClassLoss];
      };
      EXPECT_NEAR((total_at(0.002) - total_at(-0.002)) / 0.004, gradients[i],
                  2e-3)
          << i;
      logits_[i] = logit;
    }
  }

  Model model_;
  std::vector<ImageTargets> images_;
  std::vector<Target> targets_;
  std::vector<float> logits_;
  std::vector<float> gradients_;
};

TEST_F(YoloLoss, AnEmptyImageIsAllBackground) {
  const Sums sums = Compute();
  EXPECT_NEAR(sums[kObjectLoss], 20 * kLn2, 1e-5);
  EXPECT_EQ(sums[kBoxLoss] + sums[kClassLoss] + sums[kPositives], 0);
}

TEST_F(YoloLoss, Version4SumsCiouAndCrossEntropies) {
  // The prediction is {0, 0, 32, 32}. The IoU is 3/4, the centres are 4 apart,
  // and the box around both is 32x32.
  SetImages({{{{0, 0, 32, 24}, 1}}});
  config().box_weight = 3;
  config().background_weight = 0.5;
  const double shape = std::pow(std::atan(32 / 24.) - std::atan(1), 2) * 4 /
                       std::pow(std::numbers::pi, 2);
  const double ciou = 0.25 + 16 / 2048. + shape * shape / (0.25 + shape);
  const Sums sums = Compute();
  EXPECT_NEAR(sums[kBoxLoss], 3 * (2 - 0.5 * 0.375) * ciou, 1e-5);
  EXPECT_NEAR(sums[kObjectLoss], (1 + 0.5 * 19) * kLn2, 1e-5);
  EXPECT_NEAR(sums[kClassLoss], 2 * kLn2, 1e-6);
  EXPECT_EQ(sums[kPositives], 1);
  EXPECT_FLOAT_EQ(gradients_[kFirstClass], 0.5);
  EXPECT_FLOAT_EQ(gradients_[kFirstClass + 1], -0.5);
}

TEST_F(YoloLoss, ACollapsedOrExplodedBoxIsPulledBack) {
  SetImages({{{{0, 0, 32, 32}, 1}}});
  logits_[kTw] = 12;
  logits_[kTh] = -12;
  Compute();
  EXPECT_NEAR(gradients_[kTw], 1.75 * (12 - std::log(3)), 1e-3);
  EXPECT_NEAR(gradients_[kTh], -1.75 * (12 - std::log(3)), 1e-3);
}

TEST_F(YoloLoss, Version3AveragesSquaredErrors) {
  SetImages({{{{0, 0, 32, 24}, 1}}, {}});
  config().version = 3;
  config().mean_losses = true;
  const double error =
      std::pow(0.5 - 12 / 32., 2) + std::pow(std::log(0.75), 2);
  const Sums sums = Compute();
  EXPECT_NEAR(sums[kBoxLoss], (2 - 0.5 * 0.375) * error / 2, 1e-6);
  EXPECT_NEAR(sums[kObjectLoss], 2 * kLn2, 1e-5);
}

TEST_F(YoloLoss, AnchorsThatFitArePositiveToo) {
  // Its shape has IoU 0.39 with the large anchor and 0.16 with the small one.
  SetImages({{{{2, 2, 22, 22}, 0}}});
  config().matching_iou = 0.2;
  EXPECT_EQ(Compute()[kPositives], 1);
  config().matching_iou = 0.1;
  EXPECT_EQ(Compute()[kPositives], 2);
}

TEST_F(YoloLoss, GoodGuessesAndIgnoredRegionsAreNotPunished) {
  // One large and four small predictions lie in the region.
  SetImages({{{{0, 0, 32, 32}, Target::kIgnore}}});
  EXPECT_NEAR(Compute()[kObjectLoss], 15 * kLn2, 1e-5);
  // The top left prediction has IoU 0.3 with this, whose cell is the next one.
  SetImages({{{{17, 0, 49, 32}, 0}}});
  config().neutral_iou = 0.25;
  EXPECT_NEAR(Compute()[kObjectLoss], 19 * kLn2, 1e-5);
}

TEST_F(YoloLoss, SmoothingAndFocusChangeTheScoresLoss) {
  EXPECT_NEAR(CrossEntropy(std::log(3.0), 0.9).value,
              -0.9 * std::log(0.75) - 0.1 * std::log(0.25), 1e-12);
  EXPECT_NEAR(CrossEntropy(std::log(3.0), 1.0, 0.25, 2.0).value,
              -0.25 * 0.0625 * std::log(0.75), 1e-12);
  EXPECT_NEAR(CrossEntropy(-500.0, 1.0).value, 500, 1e-12);
}

TEST_F(YoloLoss, Version4sGradientsMatchFiniteDifferences) {
  config().matching_iou = 0.1;
  config().heads[0].grid_extend = 0.2;
  config().class_weights = {1, 2};
  ExpectGradientsMatchFiniteDifferences();
  config().label_smoothing = 0.1;
  config().focal_alpha = 0.25;
  config().focal_gamma = 1.5;
  ExpectGradientsMatchFiniteDifferences();
}

TEST_F(YoloLoss, Version3sGradientsMatchFiniteDifferences) {
  config().version = 3;
  config().mean_losses = true;
  config().background_weight = 5;
  ExpectGradientsMatchFiniteDifferences();
}

TEST_F(YoloLoss, HardClassesGainWeight) {
  SetImages({{{{0, 0, 32, 32}, 0}, {{32, 32, 64, 64}, 1}}});
  logits_[3 * kChannels + kFirstClass] =
      std::log(7.0);  // Its loss is ln 8, not ln 2.
  config().auto_class_weights = true;
  const std::unique_ptr<Loss> loss = MakeYoloLoss(model_, Device());
  Compute(*loss);
  loss->EndEpoch(1);
  EXPECT_NEAR(loss->State()[0], 1, 1e-5);
  EXPECT_NEAR(loss->State()[1], 2, 1e-4);
}

TEST_F(YoloLoss, DecodingTakesYBeforeX) {
  std::ranges::fill(logits_, -20);
  std::ranges::copy(
      std::array{std::log(3.f), 0.f, std::log(0.5f), 0.f, 20.f, -20.f, 0.f},
      &logits_[kChannels]);
  const Detections found = MakeDecoder(model_, Device())->Decode(Heads(), 1)[0];
  ASSERT_EQ(found.size(), 1);
  EXPECT_GT(Iou(found[0].box, {32, 16, 64, 32}), 0.9999);
  EXPECT_EQ(found[0].label, 1);
  EXPECT_FLOAT_EQ(found[0].score, 0.5);
}

}  // namespace
}  // namespace ds
